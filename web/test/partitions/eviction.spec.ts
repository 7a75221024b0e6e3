// Rows that leave the browser: on request, with age, and from remembered results.

import { reload } from '../electric/fixture/index.js'
import { presentFile, sizes } from '../fixture/files.js'
import { cacheRecords, provisionalRows, untilSaved } from '../fixture/remembered.js'
import { mentions } from '../fixture/stored.js'
import type { Setup, Tab } from '../fixture/tab.js'
import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import {
  CHANNELS,
  chat,
  eventually,
  expect,
  inChannel,
  load,
  MODES,
  message,
  messagesOf,
  pin,
  polledChannels,
  range,
  seed,
  storedChannels,
  test,
  wordOf,
} from './fixture.js'

/** The shortest that has any effect. */
const KEEP_FOR = 4000

const evict = (tab: Tab, options?: object) => tab.run((options) => items.evict(options), options)

/** The same database, on demand and with no partitions. */
const onDemand = (source: object = {}): Setup => ({
  ...chat(),
  source: { params: { table: 'messages' }, mode: 'on-demand', ...source },
})

for (const mode of MODES) {
  test(`${mode}: evict() takes a partition from every tab and from the file, but no unsent write`, {
    tag: mode === 'eager' ? [] : '@long',
  }, async ({ server, open }) => {
    const [owner, tab] = [await open(chat({ mode })), await open(chat({ mode }))]
    await load(tab, [1, 2, 3])
    const stored = await owner.watch()
    await eventually(() => stored.last?.rows).toEqual(messagesOf(1, 2, 3))
    expect(await mentions(tab, wordOf(2))).not.toEqual([])

    // The partition has only just stopped being used, and must not load again.
    await evict(tab, inChannel(2))
    await eventually(() => polledChannels(server)).toEqual([])
    expect(await storedChannels(tab)).toEqual([1, 3])
    await eventually(() => stored.last?.rows).toEqual(messagesOf(1, 3))
    await eventually(() => mentions(tab, wordOf(2))).toEqual([])

    await server.faultUploads('hold', { times: 0 })
    const write = await makeWrite(tab, (row) => items.insert(row as never), message(304))
    const list = await tab.watch(inChannel(1))
    await list.shows(messagesOf(1))
    await server.fault('messages', 'drop', { times: 0 })
    await tab.reaches({ connection: 'offline' })
    await evict(tab)
    await eventually(() => stored.last?.rows.filter(({ channel_id }) => channel_id === 3)).toEqual([
      message(304),
    ])

    await server.release()
    await tab.run(() => db.retry())
    await server.change('messages', { op: 'insert', row: message(104) })
    await list.shows([...messagesOf(1), message(104)])
    expect(await write.confirmed()).toBe('resolved')
    await awaitWriteStates(tab)
    expect(await load(tab, [2, 3])).toEqual([...messagesOf(2, 3), message(304)])
  })
}

test('keepFor evicts a partition that is not used, and none that is', async ({ open }) => {
  const setup = chat({ keepFor: KEEP_FOR }, { created: true })
  const [owner, tab] = [await open(setup), await open(setup)]
  const [shown, left] = [await tab.watch(inChannel(1)), await tab.watch(inChannel(2))]
  expect(await (await pin(tab, 3)).ready()).toBe('no failure')
  await shown.shows(messagesOf(1))
  await untilSaved(tab, wordOf(2))
  await left.handle.evaluate(({ stop }) => stop())
  const before = shown.seen.length

  // SQL would count as a use of every row.
  await eventually(() => mentions(owner, wordOf(2))).toEqual([])
  expect(await storedChannels(owner)).toEqual([1, 3])
  await eventually(async () => (await cacheRecords(tab)).join()).not.toContain(wordOf(2))
  expect(shown.seen.slice(before).filter(({ rows, complete }) => !complete || rows.length !== 3)).toEqual([])
  expect(await load(owner, 2)).toEqual(messagesOf(2))
})

