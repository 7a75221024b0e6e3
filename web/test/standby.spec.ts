// The follower that is next in line gets a store's worker ready, without the file.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import type { Tab } from './fixture/tab.js'
import { holdRequests, workerOf } from './fixture/workers.js'

const storeWorkers = ({ page }: Tab) =>
  page.workers().filter((worker) => worker.url().includes('store.worker'))

/** Waits until a tab's store worker has started its module. */
async function untilReady(tab: Tab) {
  const worker = await workerOf(tab, 'store')
  await eventually(() => worker.evaluate(() => 'tabstepWorker' in self)).toBe(true)
  return worker
}

test('one follower gets ready, leads with that worker and no network for it, and then the next gets ready', async ({
  open,
  table,
}) => {
  await table.create(many(2))
  const [leader, second, third] = [await open(), await open(), await open()]
  const list = await third.watch(top(5))
  const ready = await untilReady(second)
  const locks = await leader.run(() => navigator.locks.query())
  expect(locks.held?.filter(({ name }) => name?.includes('/store/'))).toHaveLength(1)
  expect(locks.pending?.filter(({ name }) => name?.endsWith('/standby'))).toHaveLength(1)
  expect(storeWorkers(third)).toEqual([])

  await second.page.route('**/store*', (route) => route.abort())
  await leader.close()
  await table.write(item(3))
  await list.shows(table.top(5))
  expect(await second.database()).toMatchObject({ leader: true, error: undefined })
  expect(storeWorkers(second)).toEqual([ready])
  await untilReady(third)
  table.judge(list, 5)
})

test('a term that begins while the module is loading uses that one download', async ({
  open,
  table,
  visit,
}) => {
  await table.create(many(2))
  const leader = await open()
  const follower = await visit()
  let downloads = 0
  const releaseStore = await holdRequests(follower.page, '**/store*.wasm', () => downloads++)
  await follower.open()
  await eventually(() => downloads).toBe(1)
  await leader.close()
  await eventually(() => follower.database()).toMatchObject({ leader: true })
  releaseStore()
  expect(await follower.once()).toEqual(many(2))
  expect(downloads).toBe(1)
})

test('a follower that fails to get ready reports nothing, and leads all the same', async ({
  open,
  table,
  visit,
}) => {
  await table.create(many(2))
  const leader = await open()
  const follower = await visit()
  let downloads = 0
  await follower.page.route('**/store*.wasm', (route) =>
    ++downloads === 1 ? route.abort() : route.continue(),
  )
  await follower.open()
  await eventually(() => [downloads, storeWorkers(follower).length]).toEqual([1, 0])
  expect(await follower.database()).toMatchObject({ state: 'open', error: undefined })
  await leader.close()
  expect(await follower.once()).toEqual(many(2))
})

test('closing the database ends the worker that was ready', async ({ open }) => {
  await open({ source: 'local' })
  const follower = await open({ source: 'local' })
  await untilReady(follower)
  await follower.run(() => db.close())
  await eventually(() => follower.page.workers()).toEqual([])
})

test('a worker that has died unnoticed while it stood by is replaced at the handover', async ({ open }) => {
  const leader = await open({ source: 'local' })
  const follower = await open({ source: 'local' })
  const ready = await untilReady(follower)
  await ready.evaluate(() => void setTimeout(close))
  await eventually(() => storeWorkers(follower)).toEqual([])
  await leader.close()
  await follower.run((row) => items.insert(row).then(() => {}), item(1))
  expect(await follower.once()).toEqual([item(1)])
})
