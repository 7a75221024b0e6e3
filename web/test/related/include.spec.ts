// Nested queries on collections that are whole.

import type { Watch } from '../fixture/watch.js'
import {
  AUTHOR_AND_REACTIONS,
  type Chat,
  chat,
  commit,
  eventually,
  expect,
  message,
  newest,
  range,
  reaction,
  reactionsOf,
  shown,
  TABLES,
  test,
  user,
} from './fixture.js'

const ids = (rows: readonly Record<string, unknown>[]) => rows.map(({ id }) => id)

/** Returns a function that lists the paths of the result's parts that are new since its last call. */
async function newParts(watch: Watch): Promise<() => Promise<string[]>> {
  const known = await watch.handle.evaluateHandle(() => new WeakSet<object>())
  const list = () =>
    watch.handle.evaluate(({ query }, known) => {
      const paths: string[] = []
      const visit = (part: unknown, path: string) => {
        if (typeof part !== 'object' || !part || known.has(part)) return
        known.add(part)
        paths.push(Object.isFrozen(part) ? path : `${path} is not frozen`)
        for (const [name, inner] of Object.entries(part)) visit(inner, `${path}.${name}`)
      }
      visit(query.current.rows, 'rows')
      return paths
    }, known)
  await list()
  return list
}

test('every kind of relation can be included, counted and filtered by', async ({ seed, server, open }) => {
  await seed(20)
  await commit(
    server,
    ['messages', 'insert', message(21, { channel: 'thread', reply_to: 20, author_id: null })],
    ['messages', 'insert', message(22, { channel: 'thread', reply_to: 20 })],
    ['reactions', 'insert', reaction(20, 2, 'wave')],
    ['reactions', 'insert', reaction(20, 9)],
  )
  const tab = await open(chat())
  const include = {
    author: true,
    membership: true,
    reaction_count: { count: true, where: { emoji: '+1' } },
    reactions: { orderBy: { emoji: 'desc' }, limit: 1, include: { user: true } },
    reactors: { orderBy: { name: 'desc' }, limit: 2 },
    replies: { include: { author: true, replies: false } },
  }
  const whole = {
    ...message(20),
    author: user(1),
    membership: { channel: 'general', user_id: 1, role: 'admin' },
    reaction_count: 3,
    reactions: [{ ...reaction(20, 2, 'wave'), user: user(2) }],
    reactors: [user(9), user(2)],
    replies: [
      { ...message(21, { channel: 'thread', reply_to: 20, author_id: null }), author: null },
      { ...message(22, { channel: 'thread', reply_to: 20 }), author: user(3) },
    ],
  }
  expect(await tab.once(newest(1, include))).toStrictEqual([whole])
  expect(await tab.run((include) => items.get(20, { include }), include as object)).toStrictEqual(whole)
  expect(await tab.run((include) => items.get(99, { include }), include as object)).toBeUndefined()
  expect(await tab.once({ search: '17', include: AUTHOR_AND_REACTIONS })).toStrictEqual([shown(17)])

  const matching = async (where: object) => ids(await tab.once({ where }))
  expect(await matching({ reactors: { some: { name: 'user 9' } } })).toEqual([20])
  expect(await matching({ reactions: { none: {} }, id: { lt: 10 } })).toEqual([3, 6, 9])
  expect(await matching({ replies: { some: { author: { none: {} } } } })).toEqual([20])
  expect(await matching({ OR: [{ id: 1 }, { NOT: { membership: { none: {} } } }] })).toEqual([1, 20])
  const count = (where: object) => tab.run((where) => items.count({ where }).once(), where)
  expect(await count({ reactors: { some: { id: 2 } } })).toBe(7)
})

test('a result follows changes of any level in every tab, and what has not changed keeps its identity', async ({
  seed,
  server,
  open,
}) => {
  await seed(20)
  await open(chat())
  const watch = await (await open(chat())).watch(newest(2))
  await watch.shows([shown(20), shown(19)])
  const changed = await newParts(watch)

  await commit(server, ['reactions', 'insert', reaction(20, 7)])
  const liked = { ...shown(20), reactions: [...reactionsOf(20), reaction(20, 7)] }
  await watch.shows([liked, shown(19)])
  expect(await changed()).toEqual(['rows', 'rows.0', 'rows.0.reactions', 'rows.0.reactions.2'])

  await commit(server, ['users', 'update', { id: 20, name: 'renamed' }])
  const renamed = { ...shown(19), author: { id: 20n, name: 'renamed' } }
  await watch.shows([liked, renamed])
  expect(await changed()).toEqual(['rows', 'rows.1', 'rows.1.author'])

  await commit(server, ['messages', 'update', { id: 19, sent: 30 }])
  await watch.shows([{ ...renamed, sent: 30 }, liked])
  expect(await changed()).toEqual(['rows', 'rows.0'])

  await watch.setLimit(3)
  await watch.shows([{ ...renamed, sent: 30 }, liked, shown(18)])
  expect(await changed()).toEqual(expect.not.arrayContaining(['rows.0', 'rows.1']))

  const results = watch.seen.length
  await commit(server, ['reactions', 'insert', reaction(1, 7)], ['users', 'update', { id: 5, name: 'other' }])
  await commit(server, ['users', 'delete', { id: 19 }])
  await watch.shows([{ ...renamed, sent: 30 }, liked, { ...shown(18), author: null }])
  expect(watch.seen.length).toBe(results + 1)
})

