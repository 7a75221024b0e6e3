import { add, collection, increment, isPending, merge, remove, WriteRejected } from 'tabstep'
import { expect, test } from 'vitest'
import { ids, open, shape, THREE_TASKS, tasksFrom, watch } from './fixture.js'

const withTasks = { collections: { tasks: tasksFrom() }, seed: { tasks: THREE_TASKS } }

test('a write is uploaded, applied and confirmed', async () => {
  const { db, server, settled } = await open(withTasks)
  const write = await db.collections.tasks.update(1, { title: 'dry' })
  await settled()

  const op = { collection: 'tasks', op: 'update', key: { id: 1 }, values: { title: 'dry' } }
  expect(server.uploads).toEqual([{ v: 1, id: write.id, meta: null, ops: [op] }])
  expect(server.get('tasks', 1)?.title).toBe('dry')
  const [row] = await db.collections.tasks.query({ where: { id: 1 } }).once()
  expect(row && isPending(row)).toBe(false)
})

test('offline, writes wait and changes do not arrive, until the network is back', async () => {
  const { db, server, settled } = await open(withTasks)
  const all = watch(db.collections.tasks.query())
  await server.setOffline()
  expect(db.collections.tasks.status.connection).toBe('offline')

  await db.collections.tasks.update(1, { votes: increment(1) })
  await server.update('tasks', 1, { votes: 10 })
  await settled()
  expect(all.current.rows[0]?.votes).toBe(1)
  expect([db.status.pendingWrites, server.uploads.length]).toEqual([1, 0])

  await server.setOffline(false)
  expect(all.current.rows[0]?.votes).toBe(11)
  expect([db.status.pendingWrites, server.uploads.length]).toEqual([0, 1])
})

test('rejectNext rolls back one write, and no more', async () => {
  const { db, server } = await open(withTasks)
  server.rejectNext('not yours')
  const refused = await db.collections.tasks.delete(1)
  const taken = await db.collections.tasks.delete(2)

  await expect(refused.accepted).rejects.toEqual(new WriteRejected('not yours'))
  await taken.confirmed
  expect(ids(await db.collections.tasks.query().once())).toEqual([1, 3])
  expect(server.uploads).toHaveLength(2)
})

test('the server refuses what Postgres and the handlers would, and keeps no part of such a write', async () => {
  const { db, server } = await open(withTasks)
  const { tasks } = db.collections
  await server.setOffline()
  const writes = {
    'has the key': await db.write((tx) => {
      tx.tasks.update(3, { title: 'lost' })
      tx.tasks.insert({ id: 4, title: 'mine' })
    }),
    'does not have the expected value': await tasks.update(1, { list: 5 }, { expect: { title: 'wash up' } }),
    'is gone': await tasks.delete(2, { expect: { list: 1 } }),
    'at most 16 bits': await tasks.update(1, { votes: increment(1) }),
    NUL: await tasks.update(3, { title: 'a\0b' }),
    'larger than': await tasks.update(3, { title: 'x'.repeat(1 << 20) }),
    'no action "archive"': await db.write(() => {}, { action: 'archive' }),
  }
  await server.insert('tasks', { id: 4, title: 'theirs' })
  await server.update('tasks', 1, { title: 'dry', votes: 32767 })
  await server.delete('tasks', 2)
  const before = server.rows('tasks')

  await server.setOffline(false)
  for (const [reason, write] of Object.entries(writes)) await expect(write.accepted).rejects.toThrow(reason)
  expect(server.rows('tasks')).toEqual(before)
})

test("relative changes start from the server's values", async () => {
  const things = collection({
    key: 'id',
    columns: {
      id: 'int4',
      big: 'int8',
      price: 'numeric',
      none: 'int4?',
      tags: 'text[]',
      old: 'text[]',
      meta: 'jsonb?',
    },
    source: shape(),
  })
  const seed = { things: [{ id: 1, big: 0, price: '0', tags: [], old: ['x'] }] }
  const { db, server } = await open({ collections: { things }, seed })
  await server.setOffline()
  await db.collections.things.update(1, {
    big: increment(2),
    price: increment('-0.25'),
    none: increment(1),
    tags: add('b', 'a', 'b'),
    old: remove('x'),
    meta: merge({ color: 'red' }),
  })
  const theirs = {
    big: 9007199254740993n,
    price: '0.1',
    tags: ['a'],
    old: ['x', 'y', 'x'],
    meta: { size: 1 },
  }
  await server.update('things', 1, theirs)
  await server.setOffline(false)

  const expected = {
    id: 1,
    big: 9007199254740995n,
    price: '-0.15',
    none: null,
    tags: ['a', 'b'],
    old: ['y'],
    meta: { size: 1, color: 'red' },
  }
  expect(server.rows('things')).toEqual([expected])
  expect(await db.collections.things.query().once()).toEqual([expected])
})

