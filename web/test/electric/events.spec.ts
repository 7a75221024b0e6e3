// Server-sent events, and the fall-back to long polls.

import { Items } from '../fixture/items.js'
import type { DevServer } from '../fixture/server.js'
import { eventually, expect, item, many, requests, test, top } from './fixture/index.js'

const SSE = { source: { liveSse: true } }
const at = (server: DevServer) => ({ source: { liveSse: true, url: `${server.url}/v1/shape` } })
const streams = async (server: DevServer) => (await requests(server)).filter(({ sse }) => sse)
const streaming = (server: DevServer) =>
  eventually(async () => (await streams(server)).at(-1)).toMatchObject({ streaming: true })
const polling = (server: DevServer) =>
  eventually(() => server.waiting()).toMatchObject([{ live: true, sse: false }])

test('changes come over one stream, and a broken one is resumed', async ({ server, table, open }) => {
  await table.create(many(5))
  const tab = await open(SSE)
  const list = await tab.watch(top(10))
  await streaming(server)
  for (const id of [1, 2, 3]) {
    await table.write(id, item(10 + id, { title: 'two\nlines é😀' }))
    await list.shows(table.top(10))
  }
  expect((await requests(server)).filter(({ live }) => live)).toMatchObject([{ sse: true, streaming: true }])

  await server.fault('items', 'drop', { times: 0 })
  await tab.reaches({ connection: 'offline' })
  await table.write(4, item(20))
  await server.release()
  await tab.run(() => db.retry())
  await list.shows(table.top(10))
  await streaming(server)
  expect(await server.snapshots()).toBe(1)

  await table.deploy(5, item(21))
  await list.shows(table.top(10))
  await streaming(server)
  table.judge(list, 10)
})

test('when the server closes a stream, the next starts where it ended', async ({ another, open }) => {
  const server = await another('--sse-duration', '1500ms')
  const table = new Items(server)
  await table.create(many(5))
  const list = await (await open(at(server))).watch(top(10))
  await streaming(server)
  await table.write(1, item(6))
  await list.shows(table.top(10))
  const before = (await streams(server)).length
  await eventually(async () => (await streams(server)).length).toBeGreaterThan(before)
  await table.write(2)
  await list.shows(table.top(10))
  // Three changes in all: none was sent twice.
  const live = async () => (await requests(server)).filter(({ live }) => live)
  await eventually(async () => (await live()).reduce((sum, { changes }) => sum + changes, 0)).toBe(3)
  expect((await live()).every(({ sse }) => sse)).toBe(true)
  table.judge(list, 10)
})

test('streams that keep ending at once give way to long polls', async ({ another, open }) => {
  const server = await another('--sse-duration', '5ms')
  const table = new Items(server)
  await table.create(many(5))
  const list = await (await open(at(server))).watch(top(10))
  await polling(server)
  await table.write(item(6))
  await list.shows(table.top(10))
  await polling(server)
})

const REFUSALS: [name: string, kind: string, fields: object][] = [
  ['400', 'status', { status: 400 }],
  ['406', 'status', { status: 406 }],
  ['501', 'status', { status: 501 }],
  ['a closed connection', 'drop', {}],
]

for (const [name, kind, fields] of REFUSALS) {
  test(`streams refused with ${name} give way to long polls`, async ({ server, table, open }) => {
    await table.create(many(5))
    await server.fault('items', kind, { sse: true, times: 0, ...fields })
    const tab = await open(SSE)
    const list = await tab.watch(top(10))
    await polling(server)
    expect(await streams(server)).not.toEqual([])
    await table.write(item(6))
    await list.shows(table.top(10))
    await tab.reaches({ connection: 'live', error: undefined })
  })
}
