// Deploys that meet unsent writes, other collections, `version` and `drop`.

import { COLUMNS, eventually, expect, item, many, test } from './fixture/index.js'
import { freeze, test as natural } from './fixture/natural.js'
import { awaitWriteStates, makeWrite, pending, watchAll } from './fixture/writes.js'

const NARROW = { id: 'int4', rank: 'int4', status: 'text', title: 'text' }
const outdated = (why: RegExp) => ({ state: 'outdated', leader: false, error: expect.stringMatching(why) })

test('a deploy changes one collection of two, once, and queued writes go as they were made', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create([item(1, { note: 'kept' })])
  await server.table('tasks', ['id'], COLUMNS, [item(7)])
  const setup = { upload: 'server', others: { tasks: {} } } as const
  const old = await open({ ...setup, columns: NARROW })
  await old.run(() => Promise.all([items.get(1), db.collections.tasks.get(7)]))
  await server.faultUploads('drop', { times: 0 })
  await old.run(async () => {
    await items.insert({ id: 2, rank: 2, status: 'open', title: 'item 2' }, { meta: 'old' })
    await db.write((tx) => {
      tx.items.update(1, { title: 'edited' })
      tx.tasks.update(7, { title: 'edited' })
    })
  })
  const queued = (await old.writes()).map(({ id, meta, ops }) => ({ id, meta, ops }))
  expect(queued).toHaveLength(2)

  const [a, b] = [await visit(), await visit()]
  await Promise.all([a.open(setup), b.open(setup)])
  await eventually(() => old.database()).toMatchObject(outdated(/^outdated: .*items/))
  expect(await old.run(() => failure(() => db.collections.tasks.delete(7)))).toMatch(/^outdated: /)
  const [list, tasks] = [await watchAll(a), await watchAll(b, 'tasks')]
  const rows = [item(1, { title: 'edited', note: 'kept' }), item(2)]
  expect(await tasks.answered()).toMatchObject({
    rows: [pending(item(7, { title: 'edited' }))],
    complete: true,
  })
  await list.shows(rows.map(pending))

  await server.release()
  await a.run(() => db.retry())
  await list.shows(rows)
  await awaitWriteStates(b)
  const applied = (await server.uploads()).filter(({ outcome }) => outcome)
  expect(applied.map(({ id, meta, ops }) => ({ id, meta, ops }))).toEqual(queued)
  const loads = (await server.requests()).filter(({ offset }) => offset === '-1')
  const tables = loads.map(({ query }) => new URLSearchParams(query).get('table'))
  expect(tables.sort()).toEqual(['items', 'items', 'tasks'])
})

natural(
  'a higher version outdates lower tabs for good, and refuses lower pages',
  async ({ server, table, open }) => {
    await table.create(many(2))
    const [awake, sleeper] = [await open({ version: 1 }), await open({ version: 1 })]
    await sleeper.once()
    const wake = await freeze(sleeper)

    const high = await open({ version: 2 })
    const lower = /outdated: this page is of version 1, and one of version 2/
    await eventually(() => awake.database()).toMatchObject(outdated(lower))
    await expect(awake.open({ version: 1, columns: NARROW, drop: ['tasks'] })).rejects.toThrow(lower)
    const list = await high.watch()
    expect(await list.answered()).toMatchObject({ rows: many(2), complete: true })
    expect(await server.snapshots()).toBe(1)

    const devtools = await high.page.context().newCDPSession(high.page)
    await devtools.send('Storage.clearDataForOrigin', { origin: high.origin, storageTypes: 'file_systems' })
    await table.write(item(3))
    await eventually(() => high.database()).toMatchObject({ error: expect.stringMatching(/^store-lost: /) })
    // The third row may have come through the cleared file.
    await table.write(item(4))
    await list.shows(many(4))
    await wake()
    await eventually(() => sleeper.database()).toMatchObject(outdated(lower))

    await test.step('the new file has the version too, with no tab to say so', async () => {
      await high.close()
      await expect(awake.open({ version: 1 })).rejects.toThrow(lower)
      await eventually(() => [...awake.page.workers(), ...sleeper.page.workers()]).toEqual([])
    })
  },
)

test('drop deletes rows and cursor, and still sends queued writes; leaving out does not', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(2))
  const drafts = { source: 'local' } as const
  const whole = { upload: 'server', others: { drafts } } as const
  const old = await open(whole)
  await old.once()
  await server.faultUploads('drop', { times: 0 })
  await makeWrite(old, (row) => db.collections.drafts.insert(row), item(9))
  const write = await makeWrite(old, () => items.delete(1))

  const settings = { upload: 'server', collection: 'settings', source: 'local' } as const
  const tab = await open(settings)
  expect(await old.run(() => db.collections.drafts.query().once())).toEqual([item(9)])
  await tab.run(() => db.close())
  await tab.open({ ...settings, drop: ['items', 'drafts', 'never declared'] })
  await eventually(() => old.database()).toMatchObject(outdated(/^outdated: /))
  await server.release()
  await tab.run(() => db.retry())
  await awaitWriteStates(tab)
  expect((await server.uploads()).filter(({ outcome }) => outcome)).toMatchObject([{ id: write.id }])

  await server.fault('items', 'hold', { offset: '-1' })
  const list = await (await old.open(whole)).watch()
  expect(await list.answered()).toMatchObject({ rows: [], complete: false })
  expect(await old.run(() => db.collections.drafts.query().once())).toEqual([])
  await server.release()
  await list.shows([item(2)])
})
