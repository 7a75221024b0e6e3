// What several tabs get from one Electric shape.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import { ISSUES, NEWEST, newestOn, seedIssues } from './fixture/issues.js'
import { Items } from './fixture/items.js'
import { DevServer } from './fixture/server.js'

test('three tabs show the newest open issues, and one request brings a change to all', async ({
  server,
  open,
}) => {
  await seedIssues(server, 1000)
  const tabs = [await open(ISSUES), await open(ISSUES), await open(ISSUES)]
  const lists = await Promise.all(tabs.map((tab) => tab.watch(NEWEST)))
  const allShow = async (rows: object[]) => {
    expect(rows).toHaveLength(50)
    for (const list of lists) await eventually(() => list.last).toMatchObject({ rows, complete: true })
    for (const list of lists) expect(list.last).toEqual(lists[0]?.last)
  }
  const before = await newestOn(server)
  await allShow(before)
  const poll = await server.reached('live')
  const asked = (await server.requests()).length

  const row = { id: before[30]?.id, title: 'Changed', updated_at: '2999-01-01T00:00:00Z' }
  await server.change('issues', { op: 'update', row })
  const after = await newestOn(server)
  expect(after[0]?.title).toBe('Changed')
  await allShow(after)
  await server.reached('live')
  expect((await server.requests()).slice(asked - 1)).toMatchObject([
    { offset: poll.offset, status: 200, changes: 1 },
    { live: true, status: 0 },
  ])
  expect(await server.snapshots()).toBe(1)
})

test('when the leader closes, the next carries on and misses nothing', async ({ server, table, open }) => {
  await table.create(many(100))
  const [leader, next, other] = [await open(), await open(), await open()]
  const lists = [await next.watch(top(10)), await other.watch(top(10))]
  for (const list of lists) await list.shows(table.top(10))
  expect([await leader.database(), await next.database()]).toMatchObject([
    { leader: true },
    { leader: false },
  ])

  await leader.close()
  await table.write(100, item(101))
  for (const list of lists) await list.shows(table.top(10))
  expect([await next.database(), await other.database()]).toMatchObject([{ leader: true }, { leader: false }])
  expect(await other.once()).toEqual(table.all())
  for (const list of lists) table.judge(list, 10)
  expect(await server.snapshots()).toBe(1)
})

test('when the leader closes in the first sync, it carries on from the last slice', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(8000))
  await server.fault('items', 'hold', { skip: 3 })
  const [leader, next] = [await open(), await open()]
  const list = await next.watch(top(10))
  const held = await server.reached('held')
  // The store answers a tab in order, so the slices are on disk once this read is answered.
  expect(await (await leader.watch()).answered()).toMatchObject({ rows: [], complete: false })
  const { received } = await leader.status()
  expect(received).toBeGreaterThan(0)
  expect(received).toBeLessThan(8000)

  await server.forgetRequests()
  await leader.close()
  await list.shows(table.top(10))
  const requests = await server.requests()
  expect(requests[0]).toMatchObject({ offset: held.offset, handle: held.handle })
  expect(requests.reduce((sum, request) => sum + request.changes, 0)).toBe(8000 - received)
  expect(await server.snapshots()).toBe(0)
  expect(await next.once()).toEqual(table.all())
  table.judge(list, 10)
})

test('after a browser restart with the server down, the rows are there and complete', async ({
  profile,
  open,
}) => {
  const shapes = await DevServer.start()
  const table = new Items(shapes)
  const setup = { source: { url: `${shapes.url}/v1/shape` } }
  try {
    await table.create(many(100))
    const list = await (await open(setup)).watch(top(10))
    await list.shows(table.top(10))
    await table.write(100, item(101))
    await list.shows(table.top(10))
    await profile.quit()
  } finally {
    await shapes.stop()
  }

  const tab = await open(setup)
  expect(await (await tab.watch(top(10))).answered()).toEqual({
    rows: table.top(10),
    complete: true,
    hasMore: true,
  })
  await tab.reaches({ state: 'ready', connection: 'offline', error: expect.stringMatching(/^network: /) })
  expect(await tab.once()).toEqual(table.all())
})

test('a must-refetch under three tabs shows the old list, then the new, and nothing between', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(5000))
  const tabs = [await open(), await open(), await open()]
  const lists = await Promise.all(tabs.map((tab) => tab.watch(top(50))))
  const [oldTop, oldRows] = [table.top(50), table.all()]
  for (const list of lists) await list.shows(oldTop)
  await server.reached('live')

  await server.fault('items', 'hold', { live: false, skip: 2 })
  await table.deploy(1, 4990, 5000, item(5001))
  expect(await server.reached('held')).not.toMatchObject({ offset: '-1' })
  expect((await server.requests()).filter((request) => request.status === 409)).toHaveLength(1)
  for (const tab of tabs) expect(await tab.once(top(50))).toEqual(oldTop)
  expect(await tabs[2]?.once()).toEqual(oldRows)

  await server.release()
  for (const list of lists) {
    await list.shows(table.top(50))
    const since = list.seen.slice(list.seen.findIndex((result) => result.complete))
    expect(since.map((result) => result.rows)).toEqual([oldTop, table.top(50)])
  }
  expect(await tabs[2]?.once()).toEqual(table.all())
})

test('a tab opened during a load of 100,000 rows is answered between slices', { tag: '@long' }, async ({
  server,
  open,
  visit,
}) => {
  await seedIssues(server, 100_000)
  const late = await visit()
  const bytesOnDisk = () =>
    late.run(async () => {
      const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle('tabstep-test')
      for await (const name of folder.keys()) {
        if (name.endsWith('.sqlite')) return (await (await folder.getFileHandle(name)).getFile()).size
      }
      return 0
    })
  const first = await open(ISSUES)
  await eventually(bytesOnDisk).toBeGreaterThan(1 << 20)

  await late.open(ISSUES)
  const list = await late.watch(NEWEST)
  expect(await list.answered()).toEqual({ rows: [], complete: false, hasMore: false })
  const [status, bytes] = [await first.status(), await bytesOnDisk()]
  expect(status).toMatchObject({ state: 'loading', connection: 'syncing' })
  expect(status.received).toBeLessThan(100_000)

  await expect.poll(() => list.last?.complete, { timeout: 100_000 }).toBe(true)
  expect(await bytesOnDisk()).toBeGreaterThan(bytes)
  expect(list.last?.rows).toMatchObject(await newestOn(server))
  expect(list.seen).toHaveLength(2)
  await late.reaches({ state: 'ready', received: 100_000, owner: false })
})

test('a page asks again for a lock that Chromium granted while the debugger had it paused', async ({
  table,
  visit,
}) => {
  await table.create(many(2))
  const unopened = await visit()
  // Such a grant is a race in Chromium. Here, every first request for a name ends as it does.
  await unopened.run(() => {
    const request = navigator.locks.request.bind(navigator.locks)
    const asked = new Set<string>()
    const notRunnable = () => Promise.reject(new Error('The provided callback is no longer runnable.'))
    const requestWhilePaused = (name: string, options: LockOptions, use: () => unknown) => {
      const isFirst = !asked.has(name)
      asked.add(name)
      return request(name, options, isFirst ? notRunnable : use)
    }
    Object.assign(navigator.locks, { request: requestWhilePaused })
  })

  const tab = await unopened.open()
  const list = await tab.watch()
  await table.write(item(3))
  await list.shows(many(3))
  expect(await tab.database()).toMatchObject({ state: 'open', leader: true, error: undefined })
})
