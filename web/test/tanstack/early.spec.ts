// With `provisional`, TanStack DB's queries show previews and remembered results.

import { subsets } from '../electric/fixture/requests.js'
import { openHeldBack, untilSaved } from '../fixture/remembered.js'
import { openWithoutStore } from '../fixture/workers.js'
import { expect, item, loaded, many, shows, showTop, test, titles } from './fixture.js'

const ON_DEMAND = { source: { mode: 'on-demand' }, created: true, upload: 'manual' } as const
const PROVISIONAL = { provisional: true }

for (const indexed of [false, true]) {
  test(`rows show before the store, and then follow it, ${indexed ? 'with' : 'without'} an index`, async ({
    server,
    table,
    visit,
  }) => {
    await table.create(many(500))
    const first = await visit()
    const releaseStore = await openWithoutStore(first, ON_DEMAND)
    await showTop(first, 2, indexed, PROVISIONAL)
    await shows(first, titles(500, 499))
    await table.write(item(501))
    releaseStore()
    await shows(first, titles(501, 500))
    await untilSaved(first, 'item 501')
    await first.close()

    await table.write(501, item(7, { rank: 900 }))
    const second = await visit()
    const releaseModules = await openHeldBack(second, ON_DEMAND)
    await showTop(second, 2, indexed, PROVISIONAL)
    await shows(second, titles(501, 500))
    releaseModules()
    await shows(second, titles(7, 500))
    await loaded(second).toBeLessThan(10)
    expect(await second.run(() => shown.seen)).toEqual([titles(501, 500), titles(7, 500)])
    expect((await subsets(server)).filter(({ limit }) => !limit)).toEqual([])
  })
}

test('a previewed row takes a mutation', async ({ table, visit }) => {
  await table.create(many(50))
  const tab = await visit()
  const releaseStore = await openWithoutStore(tab, ON_DEMAND)
  await showTop(tab, 2, false, PROVISIONAL)
  const mutating = await tab.page.evaluateHandle(() => [
    T.writeOf(rows.update(50, (draft) => Object.assign(draft, { title: 'new' }))),
  ])
  releaseStore()
  await mutating.evaluate((all) => Promise.all(all).then(() => {}))
  expect(await tab.run(() => shown.seen)).toEqual([titles(50, 49), 'new,item 49'])
})

test("without the option, a query is ready only with the store's rows", async ({ table, visit }) => {
  await table.create(many(2))
  const tab = await visit()
  const releaseStore = await openWithoutStore(tab)
  const ready = showTop(tab, 2)
  const own = await tab.watch()
  await own.answered()
  expect(await tab.run(() => [shown.query.status, rows.size])).toEqual(['loading', 0])
  expect(await tab.run(() => failure(() => page.wrap('items', {}, { syncMode: 'eager' })))).toContain(
    'spread its result',
  )
  releaseStore()
  await ready
})
