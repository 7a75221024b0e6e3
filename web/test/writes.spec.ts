// A write is on disk and shown, whole and in every tab, before any server hears of it.

import { COLUMNS, eventually, expect, item, many, test } from './fixture/index.js'
import { awaitWriteStates, makeWrite, pending, showedOnly, watchAll } from './fixture/writes.js'

test('a write across collections shows whole in every tab, and is confirmed once each has it', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(2))
  await server.table('tasks', ['id'], COLUMNS)
  await server.fault('tasks', 'hold', { live: true, times: 0 })
  await server.faultUploads('hold')
  const setup = { upload: 'server', others: { tasks: {}, drafts: { source: 'local' } } } as const
  const [leader, follower] = [await open(setup), await open(setup)]
  const [list, tasks, drafts] = [
    await watchAll(leader),
    await watchAll(leader, 'tasks'),
    await watchAll(leader, 'drafts'),
  ]
  await Promise.all([list.shows(many(2)), tasks.shows([]), drafts.shows([])])
  const sums = await leader.page.evaluateHandle(() => {
    const sums: unknown[] = []
    db.sql`select (select sum(id) from items) + (select count(*) from tasks) + (select count(*) from drafts) n`.subscribe(
      ({ rows }) => sums.push(rows[0]?.n),
    )
    return sums
  })
  await eventually(() => sums.jsonValue()).toEqual([3])

  const write = await makeWrite(
    follower,
    (row) =>
      db.write(
        (tx) => {
          tx.items.insert(row)
          tx.items.update(1, { note: 'edited' })
          tx.drafts.insert(row)
          tx.tasks.insert(row)
          tx.items.delete(2)
        },
        { meta: { why: ['test'] } },
      ),
    item(7),
  )
  const after = [item(1, { note: 'edited' }), item(7)]
  await Promise.all([
    list.shows(after.map(pending)),
    tasks.shows([pending(item(7))]),
    drafts.shows([item(7)]),
  ])
  await eventually(() => server.uploads()).toMatchObject([{ id: write.id, meta: { why: ['test'] } }])
  expect((await server.uploads())[0]?.ops).toEqual([
    { collection: 'items', op: 'insert', key: { id: 7 }, values: item(7) },
    { collection: 'items', op: 'update', key: { id: 1 }, values: { note: 'edited' } },
    { collection: 'tasks', op: 'insert', key: { id: 7 }, values: item(7) },
    { collection: 'items', op: 'delete', key: { id: 2 }, values: {} },
  ])
  for (const tab of [leader, follower]) expect(await tab.database()).toMatchObject({ pendingWrites: 1 })

  await server.releaseUploads()
  expect(await write.accepted()).toBe('resolved')
  expect(await follower.database()).toMatchObject({ pendingWrites: 0 })
  await list.shows(after)
  await awaitWriteStates(leader, 'accepted')
  await server.release()
  expect(await write.confirmed()).toBe('resolved')
  expect(await follower.writes()).toEqual([])
  await showedOnly(list, many(2), after.map(pending), after)
  await showedOnly(tasks, [], [pending(item(7))], [item(7)])
  await eventually(() => sums.jsonValue()).toEqual([3, 10])
})

test('once its promise resolves, live queries have a write, and reads see it', async ({ table, open }) => {
  await table.create(many(3))
  const tabs = [await open({ upload: 'manual' }), await open({ upload: 'manual' })]
  for (const [n, tab] of tabs.entries()) {
    const seen = await tab.run(async (row) => {
      const [all, head] = [items.query(), items.query({ orderBy: { rank: 'desc' }, limit: 1 })]
      const [count, sql] = [items.count(), db.sql`select id from items order by id`]
      for (const live of [all, head, count, sql, db.writes]) live.subscribe(() => {})
      await Promise.all([all.once(), head.once(), count.once(), sql.once(), db.writes.once()])
      const look = async () => ({
        live: [all.current.rows.length, head.current.rows[0]?.rank],
        outbox: [db.writes.current.rows.length, db.status.pendingWrites],
        read: [(await items.get(row.id))?.rank, await count.once(), (await sql.once()).length],
      })
      await items.insert(row)
      const inserted = await look()
      await items.update(row.id, { rank: 0 })
      const updated = await look()
      await items.delete(row.id)
      return [inserted, updated, await look()]
    }, item(9))
    const outbox = (made: number) => [3 * n + made, 3 * n + made]
    expect(seen).toEqual([
      { live: [4, 9], outbox: outbox(1), read: [9, 4, 4] },
      { live: [4, 3], outbox: outbox(2), read: [0, 4, 4] },
      { live: [3, 3], outbox: outbox(3), read: [undefined, 3, 3] },
    ])
  }
})

