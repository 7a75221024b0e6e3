// Each type's samples, as the server spells them, through both builders.

import type { Columns } from 'tabstep'
import { EVERY_TYPE, rowsOf } from '../fixture/samples.js'
import { expect, test } from './fixture.js'

/** The columns are known only at run time, so the builders are given them all under the type of one. */
type Known = { id: 'int4' }
type Name = keyof Known

test('every type is read, nested and compared as a query of the collection does it', async ({
  server,
  open,
}) => {
  await server.table('items', ['id'], EVERY_TYPE, rowsOf('server'))
  const tab = await open({ columns: EVERY_TYPE })
  const found = await tab.run(async (columns) => {
    const relations = { selves: { many: 'items', on: { id: 'id' } } } as const
    const collections = {
      items: tabstep.collection({ key: 'id', columns: columns as Columns as Known, relations }),
    }
    const names = Object.keys(columns) as Name[]
    const kysely = K.createBuilder<typeof collections>().selectFrom('items').orderBy('items.id', 'desc')
    const drizzle = D.createBuilder(collections)
    const table = D.tablesOf(collections).items
    const select = () => drizzle.select().from(table).orderBy(D.desc(table.id))

    const inJson = kysely.select((eb) =>
      K.jsonArrayFrom(eb.selectFrom('items as same').whereRef('same.id', '=', 'items.id').select(names)).as(
        'selves',
      ),
    )
    const related = drizzle.query.items.findMany({
      columns: {},
      with: { selves: true },
      orderBy: D.desc(table.id),
    })
    const chosen = kysely.select(({ fn }) => names.map((name) => fn.coalesce(name, name).as(name)))
    const greatest = Object.fromEntries(names.map((name) => [name, D.max(table[name])]))
    const rows = {
      kysely: await K.live(db, kysely.selectAll()).once(),
      kyselyExpressions: await K.live(db, chosen).once(),
      kyselyJson: (await K.live(db, inJson).once()).flatMap(({ selves }) => selves),
      drizzle: await D.live(db, select()).once(),
      drizzleExpressions: await D.live(
        db,
        drizzle.select(greatest).from(table).groupBy(table.id).orderBy(D.desc(table.id)),
      ).once(),
      drizzleRelated: (await D.live(db, related).once()).flatMap(({ selves }) => selves),
    }

    const misses: string[] = []
    let comparisons = 0
    for (const name of names.filter((name) => !name.startsWith('json'))) {
      const values = rows.kysely.map((row) => row[name]).filter((value) => value !== null)
      const expected = await items
        .query({ where: { [name]: { in: values } }, orderBy: { id: 'desc' } })
        .once()
      const answers = {
        kysely: await K.live(
          db,
          kysely.select('id').where((eb) => eb.or(values.map((value) => eb(name, '=', value)))),
        ).once(),
        drizzle: await D.live(db, select().where(D.inArray(table[name], values))).once(),
      }
      for (const [builder, answer] of Object.entries(answers)) {
        comparisons += answer.length
        if (`${answer.map(({ id }) => id)}` !== `${expected.map(({ id }) => id)}`)
          misses.push(`${builder} ${name}`)
      }
    }
    return { rows, misses, comparisons }
  }, EVERY_TYPE)
  for (const [way, rows] of Object.entries(found.rows)) expect.soft(rows, way).toEqual(rowsOf('page'))
  expect(found.misses).toEqual([])
  expect(found.comparisons).toBeGreaterThan(300)
})

test('an enum is sorted and compared by its declared order, and typed JSON is parsed', async ({ visit }) => {
  const tab = await visit()
  const found = await tab.run(async () => {
    const { arrayOf, collection, enumOf, jsonb, nullable } = tabstep
    const status = enumOf('todo', 'doing', 'done')
    const columns = {
      id: 'int4',
      status,
      past: arrayOf(status),
      look: nullable(jsonb<{ dark: boolean }>()),
    } as const
    const relations = { self: { one: 'cards', on: { id: 'id' } } } as const
    const collections = { cards: collection({ key: 'id', columns, relations }) }
    const board = await tabstep.open({ name: 'board', collections })
    await board.write(({ cards }) => {
      cards.insert({ id: 1, status: 'done', past: ['todo', 'doing'], look: { dark: true } })
      cards.insert({ id: 2, status: 'todo', past: [] })
      cards.insert({ id: 3, status: 'doing', past: ['todo'] })
    })
    const kysely = K.createBuilder<typeof collections>().selectFrom('cards')
    const started = kysely
      .select(['id', 'status', 'past', 'look'])
      .where('status', '>', 'todo')
      .orderBy('status')
    const drizzle = D.createBuilder(collections)
    const { cards } = D.tablesOf(collections)
    const related = drizzle.query.cards.findMany({
      where: D.gt(cards.status, 'todo'),
      orderBy: cards.status,
      with: { self: true },
    })
    return {
      started: [
        await K.live(board, started).once(),
        (await K.live(board, kysely.select(K.jsonArrayFrom(started).as('all')).limit(1)).once())[0]?.all,
        (await D.live(board, related).once()).map(({ self }) => self),
      ],
      last: [
        await K.live(
          board,
          kysely.select(({ fn }) => fn.max('status').as('status')),
        ).once(),
        await D.live(board, drizzle.select({ status: D.max(cards.status) }).from(cards)).once(),
      ],
    }
  })
  const started = [
    { id: 3, status: 'doing', past: ['todo'], look: null },
    { id: 1, status: 'done', past: ['todo', 'doing'], look: { dark: true } },
  ]
  expect(found.started).toEqual([started, started, started])
  expect(found.last).toEqual([[{ status: 'done' }], [{ status: 'done' }]])
})
