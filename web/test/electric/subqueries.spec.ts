// Shapes with a subquery, as for `owner = $1 OR team IN (SELECT …)`. A revoked row gets no delete.

import { eventually, expect, item, test } from './fixture/index.js'
import { change } from './fixture/shapes.js'

const tagged = (team: string, owned: boolean, member: boolean) => ({
  tags: ['1/', `/${team}`],
  active_conditions: [owned, member],
})
const inTeam = (id: number, team: string, owned = false) =>
  change('insert', item(id), tagged(team, owned, true))
const move = (way: 'in' | 'out', value: string, pos = 1) => ({
  headers: { event: `move-${way}`, patterns: [{ pos, value }], txids: [900] },
})
const rows = (...ids: number[]) => ids.map((id) => item(id))

test('a move-out takes the rows that nothing else keeps, and a move-in counts again', async ({
  shapes,
  open,
}) => {
  shapes.append(inTeam(1, 'red'), inTeam(2, 'red', true), inTeam(3, 'blue'), inTeam(4, 'red'))
  const setup = { source: { url: shapes.url } }
  await open(setup)
  const follower = await open(setup)
  const list = await follower.watch()
  await list.shows(rows(1, 2, 3, 4))
  const before = list.seen.length
  shapes.append(move('out', 'red'))
  await list.shows(rows(2, 3))
  await follower.run(() => items.awaitTxId(900))

  shapes.append(
    move('in', 'red'),
    change('insert', item(1), { ...tagged('red', false, true), is_move_in: true }),
  )
  await list.shows(rows(1, 2, 3))
  expect(list.seen).toHaveLength(before + 2)
  shapes.append(move('out', 'red'), move('out', 'blue'))
  await list.shows(rows(2))
})

test('a move-in keeps a row that is not sent again', async ({ shapes, open }) => {
  // Here both conditions are subqueries.
  const both = (id: number, team: string) =>
    change('insert', item(id), { tags: ['lead/', `/${team}`], active_conditions: [true, false] })
  shapes.append(both(1, 'red'), both(2, 'blue'))
  const list = await (await open({ source: { url: shapes.url } })).watch()
  await list.shows(rows(1, 2))
  shapes.append(move('in', 'red'), move('out', 'lead', 0))
  await list.shows(rows(1))
})

test("an update changes a row's tags", async ({ shapes, open }) => {
  shapes.append(inTeam(1, 'red'), inTeam(2, 'red'))
  const list = await (await open({ source: { url: shapes.url } })).watch()
  await list.shows(rows(1, 2))
  const retagged = { ...tagged('blue', false, true), removed_tags: ['/red'] }
  shapes.append(change('update', { id: 1, note: 'moved' }, retagged), move('out', 'red'))
  await list.shows([item(1, { note: 'moved' })])
  shapes.append(move('out', 'blue'))
  await list.shows([])
})

test('without conditions, a row goes with its last tag', async ({ shapes, open }) => {
  shapes.append(
    change('insert', item(1), { tags: ['red', 'blue'] }),
    change('insert', item(2), { tags: ['red'] }),
  )
  const list = await (await open({ source: { url: shapes.url } })).watch()
  await list.shows(rows(1, 2))
  shapes.append(move('out', 'red', 0))
  await list.shows(rows(1))
  shapes.append(move('out', 'blue', 0))
  await list.shows([])
})

test('a row that was revoked while the app was closed goes, with no new snapshot', async ({
  shapes,
  open,
}) => {
  shapes.append(inTeam(1, 'red'), inTeam(2, 'red', true), inTeam(3, 'blue'))
  const setup = { source: { url: shapes.url } }
  const tab = await open(setup)
  expect(await tab.once()).toEqual(rows(1, 2, 3))
  await tab.page.reload()
  await eventually(() => shapes.polls).toBe(0)
  shapes.append(move('out', 'red'))
  await tab.open(setup)
  await (await tab.watch()).shows(rows(2, 3))
  expect(shapes.requests.filter((query) => query.get('offset') === '-1')).toHaveLength(1)
})

test("a new log's rows do not keep the tags of the old", async ({ shapes, open }) => {
  shapes.append(inTeam(1, 'red'), inTeam(2, 'red'))
  const list = await (await open({ source: { url: shapes.url } })).watch()
  await list.shows(rows(1, 2))
  shapes.replace('second', inTeam(1, 'blue'), inTeam(3, 'red'))
  await list.shows(rows(1, 3))
  shapes.append(move('out', 'red'))
  await list.shows(rows(1))
})
