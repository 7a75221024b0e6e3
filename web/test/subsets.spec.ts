// A custom source that is on demand. The test answers each subset from a list of its own.

import type { Subset } from 'tabstep'
import { type COLUMNS, eventually, expect, item, many, test } from './fixture/index.js'
import type { Item } from './fixture/items.js'
import type { Tab } from './fixture/tab.js'

interface Asked {
  subset: Subset<typeof COLUMNS>
  signal: AbortSignal
  resolve(rows: Item[]): void
  reject(error: Error): void
}

const MANUAL = { source: 'manual' } as const
const ROWS = many(500)
const lowest = (limit: number) => ({ orderBy: { id: 'asc' }, limit })

/** Makes the tab's source on demand, and returns a way to wait for its nth subset. */
async function serve(tab: Tab) {
  await tab.started()
  const asked = await tab.page.evaluateHandle(async () => {
    const [ctx, asked] = [latest(), [] as Asked[]]
    ctx.onSubset(async (subset, signal) => {
      const rows = await new Promise<Item[]>((resolve, reject) =>
        asked.push({ subset, signal, resolve, reject }),
      )
      const tx = ctx.begin()
      for (const row of rows) tx.upsert(row)
      await tx.commit()
    })
    await ctx.begin().commit('following')
    ctx.markReady()
    return asked
  })
  const count = () => asked.evaluate((asked) => asked.length)
  const nth = async (n: number) => {
    await eventually(count).toBe(n)
    const call = await asked.evaluateHandle((asked) => asked.at(-1) as Asked)
    return {
      call,
      subset: await call.evaluate(({ subset }) => subset),
      answer: (rows: Item[]) => call.evaluate(({ resolve }, rows) => resolve(rows), rows),
    }
  }
  return { count, nth }
}

test("a follower's query is routed to the owner, paged by key, and stays covered offline", async ({
  profile,
  open,
}) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  const source = await serve(owner)
  const list = await follower.watch(lowest(10))
  const first = await source.nth(1)
  const reached = first.subset.limit ?? 0
  expect(first.subset).toEqual({ where: {}, orderBy: [{ id: 'asc' }], limit: reached })
  expect(await list.answered()).toMatchObject({ rows: [], complete: false })
  await first.answer(ROWS.slice(0, reached))
  await list.shows(many(10))
  expect(await owner.once(lowest(reached))).toEqual(many(reached))

  await list.setLimit(100)
  const second = await source.nth(2)
  expect(second.subset.where).toEqual({ id: { gt: reached } })
  await second.answer(ROWS.slice(reached, reached + (second.subset.limit ?? 0)))
  await list.shows(many(100))
  expect(list.last?.hasMore).toBe(true)
  expect(await source.count()).toBe(2)

  // After the restart the source does nothing, as if it could not connect.
  await profile.quit()
  const offline = await open(MANUAL)
  expect(await offline.once(lowest(100))).toEqual(many(100))
  expect(await (await offline.watch(lowest(400))).answered()).toMatchObject({ complete: false })
})

test('a row of a covered page is complete by its key, with no other subset', async ({ open }) => {
  const tab = await open(MANUAL)
  const source = await serve(tab)
  const list = await tab.watch(lowest(10))
  const page = await source.nth(1)
  await page.answer(ROWS.slice(0, page.subset.limit))
  await list.shows(many(10))
  const byKey = await tab.watch({ where: { id: 4 } })
  expect(await byKey.answered()).toMatchObject({ rows: [item(4)], complete: true })
})

test('a demand is cancelled with its query, outlives its owner, and shows a failure', async ({ open }) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  const source = await serve(owner)
  const dropped = await follower.watch({ where: { rank: { in: [1, 2] } } })
  const unwanted = await source.nth(1)
  expect(unwanted.subset).toEqual({ where: { rank: { in: [1, 2] } }, orderBy: [] })
  await dropped.handle.evaluate(({ stop }) => stop())
  await eventually(() => unwanted.call.evaluate(({ signal }) => signal.aborted)).toBe(true)

  // The server's order of text is unknown, so the subset has no limit.
  const list = await follower.watch({ where: { status: 'open' }, orderBy: { title: 'desc' }, limit: 1 })
  const whole = { where: { status: { eq: 'open' } }, orderBy: [] }
  expect((await source.nth(2)).subset).toEqual(whole)
  await owner.close()
  const next = await serve(follower)
  const failing = await next.nth(1)
  expect(failing.subset).toEqual(whole)
  await failing.call.evaluate(({ reject }) => reject(new Error('no route')))
  await eventually(() => list.last?.error).toMatch(/^source-failed: .*no route/)

  await (await next.nth(2)).answer(many(3))
  await list.shows([item(3)])
})
