// Tabs that are hidden, frozen or left for another page, in a Chromium that really does those things.

import { COLUMNS, eventually, expect, item, many, top } from './fixture/index.js'
import { freeze, test, withoutWarning } from './fixture/natural.js'
import type { Tab } from './fixture/tab.js'
import { takeIntervals } from './fixture/workers.js'
import { makeWrite } from './fixture/writes.js'

const SERVER = { upload: 'server' } as const

test('a hidden leader syncs on; a frozen one gives its roles up, and catches up when it wakes', async ({
  table,
  open,
}) => {
  await table.create(many(3))
  const sleeper = await open(SERVER)
  const behind = await sleeper.watch(top(5))
  await behind.shows(table.top(5))
  const other = await open(SERVER)
  const ahead = await other.watch(top(5))
  await eventually(() => sleeper.run(() => document.hidden)).toBe(true)
  await table.write(item(4))
  await ahead.shows(table.top(5))
  expect(await (await makeWrite(other, (row) => items.insert(row), item(5))).confirmed()).toBe('resolved')
  expect(await sleeper.database()).toMatchObject({ leader: true })
  expect(await sleeper.status()).toMatchObject({ owner: true })

  const thaw = await freeze(sleeper)
  expect(await (await makeWrite(other, () => items.delete(1))).confirmed()).toBe('resolved')
  expect(await other.database()).toMatchObject({ leader: true, error: undefined })
  expect(await other.status()).toMatchObject({ owner: true })

  await thaw()
  await behind.shows([5, 4, 3, 2].map((id) => item(id)))
  await other.close()
  expect(await (await makeWrite(sleeper, () => items.delete(2))).confirmed()).toBe('resolved')
  await behind.shows([5, 4, 3].map((id) => item(id)))
  expect(behind.seen.filter(({ error }) => error)).toEqual([])
})

test('a leader that cannot give up is reported, and calls carry on once it is discarded', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(2))
  const leader = await (await withoutWarning(await visit())).open(SERVER)
  await leader.once()
  const other = await open(SERVER)
  await freeze(leader)
  const [writing, reading] = [makeWrite(other, (row) => items.insert(row), item(3)), other.once({ limit: 2 })]
  await eventually(() => other.database()).toMatchObject({
    state: 'open',
    error: expect.stringMatching(/^leader-stalled: /),
  })

  // To discard a tab is to end its process, with no event.
  await leader.crash()
  expect(await reading).toEqual(many(2))
  expect(await (await writing).confirmed()).toBe('resolved')
  expect(await other.database()).toMatchObject({ leader: true, error: undefined })
  expect(await server.uploads()).toMatchObject([{ outcome: 'applied' }])
})

test('a silent owner and uploader is replaced, and takes its turn again later', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(2))
  await open({ collection: 'drafts', source: 'local' })
  const holder = await (await withoutWarning(await visit())).open(SERVER)
  await holder.reaches({ state: 'ready', owner: true })
  const other = await visit()
  const beat = await takeIntervals(other)
  await other.open(SERVER)
  const owns = async () => {
    await beat()
    await other.once()
    return (await other.status()).owner
  }
  for (let i = 0; i < 8; i++) {
    expect(await owns(), 'a holder that answers keeps its roles').toBe(false)
    await holder.once()
  }

  const thaw = await freeze(holder)
  const write = await makeWrite(other, (row) => items.insert(row), item(3))
  await eventually(owns).toBe(true)
  expect(await write.confirmed()).toBe('resolved')

  await thaw()
  await holder.reaches({ owner: false })
  await other.close()
  await holder.reaches({ owner: true, connection: 'live', error: undefined })
  expect(await (await makeWrite(holder, (row) => items.insert(row), item(4))).confirmed()).toBe('resolved')
  expect(await holder.once()).toEqual(many(4))
  // On waking, the old holder may send a write again before it hears that its role is gone.
  const outcomes = (await server.uploads()).map(({ outcome }) => outcome)
  expect(outcomes.filter((outcome) => outcome === 'applied')).toHaveLength(2)
})

/** Playwright loses track of a page that is restored, so this one is driven through the protocol. */
async function traveller({ page }: Tab) {
  const devtools = await page.context().newCDPSession(page)
  await devtools.send('Page.enable')
  let evictionReasons: string[] = []
  devtools.on('Page.backForwardCacheNotUsed', ({ notRestoredExplanations }) => {
    evictionReasons = notRestoredExplanations.map(({ reason }) => reason)
  })
  const run = async (expression: string) =>
    (await devtools.send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })).result
      .value
  const go = async (script: string) => {
    const arrived = new Promise<{ type: string }>((resolve) => devtools.once('Page.frameNavigated', resolve))
    await run(`void setTimeout(() => { ${script} })`)
    return (await arrived).type
  }
  return {
    run,
    leave: (first = '') => go(`${first}; location.href = '?away'`),
    back: () => go('history.back()'),
    lastEviction: () => evictionReasons.join(', '),
  }
}

test('a page that is left holds nothing, and catches up when it is restored', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(2))
  const tab = await visit()
  await tab.page.addInitScript((columns) => {
    const start = async () => {
      const source = tabstep.electric({ url: '/v1/shape', params: { table: 'items' } })
      const collections = { items: tabstep.collection({ key: 'id', columns, source }) }
      const opened = await tabstep.open({ name: 'test', collections })
      Object.assign(globalThis, { db: opened })
      opened.collections.items.query().subscribe(({ rows }) => Object.assign(globalThis, { shown: rows }))
    }
    Object.assign(globalThis, { start })
  }, COLUMNS)
  await tab.page.reload()
  const page = await traveller(tab)
  /** Chromium evicts a page that was left in the middle of a step, or whose locks another tab asks about. */
  const goBack = async () => {
    const type = await page.back()
    if (type !== 'BackForwardCacheRestore') {
      await eventually(() => page.run('!!globalThis.tabstep')).toBe(true)
      await page.run('start()')
    }
    await eventually(() => page.run('globalThis.shown')).toEqual(table.all())
    return type
  }

  await page.leave('start()')
  const second = await open()
  expect(await second.once()).toEqual(table.all())
  await second.close()
  await goBack()

  // A page is kept only if it is at rest, which its rows being shown does not prove.
  await server.reached('live')
  await page.leave()
  await table.write(item(3))
  const arrival = await goBack()
  expect(arrival, `the last eviction was for ${page.lastEviction()}`).toBe('BackForwardCacheRestore')
  await table.write(item(4))
  await eventually(() => page.run('shown')).toEqual(table.all())

  await server.reached('live')
  await page.leave()
  await eventually(() => page.run('navigator.locks.query()')).toEqual({ held: [], pending: [] })
  const third = await open()
  await table.write(item(5))
  await eventually(() => third.once()).toEqual(table.all())
  await goBack()
})

// Chromium crashes a tab if it grants a lock to a worker that it has frozen in the middle of a task.
test('a runtime takes no lock, and a frozen tab gives its connections back', async ({ table, open }) => {
  await table.create(many(1))
  const [sleeper, other] = [await open(), await open({ name: 'other', source: 'local' })]
  await sleeper.reaches({ connection: 'live' })
  const held = () => other.run(async () => (await navigator.locks.query()).held ?? [])
  const slots = async () => (await held()).filter(({ name }) => name?.startsWith('tabstep http'))
  const page = (await held()).find(({ name }) => name?.endsWith('/owner/items'))?.clientId
  await eventually(slots).toMatchObject([{ clientId: page }])

  await freeze(sleeper)
  await eventually(slots).toEqual([])
})
