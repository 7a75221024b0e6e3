// Laws E2 and E3: a remembered result contradicts no write that has resolved, and is its own user's alone.

import { eventually, expect, item, many, test } from '../fixture/index.js'
import { freeze, test as natural } from '../fixture/natural.js'
import { CACHE_NAME, cacheRecords, openHeldBack, provisionalRows, untilSaved } from '../fixture/remembered.js'
import { allLetGo } from '../fixture/stored.js'
import type { Setup, Tab } from '../fixture/tab.js'
import { keepBusy } from '../fixture/workers.js'

const LOCAL = { source: 'local', others: { drafts: { source: 'local' } } } as const
const CREATED = { ...LOCAL, created: true } as const
const ALICE = { ...CREATED, user: 'alice' } as const

/** Inserts two items, and waits until the query of them is remembered. */
async function fill(tab: Tab): Promise<Tab> {
  await tab.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(2))
  await tab.watch()
  await untilSaved(tab, 'item 2')
  return tab
}

/** Holds the tab's next save between reading its answer and storing it, and returns a handle that lets it go on. */
function holdSave(tab: Tab, textInAnswer: string) {
  return tab.page.evaluateHandle((text) => {
    const digest = crypto.subtle.digest.bind(crypto.subtle)
    const { put } = IDBObjectStore.prototype
    const save = { isHeld: false, isStored: false, release() {} }
    const released = new Promise<void>((resolve) => Object.assign(save, { release: resolve }))
    crypto.subtle.digest = async (algorithm, data) => {
      if (new TextDecoder().decode(data).includes(text) && !save.isHeld) {
        save.isHeld = true
        await released
      }
      return digest(algorithm, data)
    }
    IDBObjectStore.prototype.put = function (value, key) {
      this.transaction.addEventListener('complete', () => Object.assign(save, { isStored: true }))
      return put.call(this, value, key)
    }
    return save
  }, textInAnswer)
}

const WRITES = {
  insert: () => items.insert({ id: 3, rank: 3, status: 'open', title: 'new' }).then(() => {}),
  update: () => items.update(1, { rank: 9 }).then(() => {}),
  delete: () => items.delete(1).then(() => {}),
  'db.write': () => db.write((tx) => tx.items.delete(2)).then(() => {}),
}

test('a write through open() has deleted the results of its collection and of SQL, when it resolves', async ({
  open,
}) => {
  const writer = await open(LOCAL)
  await writer.run((row) => db.collections.drafts.insert(row).then(() => {}), item(1, { title: 'a draft' }))
  await writer.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(2))
  await writer.run(() => {
    const { commit } = IDBTransaction.prototype
    IDBTransaction.prototype.commit = function () {
      Reflect.set(globalThis, 'isDeleting', true)
      this.addEventListener('complete', () => Reflect.set(globalThis, 'isDeleting', false))
      commit.call(this)
    }
  })
  for (const [name, write] of Object.entries(WRITES)) {
    const reader = await open(CREATED)
    await reader.run(() => {
      const all = [items.query(), items.count(), db.sql`select 1`, db.collections.drafts.query()]
      for (const one of all) one.subscribe(() => {})
    })
    await eventually(() => cacheRecords(reader)).toHaveLength(4)
    await reader.close()
    await writer.run(() => Reflect.deleteProperty(globalThis, 'isDeleting'))
    expect(await writer.run(`(${write})().then(() => globalThis.isDeleting)`), name).toBe(false)
    expect(await cacheRecords(writer), name).toEqual([expect.stringContaining('a draft')])
  }
})

test('a write that was discarded is not remembered', async ({ open, table, visit }) => {
  await table.create(many(1))
  const setup = { upload: 'manual', created: true } as const
  const tab = await open(setup)
  await tab.once()
  const id = await tab.run(async (row) => (await items.insert(row)).id, item(2))
  const watch = await tab.watch()
  await untilSaved(tab, 'item 2')
  await watch.handle.evaluate(({ stop }) => stop())
  await tab.run((id) => db.writes.discard(id), id)
  expect(await provisionalRows(await visit(), setup)).toEqual([])
})

