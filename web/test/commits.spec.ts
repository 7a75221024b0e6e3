// A commit that changes several collections is seen whole (M1).

import { eventually, expect, item, many, test } from './fixture/index.js'
import type { Setup, Tab } from './fixture/tab.js'

const SETUP = { upload: 'manual', others: { drafts: { source: 'local' } } } as const

/** Records, at each call of any subscriber, how many rows the two collections show between them. */
async function countBoth(tab: Tab) {
  const totals = await tab.page.evaluateHandle(() => {
    const queries = [items.query(), db.collections.drafts.query()]
    const totals: number[] = []
    const note = () => {
      if (!queries.every(({ current }) => current.complete)) return
      totals.push(queries.reduce((sum, { current }) => sum + current.rows.length, 0))
    }
    for (const watched of [...queries, db.writes]) watched.subscribe(note)
    db.sql`select count(*) from drafts`.subscribe(note)
    return totals
  })
  await eventually(() => totals.jsonValue()).not.toEqual([])
  return totals
}

test('a row that moves between two collections is always in exactly one, in every tab', async ({
  table,
  open,
}) => {
  await table.create(many(5))
  const [writer, other] = [await open(SETUP), await open(SETUP)]
  const totals = [await countBoth(writer), await countBoth(other)]
  const moved = await other.watch({}, { collection: 'drafts' })
  await writer.run(async (rows) => {
    for (const row of rows) {
      await db.write((tx) => {
        tx.items.delete(row.id)
        tx.drafts.insert(row)
      })
    }
  }, many(5))
  await moved.shows(many(5))
  for (const seen of totals) expect(new Set(await seen.jsonValue())).toEqual(new Set([5]))
})

test('a result that cannot be read fails its own query, and no other of its batch', async ({ open }) => {
  const tab = await open({ source: 'local', others: SETUP.others })
  const broken = await tab.watch()
  const sound = await tab.watch({}, { collection: 'drafts' })
  await broken.shows([])
  await sound.shows([])
  await tab.run(async (row) => {
    const table = Reflect.get(items, 'table')
    table.decodeRow = () => {
      throw new Error('unreadable')
    }
    await db.write((tx) => {
      tx.items.insert(row)
      tx.drafts.insert(row)
    })
  }, item(1))
  await sound.shows([item(1)])
  await eventually(() => broken.last?.error).toMatch(/^internal: .*unreadable/)
})

test('a tab that lists its columns in another order changes no search of another', async ({ open }) => {
  const setup: Setup = { source: 'local', search: ['title'] }
  const first = await open(setup)
  await first.run((row) => items.insert(row), item(1))
  const columns = { note: 'text?', title: 'text', status: 'text', rank: 'int4', id: 'int4' }
  const second = await open({ ...setup, columns })
  for (const tab of [first, second]) expect(await tab.once({ search: 'item' })).toEqual([item(1)])
})
