import type { Live, Result } from 'tabstep'
import { expect, test } from './fixture.js'

for (const builder of ['kysely', 'drizzle'] as const) {
  test(`${builder}: a query is live, and unchanged rows keep their identity, also past a new limit`, async ({
    inShop,
  }) => {
    const found = await inShop(async (builder) => {
      const queries = {
        kysely: () =>
          K.live(shop, K.builder.selectFrom('orders').select(['name', 'tags']).orderBy('id').limit(2)),
        drizzle: () =>
          D.live(
            shop,
            D.builder.query.orders.findMany({ with: { buyer: true }, orderBy: D.orders.id, limit: 2 }),
          ),
      }
      // This is what a binding does with a query.
      const query = (queries[builder]() as Live<{ name: string }>).queryKey().createQuery()
      const results: Result<{ name: string }>[] = []
      let onResult = () => {}
      const next = () =>
        new Promise<void>((resolve) => {
          onResult = resolve
        })
      query.subscribe((result) => {
        results.push(result)
        onResult()
      })
      await next()
      await Promise.all([next(), shop.collections.orders.update(2, { name: 'quill' })])
      await Promise.all([next(), query.setLimit?.(3)])
      await Promise.all([next(), shop.collections.orders.delete(2)])
      return {
        names: results.map(({ rows }) => rows.map(({ name }) => name).join()),
        objects: new Set(results.flatMap(({ rows }) => rows)).size,
        frozen: results.every(({ rows }) => rows.every(Object.isFrozen)),
      }
    }, builder)
    expect(found).toEqual({
      names: ['pen,ink', 'pen,quill', 'pen,quill,pad', 'pen,pad'],
      objects: 4,
      frozen: true,
    })
  })
}

test('a binding tells apart queries whose rows differ, and keeps rows beside the error of a new limit', async ({
  inShop,
}) => {
  const keys = await inShop(() => {
    const { builder, orders, sql, live } = D
    const extra = (name: string) => builder.query.orders.findMany({ extras: { [name]: sql`1`.as('one') } })
    const text = 'select "id" from "orders"'
    const make = () => [
      shop.sql({ text }),
      shop.sql({ text, rows: 'array' }),
      K.live(shop, K.builder.selectFrom('orders').select('id')),
      live(shop, builder.select({ id: orders.id }).from(orders)),
      live(shop, builder.select({ key: orders.id }).from(orders)),
      live(shop, builder.select({ n: sql`1`.mapWith(String) }).from(orders)),
      live(shop, builder.select({ n: sql`1`.mapWith(Number) }).from(orders)),
      live(shop, extra('a')),
      live(shop, extra('b')),
    ]
    return [make(), make()].map((queries) => queries.map((query) => query.queryKey().text))
  })
  expect(keys[0]).toEqual(keys[1])
  expect(new Set(keys[0]).size).toBe(9)

  const results = await inShop(async () => {
    const failsAtThird = shop.sql`select id, iif(id = 3, json(name), 0) x from orders order by id limit ${1}`
    const query = failsAtThird.queryKey().createQuery()
    const results: string[] = []
    const limits = [3, 2]
    await new Promise<void>((resolve) =>
      query.subscribe(({ rows, error }) => {
        results.push(`${rows.map(({ id }) => id)} ${error?.code}`)
        if (limits.length > 0) query.setLimit?.(limits.shift())
        else resolve()
      }),
    )
    return results
  })
  expect(results).toEqual(['1 undefined', '1 invalid-query', '1,2 undefined'])
})