test('a write shows whole in a nested result when it resolves, and is marked on its own rows', async ({
  seed,
  open,
}) => {
  await seed(3)
  const tab = await open(chat('eager', { upload: 'manual' }))
  const watch = await tab.watch(newest(1))
  await watch.shows([shown(3)])
  const marks = await watch.handle.evaluate(
    async ({ query }, [newMessage, newReaction]) => {
      await (db as unknown as Chat).write((tx) => {
        tx.messages.insert(newMessage)
        tx.reactions.insert(newReaction)
      })
      const row = query.current.rows[0] as unknown as { author: object; reactions: object[] }
      return [row, row.author, ...row.reactions].map(tabstep.isPending)
    },
    [message(4), reaction(4, 1)] as const,
  )
  expect(marks).toEqual([true, false, true])
  await watch.shows([shown(4)])
  expect(watch.seen.filter(({ complete }) => complete).map(({ rows }) => rows)).toEqual([
    [shown(3)],
    [shown(4)],
  ])
})

test('cascade hides children at every depth until a delete is rejected, and uploads only the delete', async ({
  seed,
  server,
  open,
}) => {
  await seed(5)
  await commit(server, ['messages', 'update', { id: 4, reply_to: 5 }])
  const tab = await open(chat('eager', { upload: 'manual' }))
  const reactions = await tab.watch({}, { collection: 'reactions' })
  const all = range(1, 5).flatMap(reactionsOf)
  await reactions.shows(all)
  await tab.reaches({ state: 'ready' })

  await tab.run(() => items.delete(5).then(() => {}))
  await reactions.shows(range(1, 3).flatMap(reactionsOf))
  expect(ids(await tab.once())).toEqual([1, 2, 3])
  await tab.uploaded(1)
  expect(await tab.run(() => uploads[0]?.body.ops)).toEqual([
    { collection: 'messages', op: 'delete', key: { id: 5 }, values: {} },
  ])

  await tab.run(() => uploads[0]?.reject(new tabstep.WriteRejected('no')))
  await reactions.shows(all)
  expect(ids(await tab.once())).toEqual([1, 2, 3, 4, 5])
})

test('cascade between local collections deletes the children for good', async ({ open }) => {
  const tab = await open(chat('local'))
  await tab.run(
    async ([messages, reactions]) => {
      await (db as unknown as Chat).write((tx) => {
        for (const row of messages) tx.messages.insert(row)
        for (const row of reactions) tx.reactions.insert(row)
      })
      await items.delete(2)
    },
    [range(1, 2).map((id) => message(id)), range(1, 2).flatMap(reactionsOf)] as const,
  )
  await tab.page.reload()
  await tab.open(chat('local'))
  await (await tab.watch({}, { collection: 'reactions' })).shows(reactionsOf(1))
})

test('declaring relations later loads nothing again, and keeps an older tab working', async ({
  seed,
  server,
  open,
}) => {
  await seed(5)
  const without = chat()
  without.relations = {}
  const older = await open(without)
  const flat = await older.watch({ orderBy: { sent: 'desc' }, limit: 1 })
  await flat.shows([message(5)])
  await eventually(() => server.snapshots()).toBe(4)

  const watch = await (await open(chat())).watch(newest(1))
  await commit(server, ['messages', 'insert', message(6)])
  await watch.shows([shown(6)])
  await flat.shows([message(6)])
  expect(await server.snapshots()).toBe(4)
})

test('a delete cascades as its own tab declares, whatever another has declared since', async ({ open }) => {
  const cascading = await open(chat('local'))
  await cascading.run(
    (rows) => (db as unknown as Chat).write((tx) => rows.map(tx.messages.insert)).then(() => {}),
    [message(1), message(2), message(11, { reply_to: 1 }), message(12, { reply_to: 2 })],
  )
  const plain = await open({ ...chat('local'), relations: {} })
  await cascading.run(() => items.delete(1).then(() => {}))
  await open(chat('local'))
  await plain.run(() => items.delete(2).then(() => {}))
  expect(ids(await plain.once())).toEqual([12])
})

test('a cascade has an index, and has reached the queries of the children when its delete resolves', async ({
  open,
}) => {
  const reactions = { ...TABLES.reactions, key: ['user_id', 'message_id'], source: 'local' as const }
  const setup = chat('local')
  const tab = await open({ ...setup, others: { ...setup.others, reactions } })
  const facts = await tab.run(
    async ([messages, rows]) => {
      const chat = db as unknown as Chat
      await chat.write((tx) => [messages.map(tx.messages.insert), rows.map(tx.reactions.insert)])
      const first = chat.collections.reactions.query({ limit: 1 })
      await new Promise(first.subscribe)
      await items.delete(1)
      const shown = first.current.rows
      const [plan] = await db.sql`explain query plan select emoji from reactions where message_id = 1`.once()
      return { shown, plan: plan?.detail }
    },
    [
      [message(1), message(2)],
      [...range(1, 400).map((by) => reaction(1, by)), reaction(2, 500)],
    ] as const,
  )
  expect(facts).toEqual({ shown: [reaction(2, 500)], plan: expect.stringMatching(/^SEARCH/) })
})