test('a tab whose rows lag a write does not save them', async ({ open, visit }) => {
  const writer = await open(LOCAL)
  const lagging = await fill(await open(CREATED))
  const releaseRuntime = await keepBusy(lagging.page, 'runtime')
  await writer.run(WRITES.delete)
  // The lagging tab has heard of the write from the other page, and has begun to save.
  await eventually(() => cacheRecords(writer, 'marks')).toHaveLength(1)
  expect(await provisionalRows(await visit(), CREATED)).not.toContainEqual(many(2))
  releaseRuntime()
  await untilSaved(writer, 'item 2')
  expect(await provisionalRows(await visit(), CREATED)).toEqual([[item(2)]])
})

test('an answer that was read before a write, and stored after it, is not shown', async ({ open, visit }) => {
  const writer = await open(LOCAL)
  await writer.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(2))
  const slow = await open(CREATED)
  const save = await holdSave(slow, 'item 1')
  const watch = await slow.watch()
  await eventually(() => save.evaluate(({ isHeld }) => isHeld)).toBe(true)
  await watch.handle.evaluate(({ stop }) => stop())
  await writer.run(WRITES.delete)
  // The group gets a new mark, and the slow tab dies before it can take its answer back.
  const other = await open(CREATED)
  await other.watch({ where: { id: 2 } })
  await untilSaved(other, 'item 2')
  await slow.run(() => Object.assign(IDBObjectStore.prototype, { delete() {} }) && undefined)
  await save.evaluate(({ release }) => release())
  await untilSaved(writer, 'item 1')
  expect(await provisionalRows(await visit(), CREATED)).toEqual([])
})

test('remembered rows leave the screen when another tab writes', async ({ open, visit }) => {
  const writer = await fill(await open(CREATED))
  const tab = await visit()
  const releaseModules = await openHeldBack(tab, LOCAL)
  const watch = await tab.watch()
  expect(await watch.answered()).toMatchObject({ rows: many(2), provisional: true })
  await writer.run(WRITES.delete)
  await eventually(() => watch.last).toEqual({ rows: [], complete: false, hasMore: false })
  releaseModules()
  await watch.shows([item(2)])
  expect(watch.seen).toHaveLength(3)
})

natural(
  'a frozen tab that blocks IndexedDB neither holds a write up nor keeps its results good',
  async ({ visit }) => {
    const reader = await fill(await (await visit()).open(CREATED))
    await reader.run(() => db.close())
    const writer = await (await visit()).open(LOCAL)
    await reader.run(
      (name) =>
        new Promise((resolve) => {
          indexedDB.open(name).onsuccess = function () {
            const marks = this.result.transaction('marks', 'readwrite').objectStore('marks')
            const keepOpen = () => Object.assign(marks.count(), { onsuccess: keepOpen })
            keepOpen()
            resolve(0)
          }
        }),
      CACHE_NAME,
    )
    // Chromium may abort a frozen page's transaction. The writer's own deletions must then not hide a fault.
    await writer.run(() => Object.assign(IDBObjectStore.prototype, { delete() {} }) && undefined)
    await writer.run(WRITES.delete)
    await freeze(reader)
    await writer.run(() => items.delete(2).then(() => {}))
    await reader.close()
    await untilSaved(writer, 'item 1')
    expect(await provisionalRows(await visit(), CREATED)).toEqual([])
  },
)

test('a tab whose deletions fail makes the results void all the same', async ({ open, visit }) => {
  await (await fill(await open(CREATED))).close()
  const writer = await open(LOCAL)
  await writer.run(() => {
    IDBObjectStore.prototype.delete = () => {
      throw new DOMException('broken', 'UnknownError')
    }
  })
  await writer.run(WRITES.delete)
  await untilSaved(writer, 'item 1')
  expect(await provisionalRows(await visit(), CREATED)).toEqual([])
})

