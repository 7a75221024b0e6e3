// Remembered results: what is kept, how it shows, and that a cache which fails only costs time.

import { eventually, expect, item, many, test, top } from '../fixture/index.js'
import { CACHE_NAME, cacheRecords, openHeldBack, provisionalRows, untilSaved } from '../fixture/remembered.js'
import type { Tab } from '../fixture/tab.js'
import { keepBusy, startStoresWith } from '../fixture/workers.js'

const LOCAL = { source: 'local', created: true } as const

/** Inserts rows, and waits until the query of them all is remembered. */
async function fill(tab: Tab, rows = many(2)): Promise<void> {
  await tab.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), rows)
  await tab.watch()
  await untilSaved(tab, rows[0]?.title as string)
}

test('a query, a search, a count and SQL show with both modules held back, and give way to the store', async ({
  open,
  server,
  table,
  visit,
}) => {
  const setup = { search: ['title'] as string[], upload: 'server', created: true } as const
  const subscribeAll = (tab: Tab) =>
    tab.page.evaluateHandle((newest) => {
      const all = [
        items.query(newest),
        items.query({ search: '1' }),
        items.count(),
        db.sql`select 9007199254740993 as big, max(title) as last from items`,
      ] as const
      for (const one of all) one.subscribe(() => {})
      return all
    }, top(2))
  await table.create(many(3))
  await server.faultUploads('drop', { times: 0 })
  const first = await open(setup)
  await first.once()
  await first.run(() => items.update(3, { note: 'unsent' }).then(() => {}))
  await subscribeAll(first)
  await eventually(() => cacheRecords(first)).toHaveLength(4)
  await first.close()
  await table.write(item(4))

  const tab = await visit()
  const releaseModules = await openHeldBack(tab, setup)
  const all = await subscribeAll(tab)
  const results = () => all.evaluate((all) => all.map(({ current }) => current))
  const provisional = { complete: false, provisional: true }
  await eventually(results).toEqual([
    { rows: [item(3, { note: 'unsent' }), item(2)], hasMore: true, ...provisional },
    { rows: [item(1)], hasMore: false, ...provisional },
    { count: 3, ...provisional },
    { rows: [{ big: 9007199254740993n, last: 'item 3' }], hasMore: false, ...provisional },
  ])
  expect(await all.evaluate(([list]) => list.current.rows.map(tabstep.isPending))).toEqual([true, false])
  const read = await all.evaluateHandle(([list]) => {
    const read = { isAnswered: false }
    void list.once().then(() => Object.assign(read, { isAnswered: true }))
    return read
  })
  await cacheRecords(tab)
  expect(await read.jsonValue()).toEqual({ isAnswered: false })

  releaseModules()
  await eventually(results).toEqual([
    { rows: [item(4), item(3, { note: 'unsent' })], hasMore: true, complete: true },
    { rows: [item(1)], hasMore: false, complete: true },
    { count: 4, complete: true },
    { rows: [{ big: 9007199254740993n, last: 'item 4' }], hasMore: false, complete: true },
  ])
  await untilSaved(tab, 'item 4')
})

test('a remembered row takes an update at once, and never shows the old value again', async ({
  open,
  visit,
}) => {
  const first = await open(LOCAL)
  await fill(first)
  await first.close()
  const tab = await visit()
  const releaseModules = await openHeldBack(tab, LOCAL)
  const watch = await tab.watch()
  await watch.answered()
  const updating = await tab.page.evaluateHandle(() => [items.update(1, { title: 'typed' })])
  releaseModules()
  await updating.evaluate((all) => Promise.all(all).then(() => {}))
  const typed = [item(1, { title: 'typed' }), item(2)]
  await watch.shows(typed)
  expect(watch.seen.map(({ rows, provisional }) => [rows, provisional])).toEqual([
    [many(2), true],
    [typed, true],
    [typed, undefined],
  ])
})

