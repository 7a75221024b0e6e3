// Previews: on a first visit, rows show from the runtime alone, while the store's module has yet to come.

import { eventually, expect, item, many, test, top } from '../fixture/index.js'
import type { Setup, Tab } from '../fixture/tab.js'
import { holdRequests, ON_PURPOSE, openWithoutStore, workerOf } from '../fixture/workers.js'

const PROVISIONAL = { complete: false, provisional: true }

/** Opens a database without its store, and waits for the preview of all its items. */
async function previewAll(tab: Tab, setup: Setup = {}) {
  const releaseStore = await openWithoutStore(tab, setup)
  const watch = await tab.watch()
  await watch.answered()
  return { watch, releaseStore }
}

/** Waits for a preview of the collection `other`. One of `items` that was asked for before it has had time to come. */
async function previewOther(tab: Tab): Promise<void> {
  const watch = await tab.watch({}, { collection: 'other' })
  await watch.answered()
}

const WITH_OTHER = { others: { other: { source: { params: { table: 'items', where: 'id = 1' } } } } }

for (const mode of ['eager', 'on-demand', 'progressive'] as const) {
  test(`a query that is ${mode} shows a preview, which stays until the store's answer is complete`, async ({
    server,
    table,
    visit,
  }) => {
    await table.create([...many(40), item(41, { status: 'closed' })])
    const tab = await visit()
    const releaseStore = await openWithoutStore(tab, { source: { mode } })
    const newest = await tab.watch(top(2))
    expect(await newest.answered()).toEqual({ rows: [item(40), item(39)], hasMore: true, ...PROVISIONAL })
    const later = await tab.watch({ where: { status: 'closed' } })
    expect(await later.answered()).toEqual({
      rows: [item(41, { status: 'closed' })],
      hasMore: false,
      ...PROVISIONAL,
    })
    const reading = await tab.page.evaluateHandle((query) => [items.query(query).once()], top(2))
    const requests = await server.requests()
    expect(requests.filter(({ live }) => live)).toEqual([])
    expect(await server.snapshots()).toBe(mode === 'eager' ? 1 : 0)

    await table.write(item(42))
    releaseStore()
    await newest.shows([item(42), item(40)])
    expect(newest.seen).toHaveLength(2)
    expect(await reading.evaluate(([rows]) => rows)).toEqual([item(42), item(40)])
  })
}

for (const mode of ['eager', 'on-demand'] as const) {
  test(`the first request of a preview that is ${mode} is made before the runtime has come, and only once`, async ({
    server,
    table,
    visit,
  }) => {
    await table.create(many(3))
    const tab = await visit()
    const releaseRuntime = await holdRequests(tab.page, '**/runtime*.wasm')
    const params = { table: 'items', where: 'title <> $1', params: ["é *~+&'"], constructor: 'plain' }
    await openWithoutStore(tab, {
      source: { url: '/v1/shape?tag=b&tag=a', mode, params, headers: { authorization: 'Bearer token' } },
    })
    const watch = await tab.watch(top(1))
    const firstRequests = async () =>
      (await server.requests()).filter(({ offset }) => offset === '-1' || offset === 'now')
    await eventually(firstRequests).toMatchObject([{ authorization: 'Bearer token' }])
    releaseRuntime()
    expect(await watch.answered()).toMatchObject({ rows: [item(3)], ...PROVISIONAL })
    expect(await firstRequests()).toHaveLength(1)
  })
}

test("the store's module is asked for only once the runtime's has come", async ({ table, visit }) => {
  await table.create(many(1))
  const tab = await visit()
  const asked: string[] = []
  tab.page.on('request', (request) => asked.push(request.url()))
  const releaseRuntime = await holdRequests(tab.page, '**/runtime*.wasm')
  await tab.open({ created: true })
  const watch = await tab.watch()
  const holdsLeadersLock = async () =>
    (await navigator.locks.query()).held?.some(({ name }) => name?.endsWith('leader'))
  await eventually(() => tab.run(holdsLeadersLock)).toBe(true)
  await eventually(() => asked.join()).toMatch(/runtime[^,]*wasm/)
  expect(asked.join()).not.toContain('store')
  releaseRuntime()
  await watch.shows(many(1))
})

