import assert from 'node:assert/strict'
import { test } from 'node:test'
import { collection, electric } from 'tabstep'
import { openTest } from 'tabstep/testing'

const collections = {
  tasks: collection({
    key: 'id',
    columns: { id: 'int4', title: 'text' },
    source: electric({ url: '/v1/shape', params: { table: 'tasks' } }),
  }),
}

test('it is left with two tabs and a subscriber', async () => {
  const { server, openTab } = await openTest({ collections, seed: { tasks: [{ id: 1, title: 'old' }] } })
  const all = (await openTab()).collections.tasks.query()
  all.subscribe(() => {})
  await server.update('tasks', 1, { title: 'new' })
  assert.deepEqual(all.current.rows, [{ id: 1, title: 'new' }])
})

test('it is left offline, with a write that is tried again for ever', async () => {
  const { db, server, settled } = await openTest({ collections })
  await server.setOffline()
  await db.collections.tasks.insert({ id: 1, title: 'unsent' })
  await settled()
  assert.equal(db.status.pendingWrites, 1)
})

test("the process stays while only the runtime's timer for a retry is running", async () => {
  let attempts = 0
  const { db } = await openTest({
    collections,
    async upload(write, { server }) {
      attempts++
      if (attempts === 1) throw new Error('a failure that passes')
      return server.receive(write)
    },
  })
  const write = await db.collections.tasks.insert({ id: 1, title: 'retried' })
  await write.confirmed
  assert.equal(attempts, 2)
})

test('mocked timers stop nothing', async (t) => {
  t.mock.timers.enable()
  const { db, server } = await openTest({ collections })
  const write = await db.collections.tasks.insert({ id: 1, title: 'sent' })
  await write.confirmed
  assert.deepEqual(server.rows('tasks'), [{ id: 1, title: 'sent' }])
})
