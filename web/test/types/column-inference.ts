// What each column type gives a row, and allows a filter, a key and a write. Nothing runs this: `tsc -p web/test` checks it.

import { type ColumnType, collection, type Json, type Key, open, type Row, type Where } from 'tabstep'
import { exactly } from './exactly.js'

type Holds<T extends ColumnType> = Row<{ column: T }>['column']
declare function held<T extends ColumnType>(...types: T[]): Holds<T>

exactly<boolean>()(held('bool'), true)
exactly<number>()(held('int2', 'int4', 'float4', 'float8'), true)
exactly<bigint>()(held('int8'), true)
exactly<string>()(held('numeric', 'text', 'varchar', 'bpchar', 'uuid'), true)
exactly<string>()(held('date', 'timestamp', 'timestamptz', 'time', 'timetz', 'interval'), true)
exactly<Json>()(held('json', 'jsonb'), true)
exactly<Uint8Array>()(held('bytea'), true)
exactly<bigint[] | null>()(held('int8[]?'), true)
// @ts-expect-error: `exactly` itself can fail, even for a type that fits
exactly<string | null>()(held('text'), true)

const columns = {
  id: 'int8',
  title: 'varchar',
  done: 'bool',
  rank: 'int4?',
  at: 'timestamptz',
  lunch: 'time',
  labels: 'text[]',
  extra: 'jsonb?',
} as const

collection({
  key: 'id',
  columns,
  indexes: [['done', 'at']],
  search: ['title', 'labels'],
  collate: { title: 'C' },
})
// @ts-expect-error: one of the key's columns is unknown
collection({ key: ['id', 'team'], columns })
// @ts-expect-error: the mark of null comes last
collection({ key: 'id', columns: { id: 'int4', labels: 'text?[]' } })
// @ts-expect-error: JSON has no order to index
collection({ key: 'id', columns, indexes: [['extra']] })
// @ts-expect-error: only text is searched
collection({ key: 'id', columns, search: ['rank'] })
// @ts-expect-error: only text has a collation
collection({ key: 'id', columns, collate: { rank: 'C' } })

const db = await open({ name: 'test', collections: { tasks: collection({ key: 'id', columns }) } })
const { tasks } = db.collections

for (const row of await tasks.query().once()) {
  await tasks.upsert(row)
  // @ts-expect-error: rows are frozen
  row.title = 'a'
  // @ts-expect-error: it may be null
  row.rank.toFixed()
  // @ts-expect-error: no such column
  row.titel
}

const mine: Where<typeof columns> = { rank: { gte: 1, notIn: [2, null] }, extra: { ne: null } }
tasks.query({ where: { AND: [mine, { title: { ilike: 'a%' }, labels: { contains: ['a', 'b'] } }] } })
// @ts-expect-error: no such operator
tasks.query({ where: { rank: { between: [1, 2] } } })
// @ts-expect-error: nothing is greater than null
tasks.query({ where: { rank: { gt: null } } })
// @ts-expect-error: `in` takes a list
tasks.query({ where: { rank: { in: 1 } } })
// @ts-expect-error: and a list needs `in`
tasks.query({ where: { rank: [1, 2] } })
// @ts-expect-error: OR takes a list
tasks.query({ where: { OR: { done: true } } })
// @ts-expect-error: not the type of the array's elements
tasks.query({ where: { labels: { contains: 1 } } })
// @ts-expect-error: an array has no patterns
tasks.query({ where: { labels: { like: 'a%' } } })
// @ts-expect-error: a number contains nothing
tasks.query({ where: { rank: { contains: 1 } } })
// @ts-expect-error: a time of day is not a Date
tasks.query({ where: { lunch: new Date() } })
// @ts-expect-error: no such column to sort by
tasks.query({ orderBy: [{ at: 'asc' }, { titel: 'asc' }] })
// @ts-expect-error: JSON has no order
tasks.query({ orderBy: { extra: 'asc' } })

const keys: Key<typeof columns, 'id'>[] = [1n, 1, '1']
for (const key of keys) await tasks.update(key, { rank: null, labels: ['a'], extra: { a: [1] } })
// @ts-expect-error: the column is not nullable
await tasks.update(1, { title: null })
// @ts-expect-error: an int4 is no bigint
await tasks.update(1, { rank: 1n })
// @ts-expect-error: one element is not an array
await tasks.update(1, { labels: 'a' })
// @ts-expect-error: a Date is not JSON
await tasks.update(1, { extra: new Date() })
// @ts-expect-error: an upsert takes a whole row
await tasks.upsert({ id: 1 })
// @ts-expect-error: a transaction is as strict
await db.write((tx) => tx.tasks.update(1, { done: 'yes' }))