test('a list that has grown is remembered at its first limit, and initial rows go before remembered ones', async ({
  open,
  visit,
}) => {
  const tab = await open(LOCAL)
  await tab.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(5))
  const list = await tab.watch(top(2))
  await list.setLimit(4)
  await tab.run(() => items.update(5, { title: 'changed' }).then(() => {}))
  await untilSaved(tab, 'changed')
  expect(await provisionalRows(await visit(), LOCAL, top(2))).toEqual([
    [item(5, { title: 'changed' }), item(4)],
  ])
  expect(await provisionalRows(await visit(), LOCAL, { ...top(2), initialRows: [item(9)] })).toEqual([
    [item(9)],
  ])
})

test('a database keeps its 100 newest results, and none that is large', async ({ open }) => {
  const tab = await open(LOCAL)
  await fill(tab, [item(1, { title: 'small at first' })])
  await tab.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(1001).slice(1))
  await tab.run((row) => items.insert(row).then(() => {}), item(0, { note: 'x'.repeat(100_000) }))
  await tab.watch({ where: { id: 0 } })
  await tab.watch({ where: { id: { gt: 0 } } })
  await tab.run(() => db.sql`select id from items where id > 0`.subscribe(() => {}) && undefined)
  await tab.run(() => db.sql`select 'the first' as name`.subscribe(() => {}) && undefined)
  await untilSaved(tab, 'the first')
  expect(await cacheRecords(tab)).toHaveLength(1)

  await tab.run(() => {
    for (let n = 1; n <= 100; n++) db.sql`select ${`number ${n}.`} as name`.subscribe(() => {})
  })
  const kinds = async () => (await cacheRecords(tab)).map((record) => record.includes('number '))
  await eventually(kinds).toEqual(Array(100).fill(true))
})

test('open() neither shows nor saves results, and remember: false deletes them too', async ({
  open,
  visit,
}) => {
  const created = await open(LOCAL)
  await fill(created)
  const opened = await open({ source: 'local' })
  const off = { ...LOCAL, remember: false }
  const releaseRuntime = await keepBusy(opened.page, 'runtime')
  const [all, first] = [await opened.watch(), await opened.watch({ limit: 1 })]
  expect(await provisionalRows(await visit(), LOCAL)).toEqual([many(2)])
  expect(all.seen).toEqual([])
  releaseRuntime()
  await first.shows(many(1))
  await created.close()

  const tab = await open(off)
  await (await tab.watch()).shows(many(2))
  await eventually(() => cacheRecords(tab)).toEqual([])
  // The others would have saved theirs before this tab has started and saved its own twice.
  const control = await open(LOCAL)
  await control.watch({ where: { id: 2 } })
  await untilSaved(control, 'item 2')
  await control.run(() => items.update(2, { title: 'item two' }).then(() => {}))
  await untilSaved(control, 'item two')
  expect(await cacheRecords(tab)).toHaveLength(1)
  expect(await provisionalRows(await visit(), off, { where: { id: 2 } })).toEqual([])
  await expect((await visit()).open({ remember: 'no' as never })).rejects.toThrow(
    'invalid-declaration: remember is true or false, not "no"',
  )
})

test('the rows of a store in memory are not remembered', async ({ open, visit }) => {
  const tab = await visit()
  const deny = `navigator.storage.getDirectory = async () => { throw new DOMException('no', 'SecurityError') }`
  await startStoresWith(tab, deny)
  await tab.open({ ...LOCAL, name: 'in-memory', fallback: 'memory' })
  await tab.run((row) => items.insert(row).then(() => {}), item(7))
  await (await tab.watch()).shows([item(7)])
  expect(await tab.database()).toMatchObject({ storage: 'memory' })
  await fill(await open(LOCAL))
  expect(await cacheRecords(tab)).toHaveLength(1)
})

