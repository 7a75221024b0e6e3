import { ANN, expect, matching, PHOTO, test } from './fixture.js'

test('Kysely: joins, aggregates and subqueries give what their types promise', async ({ inShop }) => {
  const found = await inShop(async () => {
    const { builder, live, sql } = K
    const orders = builder.selectFrom('orders')
    const joined = orders.leftJoin('buyers as b', 'b.id', 'orders.buyer_id').where('orders.id', '!=', 2)
    const byBuyer = builder.with('totals', (q) =>
      q
        .selectFrom('orders')
        .select(({ fn }) => [
          fn.max('buyer_id').as('buyer'),
          fn.max('price').as('dearest'),
          fn.min('placed').as('first'),
          fn.countAll<number>().as('n'),
        ])
        .groupBy('buyer_id'),
    )
    const computed = builder
      .selectFrom('buyers')
      .where('name', '=', 'Bo')
      .select((eb) => [
        eb.fn.coalesce('active', eb.lit(true)).as('active'),
        eb('id', '+', 1n).as('next'),
        eb.case().when('nickname', 'is', null).then(false).else(true).end().as('named'),
        eb
          .selectFrom('orders')
          .select((eb) => eb.fn.max('recipient_id').as('id'))
          .as('recipient'),
        eb.val(7n).as('seven'),
        sql<string>`upper(name)`.as('raw'),
      ])
    const parts = orders.where('id', '=', 1).select((eb) => [
      eb
        .ref('details', '->$')
        .key('gift' as never)
        .as('gift'),
      eb('price', '*', '2').as('double'),
    ])
    const standIns = orders
      .where('id', '=', 3)
      .select((eb) => [
        eb.fn.coalesce('details', eb.val('none')).as('text'),
        eb
          .case()
          .when('paid', '=', false)
          .then(eb.ref('details'))
          .when('paid', '=', true)
          .then(true)
          .end()
          .as('flag'),
      ])
    const union = builder
      .selectNoFrom((eb) => eb.lit(null).$castTo<boolean | null>().as('flag'))
      .unionAll(builder.selectFrom('buyers').select((eb) => eb.fn.coalesce('active', 'active').as('flag')))
      .orderBy('flag')
    return {
      aliased: await live(
        shop,
        joined.select(['orders.name', 'b.name as buyer', 'b.active', 'b.photo']).orderBy('orders.id'),
      ).once(),
      colliding: await live(shop, joined.selectAll().orderBy('orders.id', 'desc')).once(),
      totals: await live(shop, byBuyer.selectFrom('totals').selectAll().orderBy('dearest', 'desc')).once(),
      computed: await live(shop, computed).once(),
      parts: await live(shop, parts).once(),
      standIns: await live(shop, standIns).once(),
      union: await live(shop, union).once(),
    }
  })
  expect(found.aliased).toEqual([
    { name: 'pen', buyer: 'Ann', active: true, photo: PHOTO },
    { name: 'pad', buyer: null, active: null, photo: null },
  ])
  const order = { recipient_id: null, paid: true, tags: [], nickname: null }
  expect(found.colliding).toEqual([
    {
      ...order,
      id: null,
      name: null,
      buyer_id: null,
      price: '100',
      placed: '2026-03-03T00:00:00.000000Z',
      details: null,
      active: null,
      photo: null,
    },
    {
      ...order,
      id: ANN,
      name: 'Ann',
      buyer_id: ANN,
      price: '9.50',
      placed: '2026-03-01T00:00:00.000000Z',
      details: { gift: true, to: { city: 'Oslo' } },
      active: true,
      photo: PHOTO,
    },
  ])
  expect(found.totals).toEqual([
    { buyer: null, dearest: '100', first: '2026-03-03T00:00:00.000000Z', n: 1 },
    { buyer: ANN, dearest: '10.00', first: '2026-03-01T00:00:00.000000Z', n: 2 },
  ])
  expect(found.computed).toEqual([
    { active: false, next: 3n, named: true, recipient: 2n, seven: 7n, raw: 'BO' },
  ])
  expect(found.parts).toEqual([{ gift: true, double: '19' }])
  expect(found.standIns).toEqual([{ text: 'none', flag: true }])
  expect(found.union).toEqual([{ flag: null }, { flag: false }, { flag: true }])
})

