import { keepBusy } from '../fixture/workers.js'
import { COLUMNS, eventually, expect, item, many, shows, showTop, test, titles } from './fixture.js'

test('a mutation shows once in two tabs, and a rejected one rolls back', async ({ open, table, server }) => {
  await table.create(many(700))
  await server.table('tasks', ['id'], COLUMNS)
  const setup = { upload: 'server' as const, others: { tasks: {} } }
  const [a, b] = [await open(setup), await open(setup)]
  for (const tab of [a, b]) await showTop(tab, 2)

  await b.run(
    async (row) => {
      const confirmed = async (transaction: Parameters<typeof T.writeOf>[0]) =>
        (await T.writeOf(transaction))?.confirmed
      await confirmed(rows.insert(row, { metadata: { by: 'me' } }))
      await confirmed(rows.update(row.id, (draft) => Object.assign(draft, { title: 'new', note: undefined })))
      // The row is copied with what TanStack DB has added to it.
      await confirmed(rows.insert({ ...(rows.get(row.id) as typeof row), id: 802, rank: 802, title: 'copy' }))
      await confirmed(rows.delete([row.id, 802]))
      // Too many changes for a notice, so the queries must read the store again.
      await confirmed(
        rows.insert(
          Array.from({ length: 1500 }, (_, i) => ({ ...row, id: 1001 + i, rank: 1001 + i, title: `${i}` })),
        ),
      )
    },
    item(801, { note: 'a note' }),
  )
  const history = [
    titles(700, 699),
    titles(801, 700),
    'new,item 700',
    'copy,new',
    titles(700, 699),
    '1499,1498',
  ]
  for (const tab of [a, b]) await eventually(() => tab.run(() => shown.seen)).toEqual(history)
  expect((await server.uploads()).slice(0, 2)).toMatchObject([
    { meta: { by: 'me' }, ops: [{ op: 'insert', key: { id: 801 } }] },
    { meta: null, ops: [{ op: 'update', values: { title: 'new', note: null } }] },
  ])

  await server.faultUploads('reject', { reason: 'not yours' })
  const fate = await b.run(async () => {
    globalThis.tasks = page.wrap('tasks', { syncMode: 'eager' })
    await tasks.preload()
    const move = T.createTransaction({ mutationFn: T.persist, metadata: { why: 'a move' } }).mutate(() => {
      tasks.insert(rows.get(2500) as never)
      rows.delete(2500)
    })
    const write = await T.writeOf(move)
    return failure(() => write?.accepted)
  })
  expect(fate).toBe('write-rejected: not yours')
  expect((await server.uploads()).at(-1)).toMatchObject({
    meta: { why: 'a move' },
    ops: [
      { collection: 'tasks', op: 'insert' },
      { collection: 'items', op: 'delete' },
    ],
  })
  for (const tab of [a, b]) await shows(tab, '1499,1498')
  await eventually(() => b.run(() => tasks.size)).toBe(0)
  expect(await a.run(() => shown.seen)).toEqual([...history, '1498,1497', '1499,1498'])

  const refusals = await b.run(async (row) => {
    const foreign = T.createCollection(
      T.localOnlyCollectionOptions<typeof row>({ id: 'other', getKey: ({ id }) => id }),
    )
    const both = (second: () => void) =>
      T.writeOf(
        T.createTransaction({ mutationFn: T.persist }).mutate(() => {
          rows.insert(row)
          second()
        }),
      )
    return [
      await failure(() => both(() => tasks.insert({ ...row, rank: 0.5 }))),
      await failure(() => both(() => foreign.insert(row))),
      await items.get(row.id),
    ]
  }, item(9000))
  expect(refusals).toEqual([
    expect.stringContaining('invalid-value: tasks.rank is declared as int4'),
    expect.stringContaining('the collection "other" is not tabstep\'s'),
    undefined,
  ])
  // TanStack DB takes a row out of a limited query only once it has asked for the next.
  await shows(b, '1499,1498')
})

test('offline, mutations reorder a query on demand and outlast a reload', async ({ open, table, server }) => {
  await table.create(many(200))
  const setup = { upload: 'server', source: { mode: 'on-demand' } } as const
  const tab = await open(setup)
  await showTop(tab, 3, true)
  await server.faultUploads('status', { status: 503, times: 0 })
  await server.fault('items', 'status', { status: 503, times: 0 })
  await tab.reaches({ connection: 'offline' })

  await tab.run(() =>
    T.writeOf(rows.update(200, (draft) => Object.assign(draft, { rank: 0 }))).then(() => {}),
  )
  await shows(tab, titles(199, 198, 197))
  await tab.page.reload()
  await tab.open(setup)
  await showTop(tab, 3, true)
  await shows(tab, titles(199, 198, 197))

  // These leave too few rows that are known to be the first, and the query still follows each write.
  for (let id = 199; id > 180; id--) {
    await tab.run((id) => T.writeOf(rows.delete(id)).then(() => {}), id)
    await shows(tab, titles(id - 1, id - 2, id - 3))
  }

  await server.change('items', { op: 'update', row: item(1, { rank: 500 }) })
  await server.release()
  await tab.run(() => db.retry())
  await shows(tab, titles(1, 180, 179))
  await eventually(() => tab.writes()).toEqual([])
  expect(await server.call('GET', 'rows?table=items')).toHaveLength(181)
})

test('over a database that is still opening, it loads, and shows an update only once the store has it', async ({
  open,
  table,
}) => {
  await table.create(many(50))
  const tab = await open({ created: true, upload: 'manual' })
  await showTop(tab, 2)
  await shows(tab, titles(50, 49))
  const releaseStore = await keepBusy(tab.page, 'store')
  const meanwhile = await tab.run(async () => {
    void items.update(50, { title: 'new' })
    await new Promise((resolve) => setTimeout(resolve))
    return shown.titles()
  })
  expect(meanwhile).toBe(titles(50, 49))
  releaseStore()
  await shows(tab, 'new,item 49')
})
