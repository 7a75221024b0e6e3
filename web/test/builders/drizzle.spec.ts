import { ANN, expect, matching, PHOTO, test } from './fixture.js'

const ann = { id: ANN, nickname: null, name: 'Ann', active: true, photo: PHOTO }

test('Drizzle: joins, aggregates and subqueries give what their types promise', async ({ inShop }) => {
  const found = await inShop(async () => {
    const { builder, buyers, orders, live, eq, ne } = D
    const totals = builder.$with('totals').as(
      builder
        .select({ id: orders.buyer_id, dearest: D.max(orders.price).as('dearest'), n: D.count().as('n') })
        .from(orders)
        .groupBy(orders.buyer_id),
    )
    const { sqliteTable, integer, text } = D.sqliteCore
    const own = sqliteTable('orders', {
      id: integer(),
      isPaid: integer('paid', { mode: 'boolean' }),
      tags: text({ mode: 'json' }),
      details: text({ mode: 'json' }),
    })
    const second = '2026-03-02T00:00:00.000Z'
    const ids = builder.select({ id: orders.id }).from(orders)
    return {
      joined: await live(
        shop,
        builder
          .select()
          .from(orders)
          .leftJoin(buyers, eq(buyers.id, orders.buyer_id))
          .where(ne(orders.id, 2))
          .orderBy(D.desc(orders.price)),
      ).once(),
      totals: await live(
        shop,
        builder
          .with(totals)
          .select({ id: buyers.id, dearest: totals.dearest, n: totals.n })
          .from(buyers)
          .innerJoin(totals, eq(totals.id, buyers.id)),
      ).once(),
      extremes: await live(
        shop,
        builder
          .select({
            paid: D.min(orders.paid),
            recipient: D.max(orders.recipient_id),
            sum: D.sum(orders.price),
          })
          .from(orders),
      ).once(),
      union: await live(
        shop,
        builder
          .select({ flag: orders.paid })
          .from(orders)
          .union(builder.select({ flag: buyers.active }).from(buyers))
          .orderBy(D.desc(orders.paid)),
      ).once(),
      own: await live(shop, builder.select().from(own).where(eq(own.isPaid, false))).once(),
      compared: await live(
        shop,
        ids.where(
          D.and(
            D.between(orders.placed, second, second),
            D.inArray(orders.price, ['10']),
            eq(orders.tags, ['a', 'b']),
          ),
        ),
      ).once(),
    }
  })
  expect(found.joined).toMatchObject([
    { orders: { id: 3, name: 'pad' }, buyers: null },
    { orders: { id: 1, name: 'pen', paid: true }, buyers: ann },
  ])
  expect(found.totals).toEqual([{ id: ANN, dearest: '10.00', n: 2 }])
  expect(found.extremes).toEqual([{ paid: false, recipient: 2n, sum: '119.5' }])
  expect(found.union).toEqual([{ flag: true }, { flag: false }])
  expect(found.own).toEqual([{ id: 2, isPaid: false, tags: ['a', 'b'], details: '[1]' }])
  expect(found.compared).toEqual([{ id: 2 }])
})

test('Drizzle: relational queries follow the declared relations', async ({ inShop }) => {
  const found = await inShop(async () => {
    const { builder, live, orders } = D
    const buyers = builder.query.buyers.findMany({
      columns: { name: true },
      orderBy: (buyer) => buyer.name,
      with: {
        gifts: { columns: { recipient_id: true } },
        orders: {
          columns: {},
          extras: (order, { sql }) => ({ loud: sql<string>`upper(${order.name})`.as('loud') }),
          where: (order, { gte }) => gte(order.placed, '2026-03-01T01:00:00+01'),
          orderBy: (order, { desc }) => desc(order.price),
          limit: 5,
          with: { buyer: { columns: { nickname: false, name: false } } },
        },
      },
    })
    const order = (id: number) =>
      builder.query.orders.findFirst({
        columns: { id: true },
        where: D.eq(orders.id, id),
        with: { buyer: true },
      })
    return {
      buyers: await live(shop, buyers).once(),
      firsts: await Promise.all([1, 3, 4].map((id) => live(shop, order(id)).once())),
    }
  })
  const buyer = { id: ANN, active: true, photo: PHOTO }
  expect(found.buyers).toEqual([
    {
      name: 'Ann',
      gifts: [],
      orders: [
        { loud: 'INK', buyer },
        { loud: 'PEN', buyer },
      ],
    },
    { name: 'Bo', gifts: [{ recipient_id: 2n }], orders: [] },
  ])
  expect(found.firsts).toEqual([[{ id: 1, buyer: ann }], [{ id: 3, buyer: null }], []])

  const failures = await inShop(() => {
    const { builder, live, orders, eq } = D
    const all = () => builder.select().from(orders)
    return Promise.all([
      failure(() => live(shop, all().where(eq(orders.details, { gift: true })))),
      failure(() => live(shop, all().where(eq(orders.placed, 'yesterday')))),
      failure(() => live(shop, all().where(eq(orders.id, D.sql.placeholder('id'))))),
      failure(() => live(shop, Reflect.get(builder, 'delete').call(builder, orders))),
      failure(() => live(shop, builder.$count(orders) as never)),
      failure(() => live(shop, new D.sqliteCore.QueryBuilder().select().from(orders) as never)),
      failure(() => live(shop, builder.query.buyers.findMany({ with: { recipients: true } as never }))),
      failure(() => all().catch((error) => Promise.reject(error.cause))),
    ])
  })
  expect(failures).toEqual(
    matching(
      /^invalid-query: orders.details is JSON/,
      /^invalid-value: orders.placed is declared as timestamptz/,
      /^invalid-query: .*placeholder/,
      /^invalid-query: live\(\) takes/,
      /^invalid-query: live\(\) takes/,
      /use a database instance/,
      /^invalid-query: .*"recipients".*junction/,
      /^invalid-query: this builder runs nothing/,
    ),
  )
})
