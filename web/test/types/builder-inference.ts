// The types of queries from Kysely and Drizzle. Nothing runs this: `tsc -p web/test` checks it.

import { count, eq, max } from 'drizzle-orm'
import type { NonDehydrateable } from 'kysely'
import { jsonArrayFrom, jsonObjectFrom } from 'kysely/helpers/sqlite'
import { arrayOf, collection, enumOf, type Json, jsonb, type Live, nullable, open, type Row } from 'tabstep'
import * as drizzle from 'tabstep/drizzle'
import * as kysely from 'tabstep/kysely'
import { exactly } from './exactly.js'

const userColumns = { id: 'int8', name: 'text', photo: 'bytea?', scores: 'int8[]?' } as const
const collections = {
  users: collection({
    key: 'id',
    columns: userColumns,
    relations: {
      tasks: { many: 'tasks', on: { id: 'user_id' } },
      peers: { many: 'users', through: 'tasks', on: { id: 'user_id' }, to: { user_id: 'id' } },
    },
  }),
  tasks: collection({
    key: 'id',
    columns: { id: 'uuid', user_id: 'int8?', done: 'bool', tags: 'text[]', meta: 'jsonb' },
    relations: { user: { one: 'users', on: { user_id: 'id' } } },
  }),
  notes: collection({ key: 'id', columns: { id: 'int4' } }),
}
const db = await open({ name: 'test', collections })

const precise = {
  cards: collection({
    key: 'id',
    columns: {
      id: 'int4',
      size: enumOf('1', 'big'),
      sizes: nullable(arrayOf(enumOf('1', 'big'))),
      look: jsonb<{ dark: boolean }>(),
    },
  }),
}

interface Card {
  id: number
  size: '1' | 'big'
  sizes: ('1' | 'big')[] | null
  look: { dark: boolean }
}

declare function rowOf<R>(live: Live<R>): R

type User = { -readonly [N in keyof typeof userColumns]: Row<typeof userColumns>[N] }

{
  const builder = kysely.createBuilder<typeof collections>()
  const tasks = builder.selectFrom('tasks')
  const joined = tasks.leftJoin('users', 'users.id', 'user_id').select(['tasks.id', 'done', 'tags', 'name'])
  exactly<{ id: string; done: boolean; tags: string[]; name: string | null }>()(
    rowOf(kysely.live(db, joined)),
    true,
  )

  const nested = tasks.select((eb) => [
    jsonObjectFrom(eb.selectFrom('users').select(['users.id', 'name', 'photo', 'scores'])).as('user'),
    jsonArrayFrom(eb.selectFrom('tasks').select(['done', 'meta'])).as('others'),
  ])
  const { user, others } = rowOf(kysely.live(db, nested))
  user satisfies User | null
  exactly<NonDehydrateable<bigint> | undefined>()(user?.id, true)
  others satisfies { done: boolean; meta: Json }[]

  const cards = kysely.createBuilder<typeof precise>().selectFrom('cards')
  rowOf(kysely.live(db, cards.selectAll())) satisfies Card
  const inJson = cards.select(jsonArrayFrom(cards.select(['id', 'size', 'sizes', 'look'])).as('all'))
  rowOf(kysely.live(db, inJson)).all satisfies Card[]
  cards.where('size', 'in', ['1', 'big'])
  // @ts-expect-error: no such label
  cards.where('size', '=', 'huge')

  tasks.where('user_id', '=', 1n)
  // @ts-expect-error: no such collection
  builder.selectFrom('taks')
  // @ts-expect-error: no such column
  tasks.select('title')
  // @ts-expect-error: the column is a boolean
  tasks.where('done', '=', 'yes')
  // @ts-expect-error: the builder only reads
  builder.deleteFrom('tasks')
}

{
  const builder = drizzle.createBuilder(collections)
  const { users, tasks } = drizzle.tablesOf(collections)
  exactly<User>()(rowOf(drizzle.live(db, builder.select().from(users))), true)

  const joined = builder
    .select({ done: tasks.done, user: users })
    .from(tasks)
    .leftJoin(users, eq(users.id, tasks.user_id))
  exactly<{ done: boolean; user: User | null }>()(rowOf(drizzle.live(db, joined)), true)
  const totals = builder
    .select({ n: count(), last: max(users.id) })
    .from(users)
    .limit(1)
  exactly<{ n: number; last: bigint | null }>()(rowOf(drizzle.live(db, totals)), true)

  const related = builder.query.users.findMany({
    columns: { name: true },
    with: { tasks: { columns: { done: true }, with: { user: true } } },
  })
  exactly<{ name: string; tasks: { done: boolean; user: User | null }[] }>()(
    rowOf(drizzle.live(db, related)),
    true,
  )
  exactly<{ id: number }>()(rowOf(drizzle.live(db, builder.query.notes.findFirst())), true)

  const { cards } = drizzle.tablesOf(precise)
  exactly<Card>()(rowOf(drizzle.live(db, builder.select().from(cards))), true)
  // @ts-expect-error: no such label
  eq(cards.size, 'huge')

  // @ts-expect-error: no such column
  tasks.title
  // @ts-expect-error: the column is a boolean
  eq(tasks.done, 'yes')
  // @ts-expect-error: Drizzle has no relation through a junction
  builder.query.users.findMany({ with: { peers: true } })
  // @ts-expect-error: the builder only reads
  builder.delete(tasks)
}
