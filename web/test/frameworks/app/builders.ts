// One query in each query builder.

import * as drizzle from 'tabstep/drizzle'
import * as kysely from 'tabstep/kysely'
import { type Db, schema } from './scene'

const kyselyBuilder = kysely.createBuilder<typeof schema>()
const drizzleBuilder = drizzle.createBuilder(schema)
const { items } = drizzle.tablesOf(schema)

export const firstItems = {
  kysely: (limit: number) => (db: Db) =>
    kysely.live(db, kyselyBuilder.selectFrom('items').selectAll().orderBy('id').limit(limit)),
  drizzle: (limit: number) => (db: Db) =>
    drizzle.live(db, drizzleBuilder.select().from(items).orderBy(items.id).limit(limit)),
}
