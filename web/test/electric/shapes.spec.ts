// What a shape's definition can say, and the forms that its changes can take.

import { expect, item, many, requests, subsets, test, top } from './fixture/index.js'

test('replica=full gives the same rows', async ({ server, table, open }) => {
  await table.create(many(3).map(({ id }) => item(id, { note: 'old' })))
  const tab = await open({ source: { params: { table: 'items', replica: 'full' } } })
  const list = await tab.watch(top(5))
  await list.shows(table.top(5))
  await table.write(1, item(2, { title: 'new' }))
  await list.shows(table.top(5))
  expect((await server.reached('live')).query).toContain('replica=full')
})

for (const mode of ['eager', 'on-demand'] as const) {
  test(`${mode}: columns, and where with params, bound what is stored`, async ({ table, open }) => {
    await table.create([...many(3), item(4, { status: "won't" }), item(5, { status: 'closed' })])
    const where = '(status = $1 OR status = $2) AND rank > $3'
    const params = { table: 'items', columns: ['id', 'rank', 'status'], where, params: ['open', "won't", 1] }
    const tab = await open({ columns: { id: 'int4', rank: 'int4' }, source: { mode, params } })
    const list = await tab.watch()
    const rows = (...ids: number[]) => ids.map((id) => ({ id, rank: id }))
    await list.shows(rows(2, 3, 4))
    await table.write(item(2, { status: 'closed' }), item(5), item(3, { title: 'unseen' }))
    await list.shows(rows(3, 4, 5))
  })

  test(`${mode}: a composite key can change, and two rows can swap theirs`, async ({ server, open }) => {
    const [key, columns] = [['team', 'n'], { n: 'int4', team: 'text', name: 'text' }]
    const row = (team: string, n: number, name: string) => ({ team, n, name })
    await server.table('members', key, columns, [row('a/b', 1, 'x'), row('a/b', 2, 'y'), row('a"', 1, 'z')])
    const tab = await open({ key, columns, source: { mode, params: { table: 'members' } } })
    const list = await tab.watch()
    await list.shows([row('a"', 1, 'z'), row('a/b', 1, 'x'), row('a/b', 2, 'y')])
    const before = list.seen.length
    const move = (team: string, n: number, to: object) => ({
      op: 'update' as const,
      key: { team, n },
      row: to,
    })
    const swap = [move('a/b', 1, { n: 9 }), move('a/b', 2, { n: 1 }), move('a/b', 9, { n: 2 })]
    await server.change('members', ...swap, move('a"', 1, { team: 'c' }))
    await list.shows([row('a/b', 1, 'y'), row('a/b', 2, 'x'), row('c', 1, 'z')])
    expect(list.seen).toHaveLength(before + 1)
    expect(await tab.run(() => items.get(['c', 1] as never))).toEqual(row('c', 1, 'z'))
  })

  test(`${mode}: a transaction that spans responses is shown whole`, async ({ server, table, open }) => {
    await table.create(many(10))
    const setup = { source: { mode } }
    const lists = [await (await open(setup)).watch(top(5)), await (await open(setup)).watch(top(5))]
    for (const list of lists) await list.shows(table.top(5))
    await server.reached('live')
    await server.forgetRequests()
    // Each row goes to the head of the list, so any part of the transaction would show.
    await table.write(...many(1000).map(({ id }) => item(id, { note: 'n'.repeat(800) })))
    for (const list of lists) {
      await list.shows(table.top(5))
      table.judge(list, 5)
    }
    expect((await requests(server)).filter(({ changes }) => changes > 0).length).toBeGreaterThan(1)
  })

  test(`${mode}: columnNames maps the app's names to Postgres's`, async ({ server, visit }) => {
    const stored = [1, 2, 3].map((n) => ({ user_id: n, sort_rank: n, html_title: `t${n}` }))
    await server.table(
      'people',
      ['user_id'],
      { user_id: 'int4', sort_rank: 'int4', html_title: 'text' },
      stored,
    )
    const tab = await visit()
    await tab.run(async (mode) => {
      const params = { table: 'people' }
      const source = tabstep.electric({ url: '/v1/shape', params, mode, columnNames: tabstep.snakeCase })
      const columns = { userID: 'int4', sortRank: 'int4', HTMLTitle: 'text' } as const
      const people = tabstep.collection({ key: 'userID', columns, source })
      const { collections } = await tabstep.open({ name: 'test', collections: { people } })
      Object.assign(globalThis, { items: collections.people })
    }, mode)
    const list = await tab.watch({
      where: { HTMLTitle: { ne: 't3' } },
      orderBy: { sortRank: 'desc' },
      limit: 1,
    })
    await list.shows([{ userID: 2, sortRank: 2, HTMLTitle: 't2' }])
    await server.change('people', { op: 'update', row: { user_id: 1, sort_rank: 9 } })
    await list.shows([{ userID: 1, sortRank: 9, HTMLTitle: 't1' }])
    const asked = { where: 'NOT ("html_title" = $1)', order_by: '"sort_rank" DESC, "user_id" ASC' }
    expect(await subsets(server)).toMatchObject(mode === 'eager' ? [] : [asked])
  })
}
