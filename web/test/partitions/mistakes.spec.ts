// Each wrong use of partitions gets an error that names its cause.

import type { Tab } from '../fixture/tab.js'
import {
  chat,
  eventually,
  expect,
  inChannel,
  load,
  MESSAGE_COLUMNS,
  message,
  messagesOf,
  pin,
  range,
  seed,
  storedChannels,
  test,
} from './fixture.js'

test('wrong options are refused by name', async ({ visit }) => {
  const tab = await visit()
  const by = { partitionBy: ['channel_id'] }
  const cases: [object, RegExp][] = [
    [{ partitionBy: 'channel_id' }, /partitionBy as a list .* not "channel_id"/],
    [{ partitionBy: [] }, /partitionBy as a list of one or more/],
    [{ partitionBy: null }, /partitionBy as a list .* not null/],
    [{ partitionBy: ['id', 'id'] }, /partitionBy as a list of one or more different/],
    [{ partitionBy: ['chanel_id'] }, /^unknown-column: .*"chanel_id" \(did you mean "channel_id"/],
    [{ partitionBy: ['at'] }, /partitionBy cannot have "at", which is timestamptz/],
    [{ partitionBy: ['tags'] }, /partitionBy cannot have "tags", which is text\[\]/],
    [{ ...by, partitionParams: {} }, /partitionParams as a function/],
    [{ ...by, keepFor: -1 }, /keepFor as a number of milliseconds, not -1/],
    [{ ...by, keepFor: Number.NaN }, /keepFor as a number of milliseconds, not NaN/],
    [{ ...by, keepFor: '7d' }, /keepFor as a number of milliseconds, not "7d"/],
    [{ ...by, onForbidden: 'delete' }, /onForbidden as 'keep' or 'evict', not "delete"/],
    [{ keepFor: 5000 }, /keepFor and onForbidden need partitionBy, or the mode 'on-demand'/],
    [{ mode: 'progressive', onForbidden: 'evict' }, /keepFor and onForbidden need partitionBy/],
    [{ partitionby: ['id'] }, /"partitionby".*partitionBy/],
  ]
  const columns = { ...MESSAGE_COLUMNS, at: 'timestamptz', tags: 'text[]' } as const
  for (const [options, cause] of cases) {
    const error = await tab.run(
      ({ options, columns }) =>
        failure(() => {
          const source = tabstep.electric({ url: '/v1/shape', ...options })
          return tabstep.open({ name: 'test', collections: { messages: { key: 'id', columns, source } } })
        }),
      { options, columns },
    )
    expect.soft(error).toMatch(/^(invalid-declaration|unknown-column): /)
    expect.soft(error).toMatch(cause)
  }
  await expect(
    tab.open(chat({}, { others: { items: {} }, atomic: [['items', 'messages']] })),
  ).rejects.toThrow(/messages cannot be in an atomic group, since it has partitions/)
})

test('wrong values and wrong calls are refused by name', async ({ server, open }) => {
  await server.table('tasks', ['id'], { id: 'int4' })
  const tab = await open(
    chat({}, { others: { tasks: { columns: { id: 'int4' } }, drafts: { source: 'local' } } }),
  )
  type Call = [method: 'sync' | 'query' | 'evict', argument: unknown, error: RegExp, collection?: string]
  const cases: Call[] = [
    ['sync', { channel_id: '7' }, /^invalid-value: .*channel_id.*"7"/],
    ['sync', { channel_id: 1.5 }, /^invalid-value: .*channel_id.*1\.5/],
    ['sync', { channel_id: 2 ** 31 }, /^invalid-value: .*channel_id.*2147483648/],
    ['sync', { channel_id: null }, /^invalid-value: .*its channel_id is null/],
    ['sync', {}, /^invalid-value: .*its channel_id is undefined/],
    ['sync', 7, /^invalid-value: sync\(\) takes a partition of messages as { channel_id }, not 7/],
    ['sync', { channel_id: 7, id: 1 }, /^invalid-value: .*has no "id"/],
    ['sync', { id: 1 }, /^unsupported: tasks has no partitions/, 'tasks'],
    ['query', { where: { channel_id: '7' } }, /^invalid-\w+: .*channel_id.*"7"/],
    ['evict', { where: { channel_id: '7' } }, /^invalid-\w+: .*channel_id.*"7"/],
    ['evict', { where: { unread: true } }, /^invalid-query: .*only by the columns of partitionBy.*"unread"/],
    ['evict', { channel_id: 7 }, /^invalid-query: evict\(\) of messages .*"channel_id"/],
    ['evict', {}, /^unsupported: tasks keeps all of its rows/, 'tasks'],
    ['evict', {}, /^unsupported: drafts keeps all of its rows/, 'drafts'],
  ]
  for (const [method, argument, cause, collection = 'messages'] of cases) {
    const error = await tab.run(
      ({ method, argument, collection }) =>
        failure(() => db.collections[collection as 'items'][method](argument as never)),
      { method, argument, collection },
    )
    expect.soft(error).toMatch(cause)
  }
})

/** Each channel from 2 to 5 has a mistake of its own. */
function openWithWrongParams(tab: Tab): Promise<void> {
  return tab.run(async (columns) => {
    const source = tabstep.electric({
      url: '/v1/shape',
      params: { table: 'messages' },
      partitionBy: ['channel_id'],
      partitionParams({ channel_id }) {
        if (channel_id === 2) throw new Error('no such workspace')
        if (channel_id === 3) return {}
        if (channel_id === 4) return Promise.resolve({}) as never
        if (channel_id === 5) return { offset: '0_0' }
        return { where: 'channel_id = $1', params: [channel_id] }
      },
    })
    const db = await tabstep.open({ name: 'test', collections: { messages: { key: 'id', columns, source } } })
    Object.assign(globalThis, { db, items: db.collections.messages })
  }, MESSAGE_COLUMNS)
}

test('a partitionParams that fails, or does not narrow, stops only its own partition', async ({ visit }) => {
  const [owner, tab] = [await visit(), await visit()]
  for (const each of [owner, tab]) await openWithWrongParams(each)
  const causes = {
    2: /partitionParams of messages.*no such workspace/,
    3: /^schema-mismatch: .*{"channel_id":3}.* a row whose channel_id is 1.*check partitionParams/,
    4: /partitionParams to return an object of parameters, not .*Promise/i,
    5: /sets the parameter "offset" itself/,
  }
  for (const [channel, cause] of Object.entries(causes)) {
    const list = await tab.watch(inChannel(Number(channel)))
    await eventually(() => list.last).toMatchObject({ rows: [], error: expect.stringMatching(cause) })
  }
  expect(await storedChannels(tab)).toEqual([])
  await (await tab.watch(inChannel(1))).shows(messagesOf(1))
})

test('a query that names over 256 partitions is refused', async ({ server, open }) => {
  const tooMany = await (await open(chat())).watch(inChannel(range(1, 257)))
  await eventually(() => tooMany.last?.error).toMatch(
    /^too-large: a query of messages names over 256 partitions/,
  )
  expect(await server.requests()).toEqual([])
})

test('256 partitions are synced at once, and one more waits for room', { tag: '@long' }, async ({
  server,
  open,
}) => {
  const firstOf = (channel: number) => message(channel * 100 + 1)
  await seed(server, range(1, 257).map(firstOf))
  const [owner, other] = [await open(chat()), await open(chat())]
  const most = await owner.watch(inChannel(range(1, 255)))
  const last = await pin(owner, 256)
  expect(await last.ready()).toBe('no failure')
  expect(await load(owner, range(1, 255))).toEqual(range(1, 255).map(firstOf))
  const extra = await other.watch(inChannel(257))
  await eventually(() => extra.last?.error).toMatch(
    /^too-large: .*{"channel_id":257}.* 256 others.*stop some pins/,
  )

  await last.stop()
  await extra.shows([firstOf(257)])
  await most.shows(range(1, 255).map(firstOf))
})
