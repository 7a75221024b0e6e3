// Expressions that SQLite would get wrong on the stored form of a column, if the builders did not step in.

import { sql as drizzleSql, eq } from 'drizzle-orm'
import type { Expression, ExpressionBuilder, SqlBool } from 'kysely'
import { jsonBuildObject } from 'kysely/helpers/sqlite'
import { collection } from 'tabstep'
import * as drizzle from 'tabstep/drizzle'
import * as kysely from 'tabstep/kysely'
import { describe, expect, test } from 'vitest'
import { ids, open } from './fixture.js'

const collections = {
  buyers: collection({ key: 'id', columns: { id: 'int8' } }),
  orders: collection({
    key: 'id',
    columns: {
      id: 'int4',
      buyer: 'int8',
      price: 'numeric?',
      weight: 'float8?',
      due: 'timestamptz?',
      tags: 'text[]?',
    },
  }),
}

const DUE = '2026-03-01T00:00:00Z'
const seed = {
  buyers: [{ id: 7n }],
  orders: [
    { id: 1, buyer: 7n, price: '100', weight: 0.5, due: DUE, tags: ['a'] },
    { id: 2, buyer: 7n, price: '9' },
    { id: 3, buyer: 7n },
  ],
}

describe('Kysely', () => {
  type Builder = ExpressionBuilder<kysely.Tables<typeof collections>, 'orders'>
  const all = kysely.createBuilder<typeof collections>().selectFrom('orders')

  async function openOrders() {
    const { db } = await open({ collections, seed })
    return {
      async values(expression: (eb: Builder) => Expression<unknown>) {
        const query = all.select((eb) => eb.parens(expression(eb)).as('value')).orderBy('id')
        return (await kysely.live(db, query).once()).map(({ value }) => value)
      },
      async found(condition: (eb: Builder) => Expression<SqlBool>) {
        return ids(await kysely.live(db, all.select('id').where(condition).orderBy('id')).once())
      },
      async sorted(expression: (eb: Builder) => Expression<unknown>) {
        return ids(await kysely.live(db, all.select('id').orderBy(expression)).once())
      },
    }
  }

  test('a value that stands in for a column is spelled as that column is', async () => {
    const { found } = await openOrders()
    expect(await found((eb) => eb(eb.fn.coalesce('due', eb.val(DUE)), '=', DUE))).toEqual([1, 2, 3])
    expect(await found((eb) => eb(eb.fn.coalesce('price', eb.lit(60)), '>', '50'))).toEqual([1, 3])
  })

  test('so is a value that a case compares with a column', async () => {
    const { values } = await openOrders()
    const isDue = (eb: Builder) => eb.case('due').when(DUE).then('yes').else('no').end()
    expect(await values(isDue)).toEqual(['yes', 'no', 'no'])
  })

  test('a text that stands in for a column of another type stays as it is', async () => {
    const { values } = await openOrders()
    const orNone = (column: 'weight' | 'tags' | 'due') =>
      values((eb) => eb.fn.coalesce(column, eb.val('none')))
    expect(await orNone('weight')).toEqual([0.5, 'none', 'none'])
    expect(await orNone('tags')).toEqual([['a'], 'none', 'none'])
    expect(await orNone('due')).toEqual(['2026-03-01T00:00:00.000000Z', 'none', 'none'])
    const isFirst = (eb: Builder) => eb.case().when('id', '=', 1).then(true).else('none').end()
    expect(await values(isFirst)).toEqual([true, 'none', 'none'])
  })

  test('a decimal from a subquery is compared and sorted as a number', async () => {
    const { found, sorted } = await openOrders()
    const price = (eb: Builder) =>
      eb.selectFrom('orders as same').select('same.price').whereRef('same.id', '=', 'orders.id').$asScalar()
    expect(await found((eb) => eb(price(eb), '>', '50'))).toEqual([1])
    expect(await sorted(price)).toEqual([3, 2, 1])
  })

  test('a negated column keeps its type', async () => {
    const { values, found } = await openOrders()
    expect(await values((eb) => eb.neg('buyer'))).toEqual([-7n, -7n, -7n])
    expect(await found((eb) => eb(eb.neg('price'), '<', '-50'))).toEqual([1])
  })

  test('a whole decimal is not divided as an integer', async () => {
    const { values } = await openOrders()
    expect(await values((eb) => eb('price', '/', '8'))).toEqual(['12.5', '1.125', null])
    expect(await values((eb) => eb(eb.fn.sum('price'), '/', 2))).toEqual([54.5])
    expect(await values((eb) => eb('id', '/', 2))).toEqual([0, 1, 1])
  })

  test('a bound bigint keeps its digits in JSON', async () => {
    const { values } = await openOrders()
    const large = 2n ** 53n + 1n
    expect(await values((eb) => jsonBuildObject({ large: eb.val(large) }))).toContainEqual({ large })
  })
})

test('Drizzle refuses a subquery with two columns of one name, of which SQLite would give the first twice', async () => {
  const { db } = await open({ collections, seed })
  const builder = drizzle.createBuilder(collections)
  const { buyers, orders } = drizzle.tablesOf(collections)
  const isBuyer = eq(buyers.id, orders.buyer)

  const clashing = builder
    .select({ order: orders.id, buyer: buyers.id })
    .from(orders)
    .innerJoin(buyers, isBuyer)
  const subquery = clashing.as('pairs')
  const common = builder.$with('pairs').as(clashing)
  const refusal = /the subquery "pairs" selects two columns that are named "id"/
  expect(() => drizzle.live(db, builder.select().from(subquery))).toThrow(refusal)
  expect(() => drizzle.live(db, builder.select().from(buyers).crossJoin(subquery))).toThrow(refusal)
  expect(() => drizzle.live(db, builder.with(common).select().from(common))).toThrow(refusal)

  const buyer = drizzleSql`${buyers.id}`.mapWith(buyers.id).as('buyer')
  const renamed = builder
    .select({ order: orders.id, buyer })
    .from(orders)
    .innerJoin(buyers, isBuyer)
    .as('pairs')
  expect(await drizzle.live(db, builder.select().from(renamed)).once()).toContainEqual({
    order: 1,
    buyer: 7n,
  })
})

test('an offset needs no limit', async () => {
  const { db } = await open({ collections, seed })
  const { orders } = drizzle.tablesOf(collections)
  const ofDrizzle = drizzle.createBuilder(collections).select().from(orders).orderBy(orders.id)
  const ofKysely = kysely.createBuilder<typeof collections>().selectFrom('orders').selectAll().orderBy('id')

  expect(ids(await drizzle.live(db, ofDrizzle.offset(1)).once())).toEqual([2, 3])
  expect(ids(await kysely.live(db, ofKysely.offset(1)).once())).toEqual([2, 3])
})