test('an eviction by any tab makes every tab forget the results that had those rows', async ({
  open,
  visit,
}) => {
  const setup = chat({}, { others: { channels: CHANNELS } })
  const evicter = await open(setup)
  const tab = await open({ ...setup, created: true })
  const list = await tab.watch(inChannel(2))
  const nested = await tab.watch({ where: { id: 2 }, include: { latest: true } }, { collection: 'channels' })
  const withWord = async () => (await cacheRecords(tab)).filter((record) => record.includes(wordOf(2)))
  await eventually(withWord).toHaveLength(2)
  expect(await provisionalRows(await visit(), setup, inChannel(2))).toEqual([messagesOf(2)])
  for (const watch of [list, nested]) await watch.handle.evaluate(({ stop }) => stop())

  await evict(evicter, inChannel(2))
  expect(await withWord()).toEqual([])
  expect(await provisionalRows(await visit(), setup, inChannel(2))).toEqual([])
})

test('a 403 that evicts makes tabs forget too, even if none that saw it could', async ({
  server,
  open,
  visit,
}) => {
  const setup = chat({ onForbidden: 'evict' })
  const tab = await open({ ...setup, created: true })
  const remembered = async () => (await cacheRecords(tab)).join()
  const refuse = async (channel: number) => {
    const list = await tab.watch(inChannel(channel))
    await untilSaved(tab, wordOf(channel))
    await eventually(() => polledChannels(server)).toEqual([channel])
    return async () => {
      await server.fault('messages', 'status', { status: 403, times: 0 })
      await eventually(() => list.last).toMatchObject({ rows: [], error: expect.stringContaining('403') })
      await list.handle.evaluate(({ stop }) => stop())
      await server.release()
    }
  }
  await (await refuse(1))()
  await eventually(remembered).not.toContain(wordOf(1))

  const refuseSecond = await refuse(2)
  // The tab is as one that is closed between the eviction and its forgetting.
  await tab.run(() => {
    IDBObjectStore.prototype.delete = function () {
      return this.count() as never
    }
  })
  await refuseSecond()
  expect(await remembered()).toContain(wordOf(2))
  await reload(tab, setup)
  await eventually(remembered).not.toContain(wordOf(2))
  expect(await provisionalRows(await visit(), setup, inChannel(2))).toEqual([])
})

test('the file gets smaller after a large eviction', async ({ server, open }) => {
  const body = (id: number) =>
    range(1, 200)
      .map((n) => `w${(id * n) % 5003}`)
      .join(' ')
  const large = range(1000, 3999).map((id) => message(id, { channel_id: 2, body: body(id) }))
  await seed(server, [...messagesOf(1), ...large])
  const tab = await open(chat())
  await load(tab, 1)
  await tab.once({ ...inChannel(2), limit: 1 })
  const file = await presentFile(tab)
  const bytes = async () => {
    const all = await sizes(tab)
    return (all[file] ?? 0) + (all[`${file}-wal`] ?? 0)
  }
  expect(await bytes()).toBeGreaterThan(4_000_000)

  await evict(tab, inChannel(2))
  await eventually(bytes).toBeLessThan(1_000_000)
  await reload(tab, chat())
  expect(await storedChannels(tab)).toEqual([1])
  expect(await tab.once({ ...inChannel(1), search: wordOf(1), orderBy: { id: 'asc' } })).toEqual(
    messagesOf(1),
  )
})

test('on demand with no partitions, evict() takes the rows that match', async ({ open }) => {
  const tab = await open(onDemand())
  await load(tab, [1, 2])
  await evict(tab, { where: { body: message(201).body } })
  expect(await storedChannels(tab)).toEqual([1])
  await eventually(() => mentions(tab, wordOf(2))).toEqual([])
  expect(await load(tab, 2), 'they are no longer taken to be stored').toEqual(messagesOf(2))
})

test('on demand with no partitions, keepFor keeps only the rows that are wanted', { tag: '@long' }, async ({
  server,
  open,
}) => {
  const tab = await open(onDemand({ keepFor: KEEP_FOR }))
  const shown = await tab.watch(inChannel(1))
  await load(tab, 2)
  await server.change('messages', { op: 'insert', row: message(304) }, { op: 'insert', row: message(104) })
  await shown.shows([...messagesOf(1), message(104)])
  expect(await mentions(tab, wordOf(3))).toEqual([])
  expect(await mentions(tab, wordOf(2))).not.toEqual([])

  await eventually(() => mentions(tab, wordOf(2))).toEqual([])
  await shown.shows([...messagesOf(1), message(104)])
  expect(await load(tab, 2)).toEqual(messagesOf(2))
})