test("a pending write stays on top of the server's changes to its row", async ({ table, open }) => {
  await table.create(many(3))
  const tab = await open({ upload: 'manual' })
  const list = await watchAll(tab)
  await list.shows(many(3))
  await tab.run(() =>
    Promise.all([items.update(1, { note: 'mine' }), items.update(2, { note: 'mine' }), items.delete(3)]).then(
      () => {},
    ),
  )
  await table.write(item(1, { title: 'theirs', note: 'theirs' }), 2, item(3, { title: 'theirs' }))
  await list.shows([pending(item(1, { title: 'theirs', note: 'mine' }))])
  await table.deploy(item(1, { rank: 5 }), item(2))
  await list.shows([item(1, { rank: 5, note: 'mine' }), item(2, { note: 'mine' })].map(pending))
  await tab.run(async () => {
    for (const { id } of await db.writes.once()) await db.writes.discard(id)
  })
  await list.shows(table.all())
})

test('writes made during a first sync, or offline after resync(), are shown and kept', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(2))
  await server.fault('items', 'hold', { times: 0 })
  const tab = await open({ upload: 'server' })
  const list = await watchAll(tab)
  const first = await makeWrite(tab, (row) => items.insert(row), item(3))
  await eventually(() => list.last).toMatchObject({ rows: [pending(item(3))], complete: false })
  expect(await first.accepted()).toBe('resolved')
  await server.release()
  expect(await first.confirmed()).toBe('resolved')
  await list.shows(many(3))

  await server.fault('items', 'drop', { times: 0 })
  await server.faultUploads('drop', { times: 0 })
  await tab.run(() => items.resync())
  const second = await makeWrite(
    tab,
    (row) =>
      db.write((tx) => {
        tx.items.update(3, { note: 'offline' })
        tx.items.delete(1)
        tx.items.insert(row)
      }),
    item(4),
  )
  const after = [item(3, { note: 'offline' }), item(4)]
  await eventually(() => list.last?.rows).toEqual([item(2), ...after.map(pending)])
  const from = list.seen.length
  await server.release()
  await tab.run(() => db.retry())
  expect(await second.confirmed()).toBe('resolved')
  await list.shows([item(2), ...after])
  for (const { rows } of list.seen.slice(from)) expect(rows).toMatchObject([item(2), ...after])
  for (const { rows } of list.seen.slice(1)) expect(rows.map(({ id }) => id)).toContain(3)
})

test('a local collection is shared and kept, has defaults, and uploads nothing', async ({ visit, open }) => {
  const columns = { id: 'uuid', body: 'text', stars: 'int4', note: 'text?' }
  const setup = { columns, source: 'local', defaults: { id: 'uuid', stars: 0, note: 'none' } } as const
  const [leader, follower] = [await open(setup), await open(setup)]
  const list = await leader.watch({ orderBy: { body: 'asc' } }, { marks: true })
  await list.shows([])
  await leader.reaches({ state: 'ready' })
  const keys = await follower.run(async () => {
    const write = await items.insert({ body: 'a' } as never)
    await Promise.all([write.accepted, write.confirmed])
    const keys = [write.key]
    await db.write((tx) => {
      keys.push(tx.items.upsert({ body: 'replaced', stars: 1 } as never))
      tx.items.upsert({ id: keys[1], body: 'b', stars: 2, note: null } as never)
      tx.items.update(write.key, { note: 'edited' })
      tx.items.delete(tx.items.insert({ body: 'c' } as never))
    })
    return keys
  })
  const rows = [
    { id: keys[0], body: 'a', stars: 0, note: 'edited' },
    { id: keys[1], body: 'b', stars: 2, note: null },
  ]
  await list.shows(rows)
  expect(keys.join(' ')).toMatch(/^[\da-f-]{36} [\da-f-]{36}$/)
  await Promise.all([leader.close(), follower.close()])

  const tab = await (await visit()).open({ ...setup, upload: 'manual' })
  expect(await tab.once({ orderBy: { body: 'asc' } })).toEqual(rows)
  expect(await tab.writes()).toEqual([])
  expect(await tab.run(() => failure(() => items.resync()))).toMatch(/^unsupported: items is local/)
  expect(await tab.once({ orderBy: { body: 'asc' } })).toEqual(rows)
})
