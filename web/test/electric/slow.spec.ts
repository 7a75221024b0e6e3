// Servers that are slow on purpose, and more shapes than there are connections. These take real time.

import { Items } from '../fixture/items.js'
import { COLUMNS, expect, item, many, requests, test } from './fixture/index.js'

test('a subset and a poll that take over 45 seconds complete @long', async ({ another, open }) => {
  test.setTimeout(240_000)
  const server = await another('--poll-timeout', '50s')
  await new Items(server).create(many(3))
  await server.fault('items', 'delay', { subset: true, ms: 50_000, times: 0 })
  const tab = await open({ source: { url: `${server.url}/v1/shape`, mode: 'on-demand' } })
  expect(await tab.once()).toEqual(many(3))

  const polls = async () => (await requests(server)).filter(({ live, status }) => live && status === 200)
  await expect.poll(polls, { timeout: 120_000 }).toHaveLength(1)
  expect((await requests(server)).filter(({ subset }) => subset)).toHaveLength(1)
  await tab.reaches({ connection: 'live', error: undefined })
})

test('a hundred idle shapes are polled ever less, but for one that another tab shows @long', async ({
  server,
  open,
}) => {
  test.setTimeout(300_000)
  const names = Array.from({ length: 100 }, (_, n) => `idle_${n}`)
  for (const name of ['items', ...names]) await server.table(name, ['id'], COLUMNS, [item(1)])
  const setup = { others: Object.fromEntries(names.map((name) => [name, {}])) }
  const owner = await open(setup)
  const ready = () => owner.run(() => Object.values(db.collections).every((c) => c.status.state === 'ready'))
  await expect.poll(ready, { timeout: 120_000 }).toBe(true)

  const pollsOf = async (table: string) =>
    (await server.call<{ live: boolean }[]>('GET', `requests?table=${table}`)).filter(({ live }) => !live)
  const held = (await server.waiting()).map(({ query }) => new URLSearchParams(query).get('table'))
  const shown = names.findLast((name) => !held.includes(name)) as string
  const list = await (await open(setup)).watch({}, { collection: shown })
  await list.shows([item(1)])

  // The polls of the shape that is shown are the clock: each comes within five seconds of the last.
  const pollsDuring = async (ticks: number) => {
    await server.forgetRequests()
    await expect
      .poll(async () => (await pollsOf(shown)).length, { timeout: 120_000 })
      .toBeGreaterThanOrEqual(ticks)
    return (await requests(server)).filter(({ live }) => !live).length / ticks
  }
  await pollsDuring(14)
  const began = performance.now()
  const polls = await pollsDuring(8)
  const seconds = (performance.now() - began) / 1000
  console.log(
    `${((polls * 8) / seconds).toFixed(1)} requests a second, ${(seconds / 8).toFixed(1)} s apart if shown`,
  )
  expect(polls, 'polls of all shapes for each of the one that is shown').toBeLessThan(20)
  await server.change(shown, { op: 'insert', row: item(2) })
  await list.shows(many(2))
})