test('nothing is read again for the cache while the user goes on writing', async ({ open }) => {
  const tab = await open(LOCAL)
  await fill(tab)
  await tab.page.clock.install()
  await tab.page.clock.pauseAt(Date.now() + 60_000)
  for (let rank = 0; rank < 10; rank++) {
    await tab.run((rank) => items.update(1, { rank }).then(() => {}), rank)
    await tab.page.clock.runFor(900)
    expect(await cacheRecords(tab, 'marks')).toEqual([])
  }
  await tab.page.clock.resume()
  await untilSaved(tab, 'item 1')
})

const DAMAGE: Record<string, (name: string) => Promise<unknown>> = {
  'has a changed answer': (name) =>
    new Promise((resolve) => {
      indexedDB.open(name).onsuccess = function () {
        const transaction = this.result.transaction('results', 'readwrite')
        transaction.oncomplete = () => resolve(this.result.close())
        transaction.objectStore('results').openCursor().onsuccess = function () {
          const entry = this.result?.value
          this.result?.update({ ...entry, answer: entry.answer.replace('item 1', 'item X') })
        }
      }
    }),
  'has records of another kind': (name) =>
    new Promise((resolve) => {
      indexedDB.open(name).onsuccess = function () {
        const transaction = this.result.transaction(['results', 'marks'], 'readwrite')
        transaction.oncomplete = () => resolve(this.result.close())
        for (const store of ['results', 'marks']) {
          transaction.objectStore(store).openCursor().onsuccess = function () {
            this.result?.update(7)
          }
        }
      }
    }),
  'was deleted': (name) =>
    new Promise((resolve) => {
      indexedDB.deleteDatabase(name).onsuccess = () => resolve(0)
    }),
  'lacks its object stores': (name) =>
    new Promise((resolve) => {
      indexedDB.deleteDatabase(name)
      indexedDB.open(name).onsuccess = function () {
        resolve(this.result.close())
      }
    }),
}

for (const [how, damage] of Object.entries(DAMAGE)) {
  test(`a cache that ${how} shows nothing, and fills again`, async ({ open, visit }) => {
    const first = await open(LOCAL)
    await fill(first)
    await first.run(() => db.close())
    await first.run(damage, CACHE_NAME)
    const tab = await visit()
    const releaseModules = await openHeldBack(tab, LOCAL)
    const watch = await tab.watch()
    releaseModules()
    await watch.shows(many(2))
    expect(watch.seen).toHaveLength(1)
    await untilSaved(tab, 'item 1')
    expect(await provisionalRows(await visit(), LOCAL)).toEqual([many(2)])
  })
}

test('where IndexedDB and localStorage are denied, all else works', async ({ visit }) => {
  const tab = await visit()
  await tab.run(() => {
    for (const name of ['indexedDB', 'localStorage']) {
      Object.defineProperty(window, name, {
        get() {
          throw new DOMException('denied', 'SecurityError')
        },
      })
    }
  })
  await tab.open(LOCAL)
  const watch = await tab.watch()
  await tab.run((row) => items.insert(row).then(() => {}), item(1))
  await watch.shows(many(1))
  await tab.run(() => tabstep.wipe({ name: 'test' }))
  expect(await tab.database()).toMatchObject({ error: expect.stringMatching(/^wiped: /) })
})

test('with a full quota, a write still makes results void', async ({ open, visit }) => {
  const tab = await open(LOCAL)
  await fill(tab)
  const devtools = await tab.page.context().newCDPSession(tab.page)
  const { origin } = tab
  await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1 })
  try {
    // Chromium has lent the store's files some room in advance.
    await tab.run(() => items.delete(1).then(() => {}))
    expect((await cacheRecords(tab)).join()).not.toContain('item 1')
    expect((await provisionalRows(await visit(), LOCAL)).flat()).not.toContainEqual(item(1))
  } finally {
    await devtools.send('Storage.overrideQuotaForOrigin', { origin })
  }
})
