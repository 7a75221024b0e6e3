// What starts a partition, and what stops it.

import { reload } from '../electric/fixture/index.js'
import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import {
  CHANNELS,
  Counter,
  channelRequests,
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
  storedChannels,
  test,
  wordOf,
} from './fixture.js'

const DONE = 'no failure'
const added = (id: number) => ({ op: 'insert', row: message(id) }) as const

for (const mode of MODES) {
  test(`${mode}: tabs share a partition's stream, which stops when unused and resumes from its cursor`, {
    tag: mode === 'on-demand' ? [] : '@long',
  }, async ({ server, open }) => {
    const [owner, other] = [await open(chat({ mode })), await open(chat({ mode }))]
    const both = await other.watch(inChannel([1, 2]))
    const one = await owner.watch(inChannel(1))
    await both.shows(messagesOf(1, 2))
    await one.shows(messagesOf(1))
    await server.change('messages', added(104), added(204), added(304))
    await both.shows([...messagesOf(1), message(104), ...messagesOf(2), message(204)])
    await one.shows([...messagesOf(1), message(104)])
    await eventually(() => polledChannels(server)).toEqual([1, 2])
    expect(await storedChannels(owner)).toEqual([1, 2])

    await both.handle.evaluate(({ stop }) => stop())
    await eventually(() => polledChannels(server)).toEqual([1])
    await server.change('messages', added(205), { op: 'delete', row: { id: 201 } })
    await server.forgetRequests()
    await owner.close()
    await reload(other, chat({ mode }))
    await (await other.watch(inChannel(2))).shows([202, 203, 204, 205].map((id) => message(id)))
    const asked = (await channelRequests(server)).filter(({ channel }) => channel === 2)
    expect(asked.filter(({ handle, subset }) => !handle || subset)).toEqual([])
  })

  test(`${mode}: a count, a search and an include each start their partitions`, {
    tag: mode === 'eager' ? [] : '@long',
  }, async ({ server, open }) => {
    // Over HTTP/1.1 only three shapes have long polls, so the list of channels is local.
    const tab = await open(chat({ mode }, { others: { channels: { ...CHANNELS, source: 'local' } } }))
    const channels = await tab.page.evaluateHandle(() => db.collections['channels' as 'items'])
    for (const id of [1, 2, 3]) {
      await channels.evaluate(async (list, row) => void (await list.insert(row as never)), {
        id,
        name: `channel ${id}`,
      })
    }
    const unread = await Counter.in(tab, { where: { channel_id: 1, unread: true } })
    const found = await tab.watch({ ...inChannel(2), search: wordOf(2), orderBy: { id: 'asc' } })
    await eventually(() => polledChannels(server)).toEqual([1, 2])
    // On demand, a count or a search has only the rows that queries have loaded.
    if (mode === 'on-demand') await load(tab, [1, 2])
    await unread.shows(2)
    await found.shows(messagesOf(2))
    expect(await storedChannels(tab)).toEqual([1, 2])

    const include = {
      latest: { orderBy: { id: 'desc' }, limit: 1 },
      unread: { count: true, where: { unread: true } },
    }
    const sidebar = await tab.watch({ include }, { collection: 'channels' })
    const entry = (id: number, last: number) => ({
      id,
      name: `channel ${id}`,
      latest: [message(id * 100 + last)],
      unread: last - 1,
    })
    await sidebar.shows([entry(1, 3), entry(2, 3), entry(3, 3)])
    await server.change('messages', added(104), added(204), added(304))
    await sidebar.shows([entry(1, 4), entry(2, 4), entry(3, 4)])
    await unread.shows(3)
    await found.shows([...messagesOf(2), message(204)])

    // A channel that leaves the list lets its partition go.
    await eventually(() => polledChannels(server)).toEqual([1, 2, 3])
    await channels.evaluate(async (list) => void (await list.delete(3)))
    await sidebar.shows([entry(1, 4), entry(2, 4)])
    await eventually(() => polledChannels(server)).toEqual([1, 2])
  })
}

