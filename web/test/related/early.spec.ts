// Nested queries in a database from createDatabase, which shows rows before the store has them.

import { provisionalRows, untilSaved } from '../fixture/remembered.js'
import { type Chat, chat, expect, message, newest, reactionsOf, shown, test, user } from './fixture.js'

type Shown = ReturnType<typeof shown>

const CREATED = chat('eager', { created: true, upload: 'manual' })

test('an update shows at once wherever its row is included, and leaves the other parts alone', async ({
  seed,
  open,
}) => {
  await seed(41)
  const tab = await open(CREATED)
  const watch = await tab.watch({
    where: { id: { in: [1, 2, 21] } },
    include: { author: true, reactions: true },
  })
  await watch.shows([shown(1), shown(2), shown(21)])

  const facts = await watch.handle.evaluate(async ({ query }) => {
    const { users } = (db as unknown as Chat).collections
    const rows = () => query.current.rows as unknown as [Shown, Shown, Shown]
    const before = rows()
    const typed: string[] = []
    query.subscribe(() => typed.push(rows()[2].author.name))
    const updates = ['a', 'ab'].map((name) => users.update(2, { name }))
    const atOnce = {
      names: rows().map((row) => row.author.name),
      pending: [rows()[0], rows()[0].author].map(tabstep.isPending),
      kept: [rows()[1] === before[1], rows()[0].reactions === before[0].reactions],
    }
    await Promise.all(updates)
    return { atOnce, typed: typed.filter((name, i) => name !== typed[i - 1]), after: rows()[0].author.name }
  })
  expect(facts).toEqual({
    atOnce: { names: ['ab', 'user 3', 'ab'], pending: [false, true], kept: [true, true] },
    typed: ['user 2', 'a', 'ab'],
    after: 'ab',
  })
})

test('initial rows bring what they include, and follow the updates of an included row', async ({
  seed,
  server,
  open,
}) => {
  await seed(5)
  await server.fault('reactions', 'hold', { times: 0 })
  const tab = await open(CREATED)
  const fromServer = { ...shown(5), author: { id: '6', name: 'user 6' } }
  const watch = await tab.watch({ ...newest(1), initialRows: [fromServer, shown(4)] })
  expect(await watch.answered()).toMatchObject({ rows: [shown(5)], provisional: true })

  await tab.once({ include: { author: true } })
  await tab.run(() => (db as unknown as Chat).collections.users.update(6, { name: 'mine' }).then(() => {}))
  const renamed = { ...shown(5), author: { ...user(6), name: 'mine' } }
  expect(await watch.handle.evaluate(({ query }) => query.current)).toMatchObject({
    rows: [renamed],
    provisional: true,
  })
  await server.release()
  await watch.shows([renamed])

  const refusal = (row: object) =>
    tab.run((options) => failure(() => items.query(options)), { ...newest(1), initialRows: [row] } as object)
  expect(await refusal(message(5))).toContain(
    'in initialRows[0].author, a row of users is an object, not undefined',
  )
  expect(await refusal({ ...shown(5), reactions: null })).toContain(
    'initialRows[0].reactions is a list of rows of reactions, not null',
  )
  const ahead = await tab.watch({ limit: 1, before: { id: 9 }, initialRows: [message(4), message(5)] })
  expect((await ahead.answered()).rows).toEqual([message(5)])
})

test('a nested result is remembered, until a write to any collection', async ({ seed, open, visit }) => {
  await seed(5)
  const tab = await open(CREATED)
  const watch = await tab.watch(newest(1))
  await untilSaved(tab, 'user 6')
  await watch.handle.evaluate(({ stop }) => stop())
  expect(await provisionalRows(await visit(), CREATED, newest(1))).toEqual([[shown(5)]])

  await tab.run(() => (db as unknown as Chat).collections.users.update(6, { name: 'mine' }).then(() => {}))
  expect(await provisionalRows(await visit(), CREATED, newest(1))).toEqual([])
})

test('a delete that cascades voids the remembered results of the children', async ({ seed, open, visit }) => {
  await seed(5)
  const { others, collection, ...messages } = chat()
  const { reactions, ...rest } = others ?? {}
  const { upload, ...declared } = messages
  const setup = {
    ...reactions,
    collection: 'reactions',
    others: { ...rest, messages: declared },
    upload: 'manual',
    created: true,
  } as const
  const query = { where: { message_id: 5 } }
  const tab = await open(setup)
  await (await tab.watch({ limit: 1 }, { collection: 'messages' })).shows([message(1)])
  const watch = await tab.watch(query)
  await untilSaved(tab, '+1')
  await watch.handle.evaluate(({ stop }) => stop())
  expect(await provisionalRows(await visit(), setup, query)).toEqual([reactionsOf(5)])

  await tab.run(() => (db as unknown as Chat).collections.messages.delete(5).then(() => {}))
  expect(await provisionalRows(await visit(), setup, query)).toEqual([])
})

test('an initial row keeps an included row that has left another parent', async ({ seed, server, open }) => {
  await seed(2)
  await server.fault('reactions', 'hold', { times: 0 })
  const tab = await open(CREATED)
  const unsynced = { ...shown(21), author: user(2) }
  const watch = await tab.watch({ ...newest(5), initialRows: [unsynced, shown(2), shown(1)] })
  await tab.once({ include: { author: true } })
  await tab.run(() => (db as unknown as Chat).collections.messages.update(1, { body: 'mine' }).then(() => {}))
  await tab.run(() => items.delete(1).then(() => {}))
  expect(await watch.handle.evaluate(({ query }) => query.current)).toMatchObject({
    rows: [unsynced, shown(2)],
    provisional: true,
  })
})
