import { subsets } from '../electric/fixture/requests.js'
import { COLUMNS, eventually, expect, item, loaded, many, shows, showTop, test, titles } from './fixture.js'

for (const indexed of [false, true]) {
  test(`only the rows on show are loaded, ${indexed ? 'with' : 'without'} an index`, async ({
    open,
    table,
    server,
  }) => {
    await table.create(many(1000))
    const tab = await open({ source: { mode: 'on-demand' } })
    await showTop(tab, 3, indexed)
    expect(await tab.run(() => [shown.seen, rows.size])).toEqual([[titles(1000, 999, 998)], 3])
    expect(await subsets(server)).toMatchObject([
      { where: '"status" = $1', order_by: expect.stringMatching(/^"rank" DESC/), limit: 27 },
    ])

    await tab.run(async () => void (await shown.query.utils.setWindow({ offset: 3, limit: 2 })))
    expect(await tab.run(() => [shown.titles(), rows.size])).toEqual([titles(997, 996), 5])

    await server.change(
      'items',
      { op: 'delete', row: { id: 997 } },
      { op: 'update', row: { id: 5, rank: 2000 } },
    )
    await shows(tab, titles(998, 996))
    await loaded(tab).toBe(5)

    // A feed does not keep what inserts have pushed out of it.
    for (let id = 3000; id < 3300; id += 30) {
      await server.change(
        'items',
        ...many(30).map((row) => ({ op: 'insert' as const, row: item(id + row.id) })),
      )
      await shows(tab, titles(id + 27, id + 26))
      await loaded(tab).toBeLessThan(40)
    }
    await tab.run(async () => void (await shown.query.utils.setWindow({ offset: 50, limit: 2 })))
    expect(await tab.run(() => shown.titles())).toBe(titles(3250, 3249))

    await tab.run(() => shown.stop())
    await loaded(tab).toBe(0)
  })
}

test('a join loads the rows that it needs, and so does a query that replaces it', async ({
  open,
  table,
  server,
}) => {
  await table.create(many(500))
  const task = (id: number, rank: number) => item(id, { rank, title: `task ${id}` })
  await server.table(
    'tasks',
    ['id'],
    COLUMNS,
    many(500).map(({ id }) => task(id, 501 - id)),
  )
  const tab = await open({ others: { tasks: {} } })
  const state = () => tab.run(() => [shown.titles(), rows.size, tasks.size])
  await tab.run(() => {
    Object.assign(globalThis, { rows: page.wrap('items'), tasks: page.wrap('tasks') })
    globalThis.shown = page.show((q) =>
      q
        .from({ task: tasks })
        .leftJoin({ item: rows }, ({ task, item }) => T.eq(task.rank, item.id))
        .orderBy(({ task }) => task.id)
        .limit(2)
        .select(({ task, item }) => ({ title: T.concat(task.title, ' of ', item.title) })),
    )
    return shown.query.preload()
  })
  expect(await state()).toEqual(['task 1 of item 500,task 2 of item 499', 2, 2])

  await server.change('tasks', { op: 'update', row: task(2, 7) })
  await server.change('items', { op: 'update', row: item(500, { title: 'another' }) })
  await eventually(state).toEqual(['task 1 of another,task 2 of item 7', 2, 2])

  // The old query's rows leave while the new one waits for its first page. tabstep cannot filter by a length.
  const most = await tab.run(async () => {
    const old = shown
    globalThis.shown = page.show((q) =>
      q
        .from({ task: tasks })
        .where(({ task }) => T.not(T.eq(T.length(task.title), 7)))
        .orderBy(({ task }) => task.id)
        .limit(11),
    )
    await old.stop()
    await shown.query.preload()
    return tasks.size
  })
  expect(most).toBe(11)
  await eventually(state).toEqual([
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 100, 101].map((id) => `task ${id}`).join(),
    0,
    11,
  ])
})

test('keys, eager collections, failures and logout', async ({ open, server }) => {
  const columns = { team: 'text', id: 'int8', title: 'text' }
  await server.table('items', ['team', 'id'], columns, [
    { team: 'a","b', id: '9007199254740993', title: 'one' },
  ])
  const tab = await open({
    key: ['team', 'id'],
    columns,
    upload: 'server',
    others: { tasks: { source: { params: { table: 'absent' } } } },
  })
  const keys = await tab.run(async () => {
    globalThis.rows = page.wrap('items', { syncMode: 'eager' })
    await rows.preload()
    const [key] = rows.keys()
    const change = rows.update(key as number, (draft) => Object.assign(draft, { title: 'two' }))
    await (await T.writeOf(change))?.confirmed
    return [...rows.keys()]
  })
  expect(keys).toEqual([JSON.stringify(['a","b', '9007199254740993'])])
  expect(await server.call('GET', 'rows?table=items')).toMatchObject([{ title: 'two' }])

  const failures = await tab.run(async () => [
    await failure(() => T.tabstepCollectionOptions(db, 'itmes' as never)),
    await failure(() => T.tabstepCollectionOptions(Promise.resolve(db) as never, 'items')),
    await failure(() => rows.insert({ title: 'no key' } as never)),
    await failure(() => T.queryOnce((q) => q.from({ task: page.wrap('tasks') }))),
  ])
  expect(failures).toEqual([
    'invalid-declaration: the database has no collection "itmes"; it has items, tasks',
    expect.stringContaining('takes the database that `createDatabase()` or `await open()` gives'),
    expect.stringContaining('invalid-value: a row needs its key column "team"'),
    expect.stringContaining('shape-refused: '),
  ])

  await tab.run(() => tabstep.wipe({ name: 'test' }))
  await loaded(tab).toBe(0)
})

test('on demand, the earliest rows by a timestamp are loaded, and no others', async ({ open, server }) => {
  const columns = { id: 'int4', title: 'text', at: 'timestamptz' }
  const row = (id: number) => ({ id, title: `item ${id}`, at: new Date(2e12 - id * 1000).toISOString() })
  await server.table(
    'items',
    ['id'],
    columns,
    many(300).map(({ id }) => row(id)),
  )
  const tab = await open({ columns, source: { mode: 'on-demand' } })
  await tab.run(() => {
    globalThis.rows = page.wrap('items')
    globalThis.shown = page.show((q) =>
      q
        .from({ item: rows })
        .orderBy(({ item }) => Reflect.get(item, 'at'), 'asc')
        .limit(3),
    )
    return shown.query.preload()
  })
  await shows(tab, titles(300, 299, 298))
  expect((await tab.status()).received).toBeLessThan(50)
})
