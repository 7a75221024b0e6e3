import { collection, enumOf, type Where } from 'tabstep'
import { describe, expect, test, vi } from 'vitest'
import { ids, open, shape, THREE_TASKS, tasksFrom, watch } from './fixture.js'

describe.each(['eager', 'on-demand', 'progressive'] as const)('in the mode %s', (mode) => {
  const options = { collections: { tasks: tasksFrom({ mode }) }, seed: { tasks: THREE_TASKS } }

  test('each change of the server shows by the time that it resolves', async () => {
    const { db, server } = await open(options)
    const page = watch(db.collections.tasks.query({ where: { list: 1 }, orderBy: { id: 'desc' }, limit: 2 }))
    expect(ids(await page.once())).toEqual([2, 1])

    await server.insert('tasks', { id: 4, title: 'sweep' })
    expect(ids(page.current.rows)).toEqual([4, 2])
    await server.update('tasks', 4, { title: 'mop' })
    expect(page.current.rows[0]).toEqual({ id: 4, title: 'mop', list: 1, votes: 0 })
    await server.delete('tasks', 2)
    expect(ids(page.current.rows)).toEqual([4, 1])
  })

  test('only an on-demand collection is empty until it is asked for', async () => {
    const { db, settled } = await open(options)
    const stored = watch(db.sql<{ n: number }>`select count(*) as n from tasks`)
    await settled()
    expect(stored.current.rows).toEqual([{ n: mode === 'on-demand' ? 0 : 3 }])
  })
})

test('counts, searches and SQL are current after every change, with no waiting', async () => {
  const { db, server } = await open({ collections: { tasks: tasksFrom() } })
  const count = watch(db.collections.tasks.count())
  const found = watch(db.collections.tasks.query({ search: 'milk' }))
  const costly = watch(db.sql<{ n: number }>`
    with recursive steps(i) as (select 1 union all select i + 1 from steps where i < 2000)
    select count(*) / 2000 as n from tasks, steps`)
  for (let id = 1; id <= 8; id++) {
    await server.insert('tasks', { id, title: 'buy milk' })
    expect([count.current.count, found.current.rows.length, costly.current.rows[0]?.n]).toEqual([id, id, id])
  }
})

test('a partition is synced while it is used, with its own parameters', async () => {
  const tasks = tasksFrom({
    partitionBy: ['list'],
    partitionParams: ({ list }) => ({ where: 'list = $1 and votes >= 0', params: [list ?? 0] }),
  })
  const { db, server } = await open({ collections: { tasks }, seed: { tasks: THREE_TASKS } })
  const stored = watch(db.sql<{ id: number }>`select id from tasks order by id`)
  expect(ids(await watch(db.collections.tasks.query({ where: { list: 1 } })).once())).toEqual([1, 2])

  await server.insert('tasks', { id: 4, title: 'unseen', list: 2 })
  expect(ids(stored.current.rows)).toEqual([1, 2])
  await server.update('tasks', 3, { list: 1 })
  await server.update('tasks', 1, { votes: -1 })
  expect(ids(stored.current.rows)).toEqual([2, 3])
})

test('a forbidden partition is evicted, and others carry on', async () => {
  const tasks = tasksFrom({ partitionBy: ['list'], onForbidden: 'evict' })
  const { db, server, settled } = await open({ collections: { tasks }, seed: { tasks: THREE_TASKS } })
  const first = watch(db.collections.tasks.query({ where: { list: 1 } }))
  const second = watch(db.collections.tasks.query({ where: { list: 2 } }))
  await settled()

  await server.setForbidden('tasks', true, { list: 1 })
  expect(first.current).toMatchObject({ rows: [], error: { code: 'unauthorized' } })
  expect(ids(second.current.rows)).toEqual([3])

  await server.setForbidden('tasks', false, { list: 1 })
  db.retry()
  await settled()
  expect(ids(first.current.rows)).toEqual([1, 2])
})

const lists = collection({
  key: 'id',
  columns: { id: 'int4', name: 'text' },
  relations: { tasks: { many: 'tasks', on: { id: 'list' }, cascade: true } },
  source: shape(),
})

test('an atomic group shows a transaction whole', async () => {
  const { db, server } = await open({
    collections: { lists, tasks: tasksFrom() },
    atomic: [['lists', 'tasks']],
  })
  const seen: number[][] = []
  const nested = db.collections.lists.query({ include: { tasks: true } })
  nested.subscribe(({ rows }) => seen.push(...rows.map((list) => ids(list.tasks))))
  await nested.once()

  await server.transaction((tx) => {
    tx.insert('lists', { id: 1, name: 'home' })
    tx.insert('tasks', { id: 7, title: 'sweep', list: 1 })
  })
  await server.insert('tasks', { id: 8, title: 'mop', list: 1 })
  expect(seen).toEqual([[7], [7, 8]])
})

test('related rows are fetched on demand, and a delete cascades on the server', async () => {
  const { db, server } = await open({
    collections: { lists, tasks: tasksFrom({ mode: 'on-demand' }) },
    seed: { lists: [{ id: 1, name: 'home' }], tasks: THREE_TASKS },
  })
  const [home] = await db.collections.lists.query({ include: { tasks: { orderBy: { id: 'desc' } } } }).once()
  expect(ids(home?.tasks ?? [])).toEqual([2, 1])

  const write = await db.collections.lists.delete(1)
  await write.confirmed
  expect(ids(server.rows('tasks'))).toEqual([3])
})