test('a result is shown only to the same user, under the same declarations', async ({
  open,
  table,
  visit,
}) => {
  await table.create(many(2))
  const same = { user: 'alice', created: true }
  const others: Setup[] = [
    { user: 'bob' },
    { name: 'other' },
    { source: { params: { table: 'items', where: 'id = 1' } } },
    { columns: { id: 'int4', title: 'text' } },
    { version: 1 },
  ]
  const tab = await open(same)
  await tab.watch()
  await untilSaved(tab, 'item 2')
  await tab.close()
  // No module runs in these tabs, so none of them changes the store or the cache.
  const tabs = await Promise.all([...others, {}].map(async (other) => ({ other, tab: await visit() })))
  const watches = []
  for (const { other, tab } of tabs) {
    await openHeldBack(tab, { ...same, ...other })
    watches.push(await tab.watch())
  }
  await watches.at(-1)?.answered()
  expect(watches.map(({ seen }) => seen.length)).toEqual([0, 0, 0, 0, 0, 1])
})

for (const deploy of [{ version: 1 }, { collection: 'tasks', drop: ['items'] }]) {
  test(`a deploy with ${JSON.stringify(deploy)} deletes the results from before it`, async ({ open }) => {
    await (await fill(await open(CREATED))).close()
    const tab = await open({ ...LOCAL, ...deploy })
    await eventually(() => cacheRecords(tab)).toEqual([])
  })
}

test("a wipe deletes its user's results, and no other's", async ({ open }) => {
  const alice = await fill(await open(ALICE))
  const bob = await open({ ...CREATED, user: 'bob' })
  await bob.run((row) => items.insert(row).then(() => {}), item(7))
  await bob.watch()
  await untilSaved(bob, 'item 7')
  await alice.run(() => tabstep.wipe({ name: 'test', user: 'alice' }))
  expect(await cacheRecords(bob)).toEqual([expect.stringContaining('item 7')])
  expect(await cacheRecords(bob, 'marks')).toHaveLength(1)
})

test('a wipe takes remembered rows off the screen of a database that could not open', async ({
  open,
  visit,
}) => {
  await (await fill(await open(ALICE))).close()
  const tab = await visit()
  await tab.page.route('**/*.wasm', async (route) => {
    await tab.page.waitForFunction(() => Reflect.has(globalThis, 'mayFail'))
    await route.abort()
  })
  const watch = await (await tab.open(ALICE)).watch()
  await watch.answered()
  await tab.run(() => Reflect.set(globalThis, 'mayFail', true))
  await eventually(() => watch.last).toMatchObject({
    rows: many(2),
    error: expect.stringMatching(/^asset-failed/),
  })
  await (await visit()).run(() => tabstep.wipe({ name: 'test', user: 'alice' }))
  await eventually(() => watch.last).toMatchObject({
    rows: [],
    error: expect.stringMatching(/^asset-failed/),
  })
})

natural('a tab that was frozen while it saved leaves no row after a wipe', async ({ visit }) => {
  const sleeper = await (await visit()).open(ALICE)
  await sleeper.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(2))
  const save = await holdSave(sleeper, 'item 1')
  await sleeper.watch()
  await eventually(() => save.evaluate(({ isHeld }) => isHeld)).toBe(true)
  const other = await visit()
  const wake = await freeze(sleeper)
  await other.run(() => tabstep.wipe({ name: 'test', user: 'alice' }))
  await wake()
  await save.evaluate(({ release }) => release())
  await eventually(() => save.evaluate(({ isStored }) => isStored)).toBe(true)
  await eventually(() => cacheRecords(other)).toEqual([])
})

test('a store that is lost takes its results off the screen, and out of the cache', async ({
  open,
  profile,
  visit,
}) => {
  const setup = { source: 'manual', created: true } as const
  const first = await open(setup)
  await first.started()
  await first.run(async (rows) => {
    const tx = latest().begin()
    for (const row of rows) tx.upsert(row)
    await tx.commit(1)
    latest().markReady()
  }, many(2))
  await first.watch()
  await untilSaved(first, 'item 2')
  await first.run(() => db.close())
  await allLetGo(first)
  await profile.clearFiles(first.origin)

  // The new store's source sends nothing, so its result never becomes complete.
  const tab = await visit()
  const releaseModules = await openHeldBack(tab, setup)
  const watch = await tab.watch()
  expect(await watch.answered()).toMatchObject({ rows: many(2), provisional: true })
  releaseModules()
  await eventually(() => watch.last).toEqual({ rows: [], complete: false, hasMore: false })
  await eventually(() => cacheRecords(tab)).toEqual([])
})
