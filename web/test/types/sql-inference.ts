// The types of SQL, counts and search. Nothing runs this: `tsc -p web/test` checks it.

import { type CountResult, collection, open, type SqlFragment, sql } from 'tabstep'
import { exactly } from './exactly.js'

const columns = { id: 'int8', title: 'text' } as const
const db = await open({
  name: 'test',
  collections: { notes: collection({ key: 'id', columns, search: ['title'] }) },
})
const { notes } = db.collections

exactly<readonly Record<string, unknown>[]>()(await db.sql`select 1`.once(), true)
db.sql<{ n: number }>`select 1 n`.subscribe(({ rows }) => exactly<readonly { n: number }[]>()(rows, true))
db.sql`select ${null}, ${'a'}, ${1}, ${1n}, ${true}, ${new Date()}, ${new Uint8Array()}, ${[1n]}, ${{ a: [1] }}`
// @ts-expect-error: null stands for no value
db.sql`select ${undefined}`
// @ts-expect-error: a statement is not a value
db.sql`select * from (${db.sql`select 1`})`
// @ts-expect-error: a string could have values pasted into it
db.sql('select 1')
// @ts-expect-error: a statement has its own limit
db.sql`select 1`.setLimit(1)

const condition: SqlFragment = sql`id in ${sql.list([1n, 2n])} and ${sql.join([sql`a`, sql`b`], sql`or`)}`
exactly<readonly { n: number }[]>()(await db.sql<{ n: number }>`select 1 n where ${condition}`.once(), true)
exactly<readonly Record<string, unknown>[]>()(await db.sql({ text: 'select ?', params: [1] }).once(), true)
exactly<readonly unknown[][]>()(await db.sql({ text: 'select 1', rows: 'array' }).once(), true)
exactly<readonly [number][]>()(await db.sql<[number]>({ text: 'select 1', rows: 'array' }).once(), true)
// @ts-expect-error: only sql makes a fragment
const lookalike: SqlFragment = { bound: { text: '1', args: [] } }
// @ts-expect-error: a string could have values pasted into it
sql('1')
// @ts-expect-error: a separator is a fragment
sql.join([lookalike], 'or')
// @ts-expect-error: a param is a value
db.sql({ text: 'select ?', params: [condition] })

exactly<number>()(await notes.count({ where: { id: { gt: 1n } }, search: 'a' }).once(), true)
exactly<CountResult>()(notes.count().current, true)
// @ts-expect-error: no such column
notes.count({ where: { titel: 'a' } })
// @ts-expect-error: a count has no limit
notes.count({ limit: 1 })

notes.query({ search: 'a', limit: 1 }).setLimit(2)
// @ts-expect-error: a search is text
notes.query({ search: /a/ })
// @ts-expect-error: no such column
collection({ key: 'id', columns, search: ['body'] })
