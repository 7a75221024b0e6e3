// Each way that rows come, as a follower sees it.

import { requests } from '../electric/fixture/requests.js'
import { SAMPLES } from '../fixture/samples.js'
import { eventually, expect, item, many, test, top } from './fixture/index.js'

test('an expired handle shows the old list, then the new, and nothing between', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(5000))
  const [owner, follower] = [await open(), await open()]
  const lists = [await owner.watch(top(20)), await follower.watch(top(20))]
  const old = table.top(20)
  for (const list of lists) await list.shows(old)
  await server.reached('live')

  await server.fault('items', 'hold', { live: false, skip: 2 })
  await table.deploy(5000, item(5001))
  expect(await server.reached('held')).not.toMatchObject({ offset: '-1' })
  expect(await follower.once(top(20))).toEqual(old)
  await server.release()
  for (const list of lists) {
    await list.shows(table.top(20))
    const since = list.seen.slice(list.seen.findIndex((result) => result.complete))
    expect(since.map((result) => result.rows)).toEqual([old, table.top(20)])
  }
})

test("a follower's resync loads everything again, and lists keep their rows", async ({
  server,
  table,
  open,
}) => {
  await table.create(many(100))
  const [owner, follower] = [await open(), await open()]
  const lists = [await owner.watch(top(10)), await follower.watch(top(10))]
  for (const list of lists) await list.shows(table.top(10))

  await server.fault('items', 'hold', { live: false })
  await follower.run(() => items.resync())
  await eventually(() => server.snapshots()).toBe(2)
  await table.write(100, item(101))
  await server.release()
  for (const list of lists) {
    await list.shows(table.top(10))
    table.judgeRows(list, 10)
  }
})

test("a custom source's commit reaches every tab, and the next owner gets its cursor", async ({ open }) => {
  const [owner, follower] = [await open({ source: 'manual' }), await open({ source: 'manual' })]
  const list = await follower.watch()
  await owner.started()
  await owner.run(async (rows) => {
    const tx = latest().begin()
    for (const row of rows) tx.upsert(row)
    await tx.commit({ page: 2 })
    latest().markReady()
    latest().begin().delete(1)
  }, many(3))
  await list.shows(many(3))

  await owner.close()
  await follower.started()
  expect(await follower.run(() => latest().cursor)).toEqual({ page: 2 })
  expect(await follower.once()).toEqual(many(3))
})

test('on demand, only the pages that are asked for come, and they stay live', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(2000))
  const setup = { source: { mode: 'on-demand' } } as const
  const [owner, follower] = [await open(setup), await open(setup)]
  const list = await follower.watch(top(5))
  await list.shows(table.top(5))
  await list.setLimit(150)
  await list.shows(table.top(150))
  await table.write(2000, item(3, { rank: 9000 }))
  await list.shows(table.top(150))
  expect(await server.snapshots()).toBe(0)
  expect((await owner.status()).received).toBeLessThan(400)
})

test('changes come as server-sent events', async ({ server, table, open }) => {
  await table.create(many(3))
  const list = await (await open({ source: { liveSse: true } })).watch(top(5))
  await list.shows(table.top(5))
  const streams = async () => (await requests(server)).filter((request) => request.sse)
  await eventually(streams).toHaveLength(1)
  for (const id of [4, 5]) {
    await table.write(item(id))
    await list.shows(table.top(5))
  }
  expect(await streams()).toMatchObject([{ streaming: true }])
})

test('every column type arrives whole, sorts, and can be looked for', async ({ server, open }) => {
  const types = Object.entries(SAMPLES)
  const columns = Object.fromEntries([
    ['id', 'int4'],
    ...types.flatMap(([type]) => [
      [type, `${type}?`],
      [`${type}_list`, `${type}[]?`],
    ]),
  ])
  // A row for each sample, which it holds alone and in an array.
  const samples = types.flatMap(([type, values]) => values.map(([text, value]) => ({ type, text, value })))
  const rows = samples.map(({ type, text }, id) => ({
    id,
    [type]: text,
    [`${type}_list`]: `{"${text.replace(/["\\]/g, '\\$&')}",NULL}`,
  }))
  await server.table('items', ['id'], columns, rows)
  await open({ columns })
  const follower = await open({ columns })

  const nulls = Object.fromEntries(Object.keys(columns).map((name) => [name, null]))
  const expected = samples.map(({ type, value }, id) => ({
    ...nulls,
    id,
    [type]: value,
    [`${type}_list`]: [value, null],
  }))
  expect(await follower.once()).toEqual(expected)
  for (const [type, values] of types.filter(([type]) => !type.startsWith('json'))) {
    const found = await follower.once({
      where: { [type]: { in: values.map(([, value]) => value) } },
      orderBy: { [type]: 'desc' },
    })
    expect(found, type).toEqual(expected.filter((_, id) => samples[id]?.type === type).reverse())
  }
})