test('an upsert inserts or overwrites, and a met expectation passes', async () => {
  const { db, server, settled } = await open(withTasks)
  await db.collections.tasks.upsert({ id: 1, title: 'again' })
  await db.collections.tasks.upsert({ id: 4, title: 'new' })
  await db.collections.tasks.update(2, { title: 'oats' }, { expect: { title: 'buy milk' } })
  await settled()
  expect(server.rows('tasks').map(({ title }) => title)).toEqual(['again', 'oats', 'buy stamps', 'new'])
})

const lists = collection({
  key: 'id',
  columns: { id: 'int4', name: 'text', owner: 'text' },
  serverSet: ['id', 'owner'],
  defaults: { owner: 'nobody yet' },
  relations: { tasks: { many: 'tasks', on: { id: 'list' } } },
  source: shape(),
})

test('the server sets keys and columns, and rows that refer to a temporary key get the real one', async () => {
  const { db, server } = await open({
    collections: { lists, tasks: tasksFrom() },
    seed: { lists: [{ id: 30, name: 'home' }] },
    serverDefaults: { lists: { owner: () => 'sample user' } },
  })
  await server.setOffline()
  const alone = await db.collections.lists.insert({ name: 'town' })
  await db.collections.tasks.insert({ id: 1, title: 'later', list: alone.key })
  await db.write((tx) => {
    const list = tx.lists.insert({ name: 'work' }) as number
    tx.tasks.insert({ id: 2, title: 'together', list })
  })
  await server.setOffline(false)

  expect(await alone.accepted).toEqual({ key: 31 })
  expect(server.rows('tasks').map(({ list }) => list)).toEqual([31, 32])
  expect(await db.collections.lists.get(32)).toEqual({ id: 32, name: 'work', owner: 'sample user' })
  expect((await server.insert('lists', { name: 'next' })).id).toBe(33)
})

test('an action runs in the place of its prediction, and can refuse', async () => {
  const { db, server } = await open({
    ...withTasks,
    actions: {
      promote(tx, { args }) {
        const { id } = args as { id: number }
        tx.update('tasks', id, { votes: 100 })
        if (id === 2) throw new WriteRejected('not that one')
      },
    },
  })
  const promote = (id: number) =>
    db.write((tx) => tx.tasks.update(id, { title: 'a guess' }), { action: 'promote', args: { id } })
  await (await promote(1)).confirmed
  await expect((await promote(2)).accepted).rejects.toThrow('not that one')

  const expected = [
    { title: 'wash up', votes: 100 },
    { title: 'buy milk', votes: 0 },
  ]
  expect(server.rows('tasks').slice(0, 2)).toMatchObject(expected)
  expect(await db.collections.tasks.query({ limit: 2 }).once()).toMatchObject(expected)
})

test("a test's own upload can lose an answer, and the repeat is applied once", async () => {
  let answers = 0
  const { db, server, settled } = await open({
    ...withTasks,
    async upload(write, { server }) {
      const result = await server.receive(write)
      answers++
      if (answers === 1) throw new Error('the answer was lost')
      return result
    },
  })
  const write = await db.collections.tasks.update(1, { votes: increment(1) })
  await settled()
  db.retry()
  await write.confirmed
  expect(server.uploads.map(({ id }) => id)).toEqual([write.id, write.id])
  expect(server.get('tasks', 1)?.votes).toBe(1)
})

test('a local collection is seeded, and never uploaded', async () => {
  const drafts = collection({ key: 'id', columns: { id: 'int4', text: 'text' } })
  const { db, server, settled } = await open({
    collections: { drafts, tasks: tasksFrom() },
    seed: { drafts: [{ id: 1, text: 'a' }] },
  })
  await db.collections.drafts.insert({ id: 2, text: 'b' })
  await settled()
  expect(ids(await db.collections.drafts.query().once())).toEqual([1, 2])
  expect(server.uploads).toEqual([])
  await expect(server.insert('drafts', { id: 3, text: 'c' })).rejects.toThrow('has no table "drafts"')
})
