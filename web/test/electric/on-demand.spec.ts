// Electric's on-demand mode: subsets beside a log of changes.

import { Items } from '../fixture/items.js'
import { eventually, expect, item, many, reload, requests, subsets, test, top } from './fixture/index.js'

const ON_DEMAND = { source: { mode: 'on-demand' } } as const

test('pages follow the sort key through ties, and only what is asked for is fetched', async ({
  server,
  table,
  open,
}) => {
  // Each run of ties is longer than the first page.
  await table.create(many(2000).map(({ id }) => item(id, { rank: id % 20 })))
  const tab = await open(ON_DEMAND)
  const list = await tab.watch(top(5))
  await list.shows(table.top(5))
  // If the next page began at a count, these would make it skip rows.
  await table.write(19, 39)
  await list.shows(table.top(5))
  for (const limit of [130, 290]) {
    await list.setLimit(limit)
    await list.shows(table.top(limit))
    expect(list.last?.hasMore).toBe(true)
  }
  const made = await requests(server)
  expect(made.map(({ query }) => query).join()).not.toMatch(/subset__offset|offset=-1/)
  expect((await subsets(server)).at(-1)?.where).toContain('"rank" <')
  expect((await tab.status()).received).toBeLessThan(400)
})

test('covered queries are complete offline after a reload, and others are not', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(500))
  const tab = await open(ON_DEMAND)
  expect(await tab.once(top(20))).toEqual(table.top(20))
  await server.fault('items', 'drop', { times: 0 })
  await reload(tab, ON_DEMAND)
  await tab.reaches({ connection: 'offline' })
  const [covered, beyond] = [await tab.watch(top(10)), await tab.watch({ where: { rank: { lt: 3 } } })]
  expect(await covered.answered()).toMatchObject({ rows: table.top(10), complete: true })
  expect(await tab.run(() => items.get(495))).toEqual(item(495))
  expect(await beyond.answered()).toMatchObject({ rows: [], complete: false })

  await table.write(500, item(7, { rank: 900 }))
  await server.release()
  await tab.run(() => db.retry())
  await covered.shows(table.top(10))
  await beyond.shows(many(2))
  table.judge(covered, 10)
})

test("a follower's demand is served by the owner, and then by the next", async ({ server, table, open }) => {
  await table.create(many(500))
  const as = (Authorization: string) => ({ source: { ...ON_DEMAND.source, headers: { Authorization } } })
  const [owner, follower] = [await open(as('owner')), await open(as('follower'))]
  const askers = async () => (await requests(server)).filter((r) => r.subset).map((r) => r.authorization)
  expect(await follower.once(top(5))).toEqual(table.top(5))
  expect(await owner.once(top(5))).toEqual(table.top(5))
  expect(await askers()).toEqual(['owner'])

  await server.fault('items', 'hold', { subset: true })
  const low = await follower.watch({ where: { rank: { lte: 2 } } })
  await eventually(askers).toEqual(['owner', 'owner'])
  await owner.close()
  await low.shows(many(2))
  expect(await askers()).toEqual(['owner', 'owner', 'follower'])
})

for (const origin of ["the app's origin", 'another origin']) {
  test(`a long filter goes in a POST, to ${origin}`, async ({ server: own, another, open }) => {
    const server = origin === 'another origin' ? await another() : own
    const table = new Items(server)
    await table.create(many(500))
    const tab = await open({ source: { ...ON_DEMAND.source, url: `${server.url}/v1/shape` } })
    const even = table.all().filter(({ id }) => id % 2 === 0)
    expect(await tab.once({ where: { id: 1 } })).toEqual([item(1)])
    expect(await tab.once({ where: { id: { in: even.map(({ id }) => id) } } })).toEqual(even)
    expect(await subsets(server)).toMatchObject([{ method: 'GET' }, { method: 'POST' }])
  })
}

test('awkward text stays a parameter', async ({ server, table, open }) => {
  const titles = ["it's' OR 'a' = 'a", '$1', '"q", {NULL}', 'back\\slash', '100%_', 'a&b=c+d #é😀\n', 'NULL']
  await table.create([...titles.map((title, i) => item(i, { title })), item(99, { title: '1000 backslash' })])
  const tab = await open(ON_DEMAND)
  for (const [i, title] of titles.entries()) {
    for (const test of [{ eq: title }, { in: [title, 'absent'] }]) {
      await tab.run(() => items.resync())
      expect(await tab.once({ where: { title: test } })).toEqual([item(i, { title })])
    }
  }
  expect(await tab.once({ where: { title: { contains: '0%_' } } })).toMatchObject([{ id: 4 }])
  expect(await tab.once({ where: { title: { contains: 'k\\s' } } })).toMatchObject([{ id: 3 }])
  const filters = new Set((await subsets(server)).map(({ where }) => where))
  expect([...filters]).toEqual(['"title" = $1', '"title" = ANY($1)', '"title" LIKE $1'])
})