test('a pin syncs a partition with no query, until it is stopped', async ({ server, open }) => {
  const [owner, tab] = [await open(chat()), await open(chat())]
  await server.fault('messages', 'hold', { times: 0 })
  const [kept, dropped] = [await pin(tab, 1), await pin(tab, 2)]
  expect(await kept.status()).toMatchObject({ state: 'loading' })
  const states = await kept.handle.evaluateHandle(({ onStatus }) => {
    const states: string[] = []
    onStatus(({ state, connection }) => states.push(`${state} ${connection}`))
    return states
  })
  await dropped.stop()
  expect(await dropped.ready()).toMatch(/^aborted: the pin was stopped/)
  await server.release()
  expect(await kept.ready()).toBe(DONE)
  expect(await storedChannels(tab)).toContain(1)
  await eventually(() => kept.status()).toMatchObject({ state: 'ready', connection: 'live', received: 3 })
  expect((await states.jsonValue()).at(-1)).toBe('ready live')
  await tab.reaches({ state: 'ready', connection: 'live' })

  await owner.close()
  await server.change('messages', added(104))
  const stored = await tab.watch()
  await eventually(() => stored.last?.rows).toContainEqual(message(104))
  await kept.stop()
  expect(await kept.status()).toMatchObject({ state: 'ready', connection: 'stopped' })
  await eventually(() => polledChannels(server)).toEqual([])

  await server.fault('messages', 'drop', { times: 0 })
  await reload(tab, chat())
  expect(await (await pin(tab, 1)).ready(), 'offline, from an earlier visit').toBe(DONE)
  const waiting = await pin(tab, 3)
  await tab.run(() => db.close())
  expect(await waiting.ready()).toMatch(/^closed: /)
})

test('a partition that is not open is synced only until it has confirmed a write', { tag: '@long' }, async ({
  server,
  open,
}) => {
  const [, tab] = [await open(chat()), await open(chat())]
  const write = await makeWrite(tab, (row) => items.insert(row as never), message(304))
  expect(await write.confirmed()).toBe('resolved')
  await awaitWriteStates(tab)
  expect(new Set((await channelRequests(server)).map(({ channel }) => channel))).toEqual(new Set([3]))
  await eventually(() => polledChannels(server)).toEqual([])
})

test('a refusal rejects a pin, and by default keeps the rows', async ({ server, open }) => {
  const tab = await open(chat())
  const list = await tab.watch(inChannel(1))
  await list.shows(messagesOf(1))
  await server.fault('messages', 'status', { status: 403, times: 0 })
  await eventually(() => list.last).toMatchObject({
    rows: messagesOf(1),
    error: expect.stringContaining('403'),
  })
  const refused = await pin(tab, 2)
  expect(await refused.ready()).toContain('403')
  expect(await storedChannels(tab)).toEqual([1])

  await server.release()
  await tab.run(() => db.retry())
  await list.shows(messagesOf(1))
  await eventually(() => refused.status()).toMatchObject({ state: 'ready', error: undefined })
})

test('a query that fixes no partition has what is stored, and says why that is not all', async ({
  server,
  open,
}) => {
  const tab = await open(chat())
  const all = await tab.watch()
  const error = expect.stringMatching(
    /^incomplete: messages is synced a partition at a time.* for channel_id,/,
  )
  await eventually(() => all.last).toMatchObject({ rows: [], complete: false, error })
  expect(await channelRequests(server)).toEqual([])

  await load(tab, 2)
  await eventually(() => all.last).toMatchObject({ rows: messagesOf(2), complete: false, error })
  const count = await Counter.in(tab, { where: { channel_id: { gt: 0 } } })
  await eventually(() => count.current()).toEqual({ count: 3, complete: false, error })
  expect(await tab.run(() => failure(() => items.query().once()))).toEqual(error)
  expect(await tab.run(() => failure(() => db.sql`select id from messages`.once()))).toMatch(
    /^incomplete: .*has partitions/,
  )
  expect(await tab.run(() => items.get(201))).toEqual(message(201))
  expect(await tab.run(() => failure(() => items.get(101)))).toEqual(error)
  await (await tab.watch(inChannel([]))).shows([])
})

test("a partition of several columns narrows the shape's own filter", async ({ server, open }) => {
  const columns = { id: 'int4', team: 'text', big: 'int8', day: 'date', owner: 'uuid', shut: 'bool' }
  const values = {
    team: `it's "ours" & é`,
    big: '9007199254740993',
    day: '2026-03-04',
    owner: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
    shut: false,
  }
  const rows = [1, 2, 3].map((id) => ({ id, ...values }))
  await server.table('items', ['id'], columns, [...rows, { ...values, id: 4, big: '9007199254740992' }])
  const params = { table: 'items', where: 'id > $2 OR id = $1', params: [1, 2] }
  const tab = await open({ columns, source: { params, partitionBy: Object.keys(values) } })
  const where = { ...values, big: BigInt(values.big), owner: values.owner.toUpperCase() }
  expect((await tab.once({ where })).map(({ id }) => id)).toEqual([1, 3])
  expect(await tab.run((where) => failure(() => items.sync(where as never).ready), where)).toBe(DONE)
  expect(await server.snapshots(), 'the query and the pin name one partition').toBe(1)
})
