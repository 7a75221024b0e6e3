import { expect, test } from '../fixture/index.js'
import type { Tab } from '../fixture/tab.js'
import { chat, newest } from '../related/fixture.js'
import { Panel } from './panel.js'

/** Each query, and the index that it lacks when there is none. */
const QUERIES: [options: object, index?: string[]][] = [
  [{ where: { status: 'open' }, orderBy: { rank: 'desc' }, limit: 5 }, ['status', 'rank']],
  [{ where: { title: { gte: 'm' } }, orderBy: { title: 'asc' } }, ['title']],
  [{ where: { note: null, rank: 3 } }, ['note', 'rank']],
  [{ orderBy: [{ rank: 'desc' }, { title: 'asc' }], limit: 5 }, ['rank']],
  [{ orderBy: { note: 'asc' }, limit: 5 }, ['note']],
  [{ orderBy: { rank: 'desc' }, limit: 5 }, ['rank']],
  [{ limit: 5 }],
  [{ orderBy: { id: 'desc' } }],
  [{ where: { id: { in: [1, 2] } }, orderBy: { title: 'asc' } }],
  [{ where: { title: { ilike: '%a%' } } }],
  [{ search: 'word', where: { status: 'open' } }],
]

const ADVISED = [...QUERIES.map(([, index]) => index), ['status'], ['title']]

async function showPlans(tab: Tab, indexes: string[][], tasks: string[][]): Promise<Panel> {
  const others = { tasks: { source: 'local' as const, indexes: tasks } }
  await tab.open({ source: 'local', search: ['title'], indexes, others })
  for (const [options] of QUERIES) await tab.watch(options)
  await tab.run(() => {
    items.count({ where: { status: 'open' } }).subscribe(() => {})
    db.sql`select t.rank from items i left join tasks as t on t.title = i.note where i.id > ${0}`.subscribe(
      () => {},
    )
  })
  const panel = await Panel.open(tab)
  await panel.go('Queries')
  await expect(panel.rows.locator('td:nth-child(4) > code')).toHaveText(ADVISED.map(() => /SCAN|SEARCH/))
  return panel
}

test('a query that lacks an index is told of one, and declaring that changes its plan', {
  tag: '@long',
}, async ({ visit }) => {
  const tab = await visit()
  let panel = await showPlans(tab, [], [])
  const advice = await panel.rows.evaluateAll((rows) =>
    rows.map((row) => row.querySelector('.advice code')?.textContent),
  )
  expect(advice).toEqual(ADVISED.map((index) => index && `['${index.join("', '")}']`))
  await expect(panel.rows.last()).toContainText('indexes of tasks')
  await expect(panel.rows.first().getByRole('cell')).toHaveText([
    'items',
    'where status = "open" order by rank desc limit 5',
    '0 rows',
    /^SCAN items\s+USE TEMP B-TREE FOR ORDER BY/,
  ])

  await tab.run(() => db.close())
  panel = await showPlans(
    tab,
    ADVISED.slice(0, -1).filter((index) => !!index),
    [['title']],
  )
  await expect(panel.pane.locator('.advice')).toHaveCount(0)
  for (const [i, index] of ADVISED.entries()) {
    if (!index) continue
    await expect(panel.rows.nth(i)).toContainText(`INDEX [${index.join(', ')}`)
    await expect(panel.rows.nth(i)).not.toContainText('FOR ORDER BY')
  }
})

test('a nested query has a plan for each level, with the indexes that it lacks', async ({ open }) => {
  const tab = await open({ ...chat('local'), indexes: [['channel', 'sent']] })
  const include = { author: true, reactors: true, replies: { orderBy: { sent: 'desc' }, limit: 3 } }
  await tab.watch({ ...newest(5, include), where: { channel: 'general', reactions: { none: {} } } })
  const panel = await Panel.open(tab)
  await panel.go('Queries')
  await expect(panel.rows.locator('td:nth-child(1)')).toHaveText([
    'messages',
    '└ reactions test',
    '└ users include',
    '└ reactions junction',
    '└ users include',
    '└ messages include',
  ])
  await expect(panel.rows.locator('td:nth-child(4) > code')).toHaveText([
    /^SEARCH messages USING INDEX \[channel, sent/,
    /^SEARCH reactions USING PRIMARY KEY/,
    /^SEARCH users USING/,
    /^SEARCH reactions USING PRIMARY KEY/,
    /^SEARCH users USING/,
    /^SEARCH messages USING INDEX \[reply_to\]/,
  ])
  await expect(panel.rows.first()).toContainText('where channel = "general" and not (has test 1)')
  await expect(panel.rows.last()).toContainText('where reply_to = ? order by sent desc limit 3')
  await expect(panel.pane.locator('.advice')).toHaveText([
    "It sorts every match. That is for each parent. Add ['reply_to', 'sent'] to the indexes of messages.",
  ])
})
