// Opening, status and closing.

import { COLUMNS, eventually, expect, item, many, test, top } from './fixture/index.js'
import { startStoresWith, workerOf } from './fixture/workers.js'

test('status follows the source, in the owner and in a follower', async ({ server, table, open }) => {
  await table.create(many(5))
  await server.fault('items', 'hold')
  const [owner, follower] = [await open(), await open()]
  await server.reached('held')
  const heard = await follower.page.evaluateHandle(() => {
    const heard = { connections: [] as string[], leader: [] as boolean[], afterStop: 0 }
    items.onStatus((status) => heard.connections.push(status === items.status ? status.connection : 'other'))
    db.onStatus((status) => heard.leader.push(status.leader))
    items.onStatus(() => heard.afterStop++)()
    return heard
  })
  expect(await owner.status()).toMatchObject({ state: 'loading', received: 0, owner: true })
  expect(await follower.status()).toMatchObject({ state: 'loading', received: 0, owner: false })
  expect(await owner.database()).toEqual({ state: 'open', storage: 'opfs', leader: true, pendingWrites: 0 })
  const bothReach = (status: Record<string, unknown>) =>
    Promise.all([owner.reaches(status), follower.reaches(status)])

  await server.release()
  const { offset } = await server.reached('live')
  const live = { state: 'ready', connection: 'live', error: undefined, lastSyncedAt: expect.any(Date) }
  await bothReach({ ...live, received: 5, position: offset })

  await server.fault('items', 'drop', { times: 0 })
  await bothReach({ state: 'ready', connection: 'offline', error: expect.stringMatching(/^network: /) })
  await table.write(item(6))
  await server.release()
  await follower.run(() => db.retry())
  await bothReach({ ...live, received: 6 })

  await owner.close()
  await follower.reaches({ ...live, owner: true })
  await eventually(() => heard.evaluate(({ leader }) => [...new Set(leader)])).toEqual([false, true])
  const { connections, afterStop } = await heard.jsonValue()
  expect(connections.join(' ')).toMatch(/live .*offline .*live/)
  expect(connections).not.toContain('other')
  expect(afterStop).toBe(0)
})

test('close fails what waits and every later call, with one reason (W1)', async ({ server, table, open }) => {
  await table.create(many(3))
  await server.fault('items', 'hold')
  const tab = await open()
  await server.reached('held')
  const outcomes = await tab.run(async () => {
    const query = items.query()
    const told = new Promise((_, reject) => query.subscribe(({ error }) => error && reject(error)))
    const waiting = [query.once(), items.get(1), items.resync(), told].map((wait) => failure(() => wait))
    const states: string[] = []
    db.onStatus(({ state }) => states.push(state))
    const closing = db.close()
    const later = [
      () => query.once(),
      () => query.subscribe(() => {}),
      () => query.setLimit(1),
      () => items.query(),
      () => items.get(1),
      () => items.resync(),
      () => items.onStatus(() => {}),
      () => db.onStatus(() => {}),
      () => db.retry(),
    ].map(failure)
    // A timer's task would come first if any of them had to ask a worker.
    const timer = new Promise((resolve) => setTimeout(resolve, 0, 'not at once'))
    const messages = await Promise.race([Promise.all([...waiting, ...later]), timer])
    await Promise.all([closing, db.close()])
    return { messages, states, locks: await navigator.locks.query() }
  })
  expect(outcomes).toEqual({
    messages: Array(13).fill('closed: the database was closed; call open() to use it again'),
    states: ['closed'],
    locks: { held: [], pending: [] },
  })
  expect(await tab.status()).toMatchObject({ connection: 'stopped', owner: false })
})

test('close hangs up its poll, hands its roles on and keeps the rows', async ({ server, table, open }) => {
  await table.create(many(3))
  const [first, second] = [await open(), await open()]
  const list = await second.watch(top(5))
  await list.shows(table.top(5))
  await server.reached('live')
  const poll = (await server.requests()).length - 1

  await first.run(() => db.close())
  await eventually(async () => (await server.requests())[poll]).toMatchObject({ live: true, closed: true })
  await table.write(item(4))
  await list.shows(table.top(5))
  expect(await second.database()).toMatchObject({ leader: true })

  await second.run(() => db.close())
  await eventually(() => server.waiting()).toEqual([])
  await eventually(() => [...first.page.workers(), ...second.page.workers()]).toEqual([])
  await server.fault('items', 'hold', { times: 0 })
  expect(await (await first.open()).once()).toEqual(table.all())
})