for (const mode of ['eager', 'on-demand'] as const) {
  test(`writes to a previewed row that is ${mode} wait for the store to have it, and keep their order`, async ({
    server,
    table,
    visit,
  }) => {
    await table.create(many(3))
    const tab = await visit()
    const { watch, releaseStore } = await previewAll(tab, { source: { mode }, upload: 'manual' })
    const writing = await tab.page.evaluateHandle(
      (row) => [
        items.update(1, { title: 'a' }),
        items.insert(row),
        items.update(1, { title: 'ab' }),
        items.delete(2),
      ],
      item(4),
    )
    await server.fault('items', 'hold', { times: 0 })
    releaseStore()
    await tab.run(() => db.ready)
    await server.reached('held')
    await server.release()
    const ids = await writing.evaluate(async (all) => (await Promise.all(all)).map(({ id }) => id))
    expect((await tab.writes()).map(({ id }) => id)).toEqual(ids)
    await watch.shows([item(1, { title: 'ab' }), item(3), item(4)])
    expect([...new Set(watch.seen.map(({ rows }) => rows[0]?.title))]).toEqual(['item 1', 'a', 'ab'])
    expect(watch.seen.slice(2).map(({ rows }) => rows[0]?.title)).not.toContain('a')
  })
}

test('an update of a previewed row waits out a failure of the source, also from another database of the page', async ({
  server,
  table,
  visit,
}) => {
  await table.create(many(2))
  const tab = await visit()
  const { watch, releaseStore } = await previewAll(tab, { upload: 'manual' })
  await tab.open({ created: true, upload: 'manual' })
  await server.fault('items', 'status', { status: 503, times: 0 })
  await tab.page.clock.install()
  const updating = await tab.page.evaluateHandle(() => [items.update(1, { title: 'typed' })])
  releaseStore()
  await eventually(() => watch.last?.error).toContain('503')
  await tab.page.clock.runFor(6000)
  await server.release()
  await tab.run(() => db.retry())
  await updating.evaluate((all) => Promise.all(all).then(() => {}))
  await watch.shows([item(1, { title: 'typed' }), item(2)])
})

test('if the network goes for good, a preview stays until a write resolves, which nothing holds up for long', async ({
  server,
  table,
  visit,
}) => {
  await table.create(many(2))
  const tab = await visit()
  const { watch, releaseStore } = await previewAll(tab, { upload: 'manual' })
  await server.fault('items', 'drop', { times: 0 })
  releaseStore()
  await eventually(() => watch.last).toMatchObject({
    rows: many(2),
    error: expect.any(String),
    ...PROVISIONAL,
  })
  const outcomes = await tab.run((row) => {
    const writes = [items.update(1, { title: 'typed' }), items.insert(row)]
    return Promise.all(
      writes.map((write) =>
        write.then(
          () => 'stored',
          ({ code }) => code,
        ),
      ),
    )
  }, item(3))
  expect(outcomes).toEqual(['missing-row', 'stored'])
  await eventually(() => watch.last).toEqual({
    rows: [item(3)],
    error: expect.any(String),
    complete: false,
    hasMore: false,
  })
})

test('on demand, a preview outlasts a log that expires, and fetches the rows that tie at its end', async ({
  server,
  table,
  visit,
}) => {
  const rows = many(60).map((row) => ({ ...row, rank: 1 }))
  await table.create(rows)
  await server.fault('items', 'status', { status: 409, subset: true })
  const tab = await visit()
  await openWithoutStore(tab, { source: { mode: 'on-demand' } })
  // A server may sort text otherwise, so a subset can be ordered only by the rank.
  const watch = await tab.watch({ orderBy: { rank: 'asc', title: 'desc' }, limit: 2 })
  expect(await watch.answered()).toEqual({ rows: [rows[8], rows[7]], hasMore: true, ...PROVISIONAL })
  expect((await server.requests()).map(({ status }) => status)).toContain(409)
})

