// Law E1: a provisional result is never complete, answers no once(), and never follows one of the store's.

import { eventually, expect, item, many, test } from '../fixture/index.js'
import type { Item } from '../fixture/items.js'
import type { Tab } from '../fixture/tab.js'
import { holdRequests } from '../fixture/workers.js'

const MANUAL = { source: 'manual', upload: 'manual', created: true } as const

/** Rows that can be told from the store's. */
const rendered = (...ids: number[]) => ids.map((id) => item(id, { title: `rendered ${id}` }))

const provisional = (rows: Item[]) => ({ rows, complete: false, hasMore: false, provisional: true })

/** Resolves once the store has given a first result, complete or not, to every query that is open now. */
function storeHasAnswered(tab: Tab): Promise<unknown> {
  return tab.run(() => new Promise((resolve) => items.query({ limit: 0 }).subscribe(() => resolve(0))))
}

test('they show with both modules held back, and stay until the first sync is whole', async ({ visit }) => {
  const tab = await visit()
  const releaseModules = await holdRequests(tab.page, '**/*.wasm')
  await tab.open(MANUAL)
  const watch = await tab.watch({ initialRows: rendered(1, 2) })
  await eventually(() => watch.seen).toEqual([provisional(rendered(1, 2))])
  const reads = await watch.handle.evaluateHandle(({ query }) => [query.once(), items.get(1)])

  releaseModules()
  await tab.started()
  await storeHasAnswered(tab)
  await tab.run(async (rows) => {
    const tx = latest().begin()
    for (const row of rows) tx.upsert(row)
    await tx.commit(1)
    latest().markReady()
  }, many(3))
  await watch.shows(many(3))
  expect(watch.seen).toEqual([provisional(rendered(1, 2)), { rows: many(3), complete: true, hasMore: false }])
  expect(await reads.evaluate((reads) => Promise.all(reads))).toEqual([many(3), item(1)])

  const again = await watch.handle.evaluate(async ({ query, stop }, initialRows) => {
    stop()
    const other = items.query({ initialRows })
    await other.once()
    const firstResults = await Promise.all([query, other].map((one) => new Promise(one.subscribe)))
    return [query.current, other.current, ...firstResults]
  }, rendered(1))
  expect(again).toEqual(Array(4).fill({ rows: many(3), complete: true, hasMore: false }))
})

test('they stay beside a failure that is being retried, and give way to one that is final', async ({
  open,
  server,
  table,
}) => {
  await table.create(many(2))
  await server.fault('items', 'drop', { times: 0 })
  const tab = await open({ created: true, others: { tasks: { source: { params: { table: 'absent' } } } } })
  const retried = await tab.watch({ initialRows: rendered(1) })
  // The server has no such table.
  const refused = await tab.watch({ initialRows: rendered(1) }, { collection: 'tasks' })
  await eventually(() => retried.last).toEqual({
    ...provisional(rendered(1)),
    error: expect.stringMatching(/^network: /),
  })
  await eventually(() => refused.last).toEqual({
    rows: [],
    complete: false,
    hasMore: false,
    error: expect.stringMatching(/^shape-refused: /),
  })
  await server.release()
  await tab.run(() => db.retry())
  await retried.shows(many(2))
})

test("they follow the user's changes of rows that the store has too, and leave with a wipe", async ({
  open,
}) => {
  const tab = await open(MANUAL)
  await tab.started()
  // The source is on demand and answers no subset, so no result is complete.
  await tab.run(async (rows) => {
    latest().onSubset(() => new Promise(() => {}))
    const tx = latest().begin()
    for (const row of rows) tx.upsert(row)
    await tx.commit(1)
    latest().markReady()
  }, many(3))
  const watch = await tab.watch({ where: { status: 'open' }, initialRows: rendered(1, 2, 3, 4) })
  await storeHasAnswered(tab)
  await tab.run(async () => {
    await items.update(1, { title: 'mine' })
    await items.update(2, { status: 'closed' })
    await items.delete(3)
  })
  await eventually(() => watch.last).toEqual(provisional([item(1, { title: 'mine' }), ...rendered(4)]))
  const titles = watch.seen.map(({ rows }) => rows[0]?.title)
  expect(new Set(titles.slice(1))).toEqual(new Set(['mine']))

  await tab.uploaded(1)
  await tab.run(() => uploads[0]?.reject(new tabstep.WriteRejected()))
  await eventually(() => watch.last).toEqual(provisional([item(1), ...rendered(4)]))

  await tab.run(() => tabstep.wipe({ name: 'test', discardWrites: true }))
  await eventually(() => watch.last).toEqual({
    rows: [],
    complete: false,
    hasMore: false,
    error: expect.stringMatching(/^wiped: /),
  })
})

test("their values take the store's forms, and a wrong one is refused by name", async ({ open }) => {
  const columns = { id: 'int8', at: 'timestamptz', uid: 'uuid?', meta: 'jsonb', tags: 'int4[]' }
  const tab = await open({ source: 'local', created: true, columns })
  const outcome = await tab.run(async () => {
    const given = [
      { id: '9007199254740993', at: '2026-03-04T07:06:07+02:00', meta: { a: [1] }, tags: [1], extra: true },
      { id: 2, at: new Date(0), uid: 'A'.repeat(32), meta: 'text', tags: [] },
    ]
    const query = (options: object) => items.query({ orderBy: { id: 'desc' }, ...options })
    for (const { extra: _, ...row } of given) await items.insert(row as never)
    return {
      initial: query({ initialRows: given }).current.rows,
      stored: await query({}).once(),
      limited: [1, 2, 3]
        .map((limit) => query({ initialRows: given, limit }).current)
        .map((r) => [r.rows.length, r.hasMore]),
      refusals: [
        await failure(() => query({ initialRows: { rows: given } })),
        await failure(() => query({ initialRows: [given[0], { ...given[1], at: '03/04/2026' }] })),
        await failure(() => query({ initialRows: [{ id: 1 }] })),
      ],
    }
  })
  expect(outcome.stored).toHaveLength(2)
  expect(outcome.initial).toEqual(outcome.stored)
  expect(outcome.limited).toEqual([
    [1, true],
    [2, true],
    [2, false],
  ])
  expect(outcome.refusals).toEqual([
    'invalid-query: initialRows is a list of rows of items, not an object',
    expect.stringMatching(
      /^invalid-value: in initialRows\[1\], items\.at is declared as timestamptz .*"03\/04\/2026"/,
    ),
    'invalid-value: in initialRows[0], a row of items lacks its column "at", which is timestamptz',
  ])
})

test('a database from open() does not show them', async ({ open }) => {
  const tab = await open({ source: 'local' })
  const watch = await tab.watch({ initialRows: rendered(1) })
  expect(await watch.answered()).toEqual({ rows: [], complete: true, hasMore: false })
})