test('two opens in one page share its workers, and close apart', async ({ server, table, open }) => {
  await table.create(many(3))
  const tab = await open()
  const first = await tab.page.evaluateHandle(() => db)
  const firstList = await tab.watch(top(5))
  await firstList.shows(table.top(5))
  const list = await (await tab.open()).watch(top(5))
  await list.shows(table.top(5))
  expect(tab.page.workers()).toHaveLength(2)

  await first.evaluate((db) => db.close())
  await table.write(item(4))
  await list.shows(table.top(5))
  expect(firstList.last).toMatchObject({ rows: { length: 3 }, error: expect.stringMatching(/^closed: /) })
  expect(await tab.database()).toMatchObject({ state: 'open', leader: true })
  expect(await server.snapshots()).toBe(1)

  await test.step('another name is another database', async () => {
    await server.table('others', ['id'], COLUMNS, [item(9)])
    await tab.open({ name: 'other', source: { params: { table: 'others' } } })
    expect(await tab.once()).toEqual([item(9)])
    await table.write(item(5))
    await list.shows(table.top(5))
  })
})

test('a follower that cannot load the store at a handover stays open, and leads once it can', async ({
  table,
  open,
}) => {
  await table.create(many(3))
  const leader = await open()
  // This keeps the follower from getting a store ready, too.
  const context = leader.page.context()
  await context.route('**/store*.wasm', (route) => route.abort())
  const follower = await open()
  const list = await follower.watch(top(5))
  await list.shows(table.top(5))

  await leader.close()
  await eventually(() => follower.database()).toMatchObject({
    state: 'open',
    error: expect.stringMatching(/^asset-failed: .*store/),
  })
  await context.unrouteAll()
  await table.write(item(4))
  await list.shows(table.top(5))
  table.judge(list, 5)
})

test('a database opens again after its files were cleared while open', async ({ profile, table, open }) => {
  await table.create(many(3))
  const tab = await open()
  await tab.reaches({ state: 'ready' })
  await profile.clearFiles(tab.origin)
  await tab.run(() => db.close())
  expect(await (await tab.open()).once()).toEqual(table.all())

  await profile.clearFiles(tab.origin)
  await tab.close()
  expect(await (await open()).once()).toEqual(table.all())
})

test('a store that fails on cleared files is replaced', async ({ profile, table, open }) => {
  await table.create(many(3))
  const tab = await open()
  const list = await tab.watch(top(5))
  await list.shows(table.top(5))
  // Afterwards the store might notice by itself, and be gone before it could be told to fail.
  const store = await workerOf(tab, 'store')
  await store.evaluate('FileSystemSyncAccessHandle.prototype.flush = () => { throw new Error("gone") }; 0')
  await profile.clearFiles(tab.origin)

  await table.write(item(4))
  await list.shows(table.top(5))
  expect(await tab.database()).toMatchObject({ state: 'open', error: expect.stringMatching(/^store-lost: /) })
})

test('a busy file is waited for, and never given up for memory', async ({ server, table, open }) => {
  await table.create(many(3))
  const tab = await open()
  await tab.reaches({ state: 'ready' })
  await tab.run(() => db.close())
  await server.fault('items', 'hold', { times: 0 })
  const holder = await tab.page.evaluateHandle(async () => {
    const script = `
      const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle('tabstep-test')
      for await (const [name, file] of folder) {
        if (name.endsWith('-wal')) self.held = await file.createSyncAccessHandle()
      }
      postMessage('held')`
    const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }))
    const worker = new Worker(url, { type: 'module' })
    await new Promise((resolve) => worker.addEventListener('message', resolve))
    return worker
  })

  const warned = tab.page.waitForEvent('console', (message) => message.text().includes('waiting for another'))
  const opening = tab.open({ fallback: 'memory' })
  expect(await Promise.race([opening.then(() => 'opened'), warned.then(() => 'waiting')])).toBe('waiting')
  await holder.evaluate((worker) => worker.terminate())
  expect(await (await opening).once()).toEqual(table.all())
  expect(await tab.database()).toMatchObject({ storage: 'opfs' })
})

/** Scripts that break the store worker's file system, by what the error then says. */
const BREAKAGES = {
  InvalidStateError: `
    FileSystemFileHandle.prototype.createSyncAccessHandle = async () => {
      throw new DOMException('broken', 'InvalidStateError')
    }`,
  'no answer': `
    navigator.storage.getDirectory = () => new Promise(() => {})
    const later = setTimeout
    self.setTimeout = (action, ms, ...rest) => later(action, ms / 100, ...rest)`,
}

for (const [said, script] of Object.entries(BREAKAGES)) {
  test(`open fails if the file system only ever gives ${said}`, async ({ visit }) => {
    const tab = await visit()
    await startStoresWith(tab, script)
    await expect(tab.open({ source: 'manual' })).rejects.toThrow(new RegExp(`storage-unavailable: .*${said}`))
  })
}