test('a browser that has the database shows no preview, which would contradict its unsent writes', async ({
  open,
  server,
  table,
  visit,
}) => {
  await table.create(many(2))
  const first = await open({ upload: 'manual' })
  await first.once()
  await first.run(() => items.delete(1).then(() => {}))
  await first.close()
  await server.forgetRequests()

  const tab = await visit()
  const releaseStore = await openWithoutStore(tab, { upload: 'manual' })
  const watch = await tab.watch()
  // The runtime runs by the time that it has this function.
  const runtime = await workerOf(tab, 'runtime')
  await eventually(() => runtime.evaluate(() => 'tabstepWorker' in self)).toBe(true)
  releaseStore()
  await watch.shows([item(2)])
  expect(watch.seen).toHaveLength(1)
  expect(await server.snapshots()).toBe(0)
})

test('a table that is too large has no preview, and syncs as ever', async ({ table, visit }) => {
  const rows = many(3).map((row) => ({ ...row, note: row.id === 1 ? null : 'long '.repeat(1_000_000) }))
  await table.create(rows)
  const tab = await visit()
  const releaseStore = await openWithoutStore(tab)
  const givenUp = tab.page.waitForEvent('requestfailed', (request) => request.url().includes('offset=-1'))
  const watch = await tab.watch({ where: { id: 1 } })
  await givenUp
  releaseStore()
  await watch.shows([item(1)])
  expect(watch.seen.filter(({ provisional }) => provisional)).toEqual([])
})

test("a preview's requests have the app's headers, and one that is refused is left to the store to report", async ({
  visit,
}) => {
  const tab = await visit()
  const tokens: unknown[] = []
  await tab.page.route('**/v1/shape?*', (route) => {
    tokens.push(route.request().headers().authorization)
    return route.fulfill({ status: 403 })
  })
  const releaseStore = await openWithoutStore(tab, { source: { headers: { authorization: 'Bearer token' } } })
  const watch = await tab.watch()
  await eventually(() => tokens).toEqual(['Bearer token', 'Bearer token'])
  releaseStore()
  await eventually(() => watch.last?.error).toContain('refused the credentials')
})

test('a search and a query with initial rows ask for no preview', async ({ server, table, visit }) => {
  await table.create(many(2))
  const tab = await visit()
  const releaseStore = await openWithoutStore(tab, { ...WITH_OTHER, search: ['title'] })
  const initial = await tab.watch({ initialRows: [item(7)] })
  const search = await tab.watch({ search: 'item' })
  await previewOther(tab)
  expect((await server.requests()).filter(({ query }) => !query.includes('where'))).toEqual([])
  expect([initial.seen.map(({ rows }) => rows), search.seen]).toEqual([[[item(7)]], []])
  releaseStore()
  await initial.shows(many(2))
})

test('a preview outlives its runtime, and leaves the screen at a wipe', async ({ profile, table, visit }) => {
  await table.create(many(2))
  const tab = await visit()
  const { watch } = await previewAll(tab)
  const crashing = await workerOf(tab, 'runtime')
  await crashing.evaluate(
    (reason) =>
      void setTimeout(() => {
        throw new Error(reason)
      }),
    ON_PURPOSE,
  )
  await workerOf(tab, 'runtime', crashing)
  expect(watch.last).toMatchObject({ rows: many(2), ...PROVISIONAL })
  await tab.run(() => tabstep.wipe({ name: 'test', discardWrites: true }))
  await eventually(() => watch.last).toMatchObject({ rows: [], error: expect.stringContaining('wiped') })
  expect(profile.errors.splice(0).filter((error) => !error.includes(ON_PURPOSE))).toEqual([])
})
