// Tabs that share a file, come and go.

import { Items } from '../fixture/items.js'
import { DevServer } from '../fixture/server.js'
import { eventually, expect, item, many, test, top } from './fixture/index.js'

test('three tabs get a first sync and live changes from one stream', async ({ server, table, open }) => {
  await table.create(many(3000))
  const tabs = [await open(), await open(), await open()]
  const lists = await Promise.all(tabs.map((tab) => tab.watch(top(20))))
  for (const list of lists) await list.shows(table.top(20))
  await server.reached('live')
  const asked = (await server.requests()).length

  await table.write(3000, item(3001), item(2990, { note: 'changed' }))
  for (const list of lists) await list.shows(table.top(20))
  await server.reached('live')
  expect((await server.requests()).slice(asked - 1)).toMatchObject([{ changes: 3 }, { status: 0 }])
  expect(await server.snapshots()).toBe(1)
  const states = await Promise.all(tabs.map((tab) => tab.database()))
  expect(states).toMatchObject([true, false, false].map((leader) => ({ leader, storage: 'opfs' })))
  for (const list of lists) table.judge(list, 20)
})

test('a call that the leader never answered is answered by the next', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(100))
  const leader = await visit()
  const workers = await leader.page.evaluateHandle(() => {
    const workers: Worker[] = []
    globalThis.Worker = new Proxy(Worker, {
      construct: (target, args) => workers[workers.push(Reflect.construct(target, args)) - 1] as Worker,
    })
    return workers
  })
  await leader.open()
  const [next, other] = [await open(), await open()]
  const list = await other.watch(top(10))
  await list.shows(table.top(10))

  // The page keeps its locks, so the call can only be in flight when the tab closes.
  await workers.evaluate((workers) => workers.map((worker) => worker.terminate()))
  const call = other.once({ where: { id: 7 } })
  await table.write(100, item(101))
  expect(await Promise.race([call, next.database()])).toMatchObject({ leader: false })
  await leader.close()

  expect(await call).toEqual([item(7)])
  await list.shows(table.top(10))
  expect([await next.database(), await other.database()]).toMatchObject([{ leader: true }, { leader: false }])
  table.judge(list, 10)
  expect(await server.snapshots()).toBe(1)
})

test('leaders that close, reload or go to another page under traffic lose nothing', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(100))
  const [closing, reloading, leaving] = [await open(), await open(), await open()]
  const departures = [
    [closing, () => closing.close()],
    [reloading, () => reloading.page.reload()],
    // It may be gone before it can answer.
    [leaving, () => void leaving.run(() => location.assign('/dev/requests')).catch(() => {})],
  ] as const
  const last = await open()
  const list = await last.watch(top(10))
  await list.shows(table.top(10))
  for (const [i, [tab, depart]] of departures.entries()) {
    await eventually(() => tab.database()).toMatchObject({ leader: true })
    await table.write(100 - i, item(200 + i))
    await Promise.all([depart(), table.write(item(300 + i))])
    await list.shows(table.top(10))
  }
  await eventually(() => last.database()).toMatchObject({ leader: true })
  expect(await last.once()).toEqual(table.all())
  table.judge(list, 10)
  expect(await server.snapshots()).toBe(1)
})

for (const event of ['reload', 'browser restart']) {
  test(`after a ${event} with the server down, the stored rows show`, async ({ profile, visit }) => {
    const shapes = await DevServer.start()
    const table = new Items(shapes)
    const setup = { source: { url: `${shapes.url}/v1/shape` } }
    let tab = await visit()
    try {
      await table.create(many(100))
      const list = await (await tab.open(setup)).watch(top(10))
      await list.shows(table.top(10))
      await table.write(100, item(101))
      await list.shows(table.top(10))
    } finally {
      await shapes.stop()
    }

    if (event === 'reload') await tab.page.reload()
    else tab = await profile.quit().then(() => visit())
    const list = await (await tab.open(setup)).watch(top(10))
    expect(await list.answered()).toEqual({ rows: table.top(10), complete: true, hasMore: true })
    await tab.reaches({ state: 'ready', connection: 'offline', error: expect.stringMatching(/^network: /) })
    expect(await tab.once()).toEqual(table.all())
  })
}

test('a busy file is waited for, and keeps its rows', async ({ server, table, open, workerPrelude }) => {
  await table.create(many(3))
  const tab = await open()
  await tab.reaches({ state: 'ready' })
  await tab.run(() => db.close())
  await server.fault('items', 'hold', { times: 0 })
  const holder = await tab.page.evaluateHandle(async (prelude) => {
    // It holds the log. A store takes the database first, so it is waiting once that is busy.
    const script = `${prelude}
      const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle('tabstep-test')
      const names = await Array.fromAsync(folder.keys())
      const take = async (end) =>
        (await folder.getFileHandle(names.find((name) => name.endsWith(end)))).createSyncAccessHandle()
      self.held = await take('-wal')
      onmessage = () => take('.sqlite').then((handle) => handle.close() ?? 'free', () => 'busy').then(postMessage)
      postMessage('held')`
    const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }))
    const worker = new Worker(url, { type: 'module' })
    const hear = () =>
      new Promise((resolve) => worker.addEventListener('message', ({ data }) => resolve(data)))
    await hear()
    return { worker, hear }
  }, workerPrelude)
  const database = () =>
    holder.evaluate(({ worker, hear }) => {
      worker.postMessage('try')
      return hear()
    })

  expect(await database()).toBe('free')
  const opening = tab.open()
  await eventually(database).toBe('busy')
  expect(await Promise.race([opening.then(() => 'opened'), database()])).toBe('busy')
  await holder.evaluate(({ worker }) => worker.terminate())
  expect(await (await opening).once()).toEqual(table.all())
})