test('Kysely: its JSON helpers nest, and a value is compared as its column is stored', async ({ inShop }) => {
  const nested = await inShop(() => {
    const { builder, jsonArrayFrom, jsonBuildObject, jsonObjectFrom } = K
    const query = builder
      .selectFrom('buyers')
      .orderBy('name')
      .select((eb) => [
        jsonBuildObject({ id: eb.ref('id'), inner: jsonBuildObject({ active: eb.ref('active') }) }).as(
          'built',
        ),
        jsonArrayFrom(
          eb
            .selectFrom('orders')
            .whereRef('buyer_id', '=', 'buyers.id')
            .where('placed', '>=', '2026-03-01T01:00:00+01')
            .orderBy('price', 'desc')
            .select((eb) => [
              'details',
              jsonObjectFrom(
                eb.selectFrom('buyers as r').whereRef('r.id', '=', 'recipient_id').select(['r.id', 'active']),
              ).as('recipient'),
            ]),
        ).as('orders'),
      ])
    return K.live(shop, query).once()
  })
  expect(nested).toEqual([
    {
      built: { id: ANN, inner: { active: true } },
      orders: [
        { details: '[1]', recipient: { id: 2n, active: false } },
        { details: { gift: true, to: { city: 'Oslo' } }, recipient: null },
      ],
    },
    { built: { id: 2n, inner: { active: false } }, orders: [] },
  ])

  const found = await inShop(async () => {
    const orders = K.builder.selectFrom('orders').select('id').orderBy('id')
    const grouped = orders.groupBy('id')
    const second = '2026-03-02T00:00:00.000Z'
    const queries = {
      upTo: orders.where('placed', '<=', second),
      from: orders.where('placed', '>=', second),
      reversed: orders.where((eb) => eb(eb.val(second), '=', eb.ref('placed'))),
      listed: orders.where('placed', 'in', [second]),
      empty: orders.where('placed', 'in', []),
      between: orders.where((eb) => eb.between('placed', second, second)),
      tuple: orders.where((eb) => eb(eb.refTuple('placed', 'id'), '>', eb.tuple(second, 1))),
      array: orders.where('tags', '=', ['a', 'b']),
      fraction: orders.where('id', '>', 1.5),
      is: orders.where('paid', 'is', false),
      like: orders.where('placed', 'like', '2026-03-03%'),
      part: orders.where((eb) => eb(eb.ref('details', '->>').key('gift' as never), '=', true as never)),
      latest: grouped.having((eb) => eb.fn.max('placed'), '=', second),
      dearest: grouped.having((eb) => eb.fn.max('price'), '>', '9.9'),
      sum: grouped.having((eb) => eb.fn.sum('price'), '>', '9.9'),
    }
    const ids = async (query: typeof orders) => (await K.live(shop, query).once()).map(({ id }) => id).join()
    return Object.fromEntries(
      await Promise.all(Object.entries(queries).map(async ([name, query]) => [name, await ids(query)])),
    )
  })
  expect(found).toEqual({
    upTo: '1,2',
    from: '2,3',
    reversed: '2',
    listed: '2',
    empty: '',
    between: '2',
    tuple: '2,3',
    array: '2',
    fraction: '2,3',
    is: '2',
    like: '3',
    part: '1',
    latest: '2',
    dearest: '2,3',
    sum: '2,3',
  })

  const failures = await inShop(() => {
    const orders = K.builder.selectFrom('orders').selectAll()
    const deletion = Reflect.get(K.builder, 'deleteFrom').call(K.builder, 'orders')
    return Promise.all([
      failure(() => K.live(shop, orders.where('details', '=', { gift: true }))),
      failure(() =>
        K.live(
          shop,
          orders.where((eb) => eb(eb.ref('details', '->').key('to' as never), '=', 'a' as never)),
        ),
      ),
      failure(() => K.live(shop, orders.where('placed', '>', 'yesterday'))),
      failure(() => K.live(shop, deletion)),
      failure(() => K.live(orders as never, undefined as never)),
      failure(() => orders.execute()),
    ])
  })
  expect(failures).toEqual(
    matching(
      /^invalid-query: orders.details is JSON/,
      /^invalid-query: -> gives JSON text/,
      /^invalid-value: orders.placed is declared as timestamptz/,
      /^invalid-query: live\(\) takes/,
      /^invalid-query: live\(\) takes/,
      /^invalid-query: this builder runs nothing/,
    ),
  )
})