test('after a 409, open queries are loaded again and each switches in one step', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(500))
  const [owner, follower] = [await open(ON_DEMAND), await open(ON_DEMAND)]
  const [list, low] = [await owner.watch(top(5)), await follower.watch({ where: { rank: { lte: 3 } } })]
  await list.shows(table.top(5))
  await low.shows(many(3))
  expect(await owner.run(() => items.get(250))).toEqual(item(250))
  const [before, lowBefore] = [list.seen.length, low.seen.length]

  await server.fault('items', 'hold', { subset: true, times: 0 })
  await table.deploy(500, item(499, { note: 'new' }), item(100, { rank: 900 }), 2, item(3, { rank: 0 }), 250)
  await eventually(() => server.waiting()).toContainEqual(expect.objectContaining({ held: true }))
  await server.release()
  const lowRows = [item(1), item(3, { rank: 0 })]
  await list.shows(table.top(5))
  await low.shows(lowRows)
  expect(list.seen.slice(before)).toMatchObject([{ rows: table.top(5), complete: true }])
  expect(low.seen.slice(lowBefore)).toMatchObject([{ rows: lowRows, complete: true }])
  // No query was open on this row, and no log ever told of its deletion.
  expect(await owner.run(() => items.get(250))).toBeUndefined()
})

test('a subset that the log has overtaken brings no deleted row back', async ({ server, table, open }) => {
  await table.create(many(500))
  const tab = await open(ON_DEMAND)
  const witness = await tab.watch({ where: { id: 1 } })
  await witness.shows([item(1)])
  await server.fault('items', 'hold-response', { subset: true })
  const list = await tab.watch(top(5))
  await eventually(() => server.waiting()).toContainEqual(expect.objectContaining({ held: true }))
  await table.write(500, item(499, { note: 'newer' }), item(1, { note: 'seen' }))
  await witness.shows([item(1, { note: 'seen' })])
  await server.release()
  await list.shows(table.top(5))
  expect(list.seen.filter(({ complete }) => complete)).toMatchObject([{ rows: table.top(5) }])
})

test('a log that lags behind a subset takes no row back', async ({ server, table, open }) => {
  await table.create(many(500))
  const tab = await open(ON_DEMAND)
  await server.reached('live')
  // The poll after this change is the one that is held, with the older row in its response.
  await server.fault('items', 'hold-response', { subset: false })
  await table.write(item(1, { note: 'ends the poll' }))
  await eventually(async () => (await requests(server)).filter(({ live }) => live)).toHaveLength(2)
  await table.write(item(500, { note: 'older' }))
  await server.reached('held')
  await table.write(item(500, { note: 'newer' }))
  const list = await tab.watch(top(2))
  await list.shows(table.top(2))
  await server.release()
  await table.write(item(499, { note: 'last' }))
  await list.shows(table.top(2))
  expect(JSON.stringify(list.seen)).not.toContain('older')
})

test('progressive: queries are live while the whole log is held, and then need no subsets', async ({
  server,
  table,
  open,
}) => {
  const setup = { source: { mode: 'progressive' } } as const
  await table.create(many(3000))
  await server.fault('items', 'hold-response', { offset: '-1' })
  const tab = await open(setup)
  const list = await tab.watch(top(5))
  await list.shows(table.top(5))
  await table.write(3000, item(1, { rank: 5000 }))
  await list.shows(table.top(5))
  await tab.reaches({ state: 'loading' })

  await server.release()
  await tab.reaches({ state: 'ready', connection: 'live' })
  expect((await server.reached('live')).query).not.toContain('changes_only')
  await server.forgetRequests()
  await table.write(2999)
  await list.shows(table.top(5))
  table.judge(list, 5)
  expect(await tab.once({ where: { rank: 1500 } })).toEqual([item(1500)])
  await reload(tab, setup)
  expect(await tab.once()).toEqual(table.all())
  await server.reached('live')
  expect((await requests(server)).map(({ query }) => query).join()).not.toMatch(/changes_only|offset=-1/)
})