test.each([
  [`list = 2`, [3]],
  [`"list" <> $1 OR id IN (3, 9)`, [1, 2, 3]],
  [`task_title LIKE 'buy%' and not (id > 2)`, [2]],
  [`task_title ILIKE 'W_SH%' AND votes IS NOT NULL`, [1]],
  [`id NOT IN (1, NULL)`, []],
])('the server applies the where %s', async (where, expected) => {
  const tasks = tasksFrom({ params: { where, params: [2] }, columnNames: { title: 'task_title' } })
  const { db } = await open({ collections: { tasks }, seed: { tasks: THREE_TASKS } })
  expect(ids(await db.collections.tasks.query().once())).toEqual(expected)
})

test('a where that the server cannot read is refused, and visible takes its place', async () => {
  const collections = { lists, tasks: tasksFrom({ params: { where: 'list IN (SELECT id FROM lists)' } }) }
  await expect(open({ collections })).rejects.toThrow(/cannot read the where of tasks.*SELECT.*visible/)

  const { db, server } = await open({
    collections,
    seed: { lists: [{ id: 1, name: 'home' }], tasks: THREE_TASKS },
    visible: { tasks: (task, rows) => !!rows.get('lists', task.list) },
  })
  const all = watch(db.collections.tasks.query())
  expect(ids(await all.once())).toEqual([1, 2])
  await server.insert('lists', { id: 2, name: 'town' })
  expect(ids(all.current.rows)).toEqual([1, 2, 3])
})

test("neither a custom source nor a source's headers are called", async () => {
  const outside = vi.fn()
  const notes = collection({ key: 'id', columns: { id: 'int4' }, source: outside })
  const { db } = await open({
    collections: { notes, tasks: tasksFrom({ headers: outside }) },
    seed: { notes: [{ id: 5 }] },
  })
  expect(await db.collections.notes.query().once()).toEqual([{ id: 5 }])
  expect(outside).not.toHaveBeenCalled()
})

test('an enum is paged on demand in the order of its labels, and can name a partition', async () => {
  const columns = { id: 'int4', status: enumOf('todo', 'doing', 'done') } as const
  const rows = (['done', 'todo', 'doing'] as const).map((status, id) => ({ id, status }))
  const { db } = await open({
    collections: {
      paged: collection({ key: 'id', columns, source: shape({ mode: 'on-demand' }) }),
      parted: collection({ key: 'id', columns, source: shape({ partitionBy: ['status'] }) }),
    },
    seed: { paged: rows, parted: rows },
  })
  expect(ids(await db.collections.paged.query({ orderBy: { status: 'asc' }, limit: 2 }).once())).toEqual([
    1, 2,
  ])
  expect(ids(await db.collections.parted.query({ where: { status: 'doing' } }).once())).toEqual([2])
})

describe('values of every type', () => {
  const VALUES = {
    bool: [false, true],
    int4: [-10, 2, 10],
    int8: [-1n, 9007199254740992n, 9007199254740993n],
    float8: [Number.NEGATIVE_INFINITY, -0.5, 2, 1e21, Number.NaN],
    numeric: ['-2.5', '9.10', '10', '10.000000000000000000001'],
    text: ['', 'NULL', 'a"\\,{}', 'b%', '\uffff', '😀'],
    uuid: ['0b6f0000-0000-4000-8000-000000000000', 'a0000000-0000-4000-8000-000000000000'],
    bytea: [Uint8Array.of(0), Uint8Array.of(0, 255)],
    date: ['-000044-03-15', '1999-12-31', '2026-01-01', '+010000-01-01', 'infinity'],
    timestamptz: ['2026-03-04T05:06:07.000000Z', '2026-03-04T05:06:07.000001Z'],
    time: ['05:06:07', '05:06:07.5', '23:00:00'],
    timetz: ['12:00:00+02', '11:00:00+00', '09:00:00-05'],
    interval: ['PT90M', 'PT2H', 'P1D'],
    'text[]': [[], ['NULL', 'a"\\,{}'], ['b']],
  } as const

  // The eager collection is the judge: its filters and its order are the store's own.
  test.each(Object.keys(VALUES) as (keyof typeof VALUES)[])(
    'a subset of %s has the right rows',
    async (type) => {
      const columns = { id: 'int4', value: `${type}?` as 'text?' } as const
      const values = VALUES[type] as readonly string[]
      // Enough that a page is only a part of them.
      const rows = Array.from({ length: 300 }, (_, id) => ({
        id,
        value: values[id % (values.length + 1)] ?? null,
      }))
      const declare = (mode: 'eager' | 'on-demand') =>
        collection({
          key: 'id',
          columns,
          ...(type === 'text' && { collate: { value: 'C' } }),
          source: shape({ mode }),
        })
      const { db } = await open({
        collections: { whole: declare('eager'), partial: declare('on-demand') },
        seed: { whole: rows, partial: rows },
      })
      expect(await db.collections.whole.query({ limit: values.length }).once()).toEqual(
        rows.slice(0, values.length),
      )

      const second = values[1] as string
      const filters: Where<typeof columns>[] = [
        {},
        { value: second },
        { value: { gt: second } },
        { value: { lte: second } },
        { value: { notIn: [second] } },
        { OR: [{ value: null }, { value: { in: values.slice(1) } }] },
        ...(type.startsWith('text') ? [{ value: { contains: type === 'text' ? '%' : 'NULL' } }] : []),
      ]
      for (const where of filters) {
        for (const value of ['asc', 'desc'] as const) {
          const query = { where, orderBy: { value }, limit: 3 }
          await db.collections.partial.evict()
          const expected = await db.collections.whole.query(query).once()
          expect(await db.collections.partial.query(query).once()).toEqual(expected)
        }
      }
    },
  )
})
