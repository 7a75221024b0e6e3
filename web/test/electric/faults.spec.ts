// Caches, overload, too many shapes and too many bytes.

import { Readable } from 'node:stream'
import { COLUMNS, eventually, expect, item, many, reload, test, top } from './fixture/index.js'
import { change } from './fixture/shapes.js'

const inserts = (count: number) => many(count).map((row) => change('insert', row))

test('stored rows stay when reconnecting brings only an up-to-date', async ({ server, table, open }) => {
  await table.create(many(5))
  const tab = await open()
  await tab.once()
  await server.fault('items', 'drop', { times: 0 })
  await reload(tab)
  const list = await tab.watch(top(10))
  await tab.reaches({ state: 'ready', connection: 'offline' })
  await server.forgetRequests()
  await server.release()
  await tab.run(() => db.retry())
  await tab.reaches({ connection: 'live' })
  const answered = (await server.requests()).filter(({ status }) => status === 200)
  expect(answered).toMatchObject([{ changes: 0 }])
  expect(await tab.once()).toEqual(many(5))
  expect(list.seen).toMatchObject([{ rows: table.top(10), complete: true }])
})

test('a cache that answers with an expired handle is bypassed, or else named', async ({ shapes, open }) => {
  shapes.append(...inserts(2))
  const tab = await open({ source: { url: shapes.url } })
  const list = await tab.watch()
  await list.shows(many(2))

  const stale: { at: number; query: URLSearchParams }[] = []
  shapes.intercept = (query, response) => {
    if (query.get('offset') !== '-1') return false
    stale.push({ at: performance.now(), query })
    shapes
      .begin(response, 'first')
      .end(JSON.stringify([...inserts(9), { headers: { control: 'up-to-date' } }]))
    return true
  }
  shapes.replace('second', ...inserts(3))
  await tab.reaches({ state: 'ready', error: expect.stringMatching(/^bad-response: .*expired.*cache/) })
  await eventually(() => stale.length).toBeGreaterThanOrEqual(3)
  // A slow machine can only lengthen the pauses.
  expect((stale[2]?.at ?? 0) - (stale[0]?.at ?? 0)).toBeGreaterThan(500)
  expect(stale.map(({ query }) => query.get('expired_handle'))).toEqual(stale.map(() => 'first'))
  expect(new Set(stale.map(({ query }) => `${query}`)).size).toBe(stale.length)

  shapes.intercept = undefined
  await tab.run(() => db.retry())
  await list.shows(many(3))
  await tab.reaches({ connection: 'live', error: undefined })
  expect(list.seen.map(({ rows }) => rows.length)).not.toContain(9)
})

test('retry-after is a least wait, even if the app asks to retry', async ({ shapes, open }) => {
  shapes.append(...inserts(2))
  const times: number[] = []
  shapes.intercept = (_, response) => {
    if (times.push(performance.now()) > 1) return false
    response.writeHead(503, { 'retry-after': '2' }).end()
    return true
  }
  const tab = await open({ source: { url: shapes.url } })
  await eventually(async () => {
    await tab.run(() => db.retry())
    return times.length
  }).toBeGreaterThan(1)
  // The browser's clock is coarser than this one.
  expect((times[1] ?? 0) - (times[0] ?? 0)).toBeGreaterThan(1990)
  expect(await tab.once()).toEqual(many(2))
})

test('ten live shapes over HTTP/1.1 all see a change, and leave the app a connection', async ({
  shapes,
  visit,
}) => {
  shapes.append(...inserts(1))
  const tabs = [await visit(), await visit()]
  const counters = await Promise.all(
    tabs.map((tab, n) =>
      tab.page.evaluateHandle(
        async ({ name, url, columns }) => {
          const declare = (table: string) =>
            tabstep.collection({ key: 'id', columns, source: tabstep.electric({ url, params: { table } }) })
          const collections = Object.fromEntries([...'abcde'].map((c) => [c, declare(`${name}_${c}`)]))
          const opened = await tabstep.open({ name, collections })
          const queries = Object.values(opened.collections).map((collection) => collection.query())
          for (const query of queries) query.subscribe(() => {})
          return () => queries.map((query) => query.current.rows.length)
        },
        { name: `tab${n}`, url: shapes.url, columns: COLUMNS },
      ),
    ),
  )
  const counts = async () => (await Promise.all(counters.map((c) => c.evaluate((count) => count())))).flat()
  for (const id of [2, 3]) {
    await eventually(counts).toEqual(Array(10).fill(id - 1))
    await eventually(() => shapes.polls).toBeGreaterThan(0)
    // These polls never time out, so a request that was queued behind them would never be sent.
    for (const tab of tabs) {
      expect(await tab.run(async (url) => (await fetch(new URL('/app', url))).text(), shapes.url)).toBe(
        'served',
      )
    }
    shapes.append(change('insert', item(id)))
  }
  await eventually(counts).toEqual(Array(10).fill(3))
  expect(shapes.peak).toBeLessThanOrEqual(5)
})

test('a row of over 16 MiB is refused by name, with all of its response', async ({ shapes, open }) => {
  shapes.append(...inserts(2))
  const tab = await open({ source: { url: shapes.url } })
  await tab.once()
  shapes.append(
    change('delete', { id: 1 }),
    change('insert', item(3, { note: 'x'.repeat(16 * 2 ** 20 + 1) })),
  )
  const error = expect.stringMatching(/^too-large: .*16 MiB.*"note"/)
  await tab.reaches({ state: 'ready', connection: 'stopped', error })
  expect(await tab.once()).toEqual(many(2))
})

test('a response of over 128 MiB is refused by name, and the cursor is kept', async ({ shapes, open }) => {
  shapes.append(...inserts(2))
  const tab = await open({ source: { url: shapes.url } })
  await tab.once()
  shapes.intercept = (_, response) => {
    // It would be a good log, but for its size.
    const padding = Array(129).fill(Buffer.alloc(2 ** 20, ' '))
    Readable.from(['[', ...padding, JSON.stringify(change('delete', { id: 1 })), ']']).pipe(
      shapes.begin(response),
    )
    return true
  }
  shapes.append(change('insert', item(3)))
  const error = expect.stringMatching(/^too-large: .*128 MiB/)
  await tab.reaches({ state: 'ready', connection: 'stopped', error })
  expect(await tab.once()).toEqual(many(2))

  shapes.intercept = undefined
  await tab.run(() => db.retry())
  await (await tab.watch()).shows(many(3))
  expect(shapes.requests.filter((query) => query.get('offset') === '-1')).toHaveLength(1)
})
