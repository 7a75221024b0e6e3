// expect, upsert and actions, and servers that know none of them.

import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import { applied, cutOffUploads, drain, eventually, expect, post, select, test, watch } from './fixture.js'

const REJECTED = /^write-rejected: /

test('an expectation that fails here keeps nothing of the write', async ({ openPlanner }) => {
  const tab = await openPlanner()
  const [refusals, undefinedValue] = await tab.run(async () => {
    const stale = { expect: { title: 'stale' } }
    const both = () =>
      planner.write((tx) => {
        tx.posts.delete(2)
        tx.posts.update(1, {}, stale)
      })
    const calls = [() => posts.update(1, { votes: 1 }, stale), () => posts.delete(1, stale), both]
    return [
      await Promise.all([...calls, () => posts.delete(9, stale)].map(failure)),
      await failure(() => posts.delete(1, { expect: { title: undefined } })),
    ] as const
  })
  expect(refusals).toEqual(Array(4).fill(expect.stringMatching(REJECTED)))
  expect(undefinedValue).toMatch(/^invalid-value: expect.title is undefined/)
  expect(await tab.writes()).toEqual([])
  expect(await tab.run(() => posts.query().once())).toEqual([post(1), post(2)])
})

test('the server checks an expectation again, also that of an empty patch', async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts')
  await cutOffUploads(server)
  const update = await makeWrite(tab, () => posts.update(1, { votes: 5 }, { expect: { title: 'first' } }))
  const guarded = await makeWrite(tab, () =>
    planner.write((tx) => {
      tx.posts.update(1, {}, { expect: { title: 'first' } })
      tx.posts.delete(2)
    }),
  )
  const met = await makeWrite(tab, () =>
    posts.update(1, { price: '2' }, { expect: { look: null, labels: [] } }),
  )
  await shown.shows([post(1, { votes: 5, price: '2' })])
  await client.query(`UPDATE posts SET title = 'taken' WHERE id = 1`)
  await drain(server, tab)
  expect(await update.accepted()).toMatch(REJECTED)
  expect(await guarded.accepted()).toMatch(REJECTED)
  expect(await met.confirmed()).toBe('resolved')
  await shown.shows([post(1, { title: 'taken', price: '2' }), post(2)])
})

test('an upsert inserts or replaces, whatever the server has by then', async ({
  openPlanner,
  server,
  client,
}) => {
  await client.query('UPDATE posts SET votes = 7, price = 1 WHERE id = 1')
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts')
  await cutOffUploads(server)
  await tab.run(async () => {
    for (const id of [1, 3, 4]) await posts.upsert({ id, title: 'mine' })
  })
  const mine = (id: number) => post(id, { title: 'mine' })
  await client.query(`INSERT INTO posts VALUES (3, 'theirs', 9, '{}'); DELETE FROM posts WHERE id < 3`)
  await shown.shows([mine(1), mine(3), mine(4)])
  await drain(server, tab)
  await awaitWriteStates(tab)
  await shown.shows([mine(1), mine(3), mine(4)])
  expect(await applied(server)).toMatchObject(Array(3).fill({ v: 2, ops: [{ op: 'upsert' }] }))
  expect(await tab.run(() => failure(() => lists.upsert({ name: '' })))).toMatch(
    /^unsupported: the server sets/,
  )
})

test("an action runs the server's function, with ops or without", async ({ openPlanner, server, client }) => {
  await client.query(`
    CREATE FUNCTION tabstep_actions.boost(args jsonb, ops jsonb) RETURNS void LANGUAGE sql
    AS $$ UPDATE posts SET votes = votes + 100 WHERE id = (args->>'id')::int4 $$`)
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts')
  await cutOffUploads(server)
  const predicted = await makeWrite(tab, () =>
    posts.update(1, { title: 'predicted' }, { action: 'boost', args: { id: 1 } }),
  )
  const bare = await makeWrite(tab, () => planner.write(() => {}, { action: 'boost', args: { id: 2 } }))
  const unknown = await makeWrite(tab, () => posts.delete(2, { action: 'unheard_of' }))
  await shown.shows([post(1, { title: 'predicted' })])
  expect(await tab.writes()).toMatchObject([
    { action: 'boost', args: { id: 1 }, ops: [{ op: 'update' }] },
    { action: 'boost', args: { id: 2 }, ops: [] },
    { action: 'unheard_of', args: null },
  ])
  await drain(server, tab)
  expect([await predicted.confirmed(), await bare.confirmed()]).toEqual(['resolved', 'resolved'])
  expect(await unknown.accepted()).toMatch(/^write-rejected: .*unheard_of/)
  await shown.shows([post(1, { votes: 100 }), post(2, { votes: 100 })])
  expect(await select(client, 'SELECT sum(votes) FROM posts')).toEqual([['200']])
})

test('options that make no sense are refused by name', async ({ openPlanner }) => {
  const tab = await openPlanner()
  const refusals = await tab.run(() =>
    Promise.all(
      [{ args: 1 }, { action: '' }, { action: 'a', args: 1n }, { coalesce: true }].map((options) =>
        failure(() => posts.delete(1, options as never)),
      ),
    ),
  )
  const words = ['args go with an action', 'an action is the name', 'args is', 'coalesce']
  expect(refusals).toEqual(words.map((text) => expect.stringMatching(`^invalid-value: .*${text}`)))
})

test('only the refusal of a handler of version 1 says what to upgrade', async ({ openPlanner }) => {
  const tab = await openPlanner()
  const outcomeIfRefused = (reason: string) =>
    tab.run(async (reason) => {
      uploaders.server = () => Promise.reject(new tabstep.WriteRejected(reason))
      const write = await posts.update(1, { votes: tabstep.increment(1) })
      return failure(() => write.accepted)
    }, reason)
  for (const reason of [
    'the body is not a write of version 1\n',
    'v is 2, but this server reads version 1',
  ]) {
    expect(await outcomeIfRefused(reason)).toMatch(
      /^write-rejected: .*version 1; .* upgrade the server: .*createUploadHandler from 'tabstep\/server'/,
    )
  }
  for (const reason of [
    'version 1 of this post is out of date',
    'the body is not a write of version 1 or 2',
  ]) {
    expect(await outcomeIfRefused(reason)).toBe(`write-rejected: ${reason}`)
  }
})

test('a batch that a handler of version 1 refuses is kept, and says what to upgrade', async ({
  openPlanner,
}) => {
  const tab = await openPlanner({ inBatches: true })
  await tab.run(async () => {
    sendBatch = () => Promise.reject(new Error('status 422: the body is not a write of version 1'))
    await posts.update(1, { title: 'plain' })
  })
  await eventually(() => tab.run(async () => (await planner.writes.once())[0]?.error?.message)).toMatch(
    /^upload-failed: .*version 1; .* upgrade the server: /,
  )
})

test("an editor's delete can be a callback of forEach", async ({ openPlanner }) => {
  const tab = await openPlanner()
  const left = await tab.run(async () => {
    await planner.write((tx) => [1, 2].forEach(tx.posts.delete))
    return posts.count().once()
  })
  expect(left).toBe(0)
})
