// What the published types infer from relations. Nothing runs this: `tsc -p web/test` checks it.

import {
  type Collection,
  type Columns,
  collection,
  createDatabase,
  type Database,
  type IncludeOf,
  type Query,
  type QueryOptions,
  type Row,
  type RowOf,
  type Schema,
  type WhereOf,
} from 'tabstep'
import * as react from 'tabstep/react'
import * as svelte from 'tabstep/svelte'
import * as vue from 'tabstep/vue'
import { exactly } from './exactly.js'

const schema = {
  users: collection({ key: 'id', columns: { id: 'int4', name: 'text' } }),
  labels: collection({ key: 'id', columns: { id: 'int4', name: 'text' } }),
  tags: collection({ key: ['issue', 'label'], columns: { issue: 'int8', label: 'int4' } }),
  issues: collection({
    key: 'id',
    columns: { id: 'int8', by: 'int4?' },
    relations: {
      author: { one: 'users', on: { by: 'id' } },
      comments: { many: 'comments', on: { id: 'issue' }, cascade: true },
      labels: { many: 'labels', through: 'tags', on: { id: 'issue' }, to: { label: 'id' } },
    },
  }),
  comments: collection({
    key: 'id',
    columns: { id: 'int4', issue: 'int8', reply_to: 'int4?' },
    defaults: { reply_to: null },
    relations: {
      about: { one: 'issues', on: { issue: 'id' } },
      replies: { many: 'comments', on: { id: 'reply_to' } },
    },
  }),
}

type Named = { readonly id: number; readonly name: string }
type Issue = { readonly id: bigint; readonly by: number | null }
type Comment = { readonly id: number; readonly issue: bigint; readonly reply_to: number | null }
type WithAuthor = { readonly id: bigint; readonly by: number | null; readonly author: Named | null }

const db = createDatabase({ name: 'test', collections: schema })
const { issues, comments, users } = db.collections

exactly<readonly Issue[]>()(await issues.query().once(), true)
exactly<readonly WithAuthor[]>()(await issues.query({ include: { author: true } }).once(), true)
exactly<WithAuthor | undefined>()(await issues.get(1, { include: { author: true } }), true)
exactly<Issue | undefined>()(await issues.get(1, { signal: AbortSignal.abort() }), true)

const [deep] = await issues
  .query({
    where: { labels: { some: { name: 'bug' } }, OR: [{ comments: { none: { replies: { some: {} } } } }] },
    after: { id: 1 },
    include: {
      labels: { orderBy: { name: 'asc' }, where: { name: { like: 'a%' } } },
      comments: {
        limit: 3,
        include: { about: { include: { author: true } }, replies: { count: true, where: { id: 1 } } },
      },
    },
  })
  .once()
exactly<readonly Named[] | undefined>()(deep?.labels, true)
exactly<WithAuthor | null | undefined>()(deep?.comments[0]?.about, true)
exactly<number | undefined>()(deep?.comments[0]?.replies, true)
issues.query({ before: deep })
issues.count({ where: { author: { none: {} } } })

declare const wanted: boolean
const [maybe] = await comments.query({ include: { replies: wanted } }).once()
if (maybe) exactly<readonly Comment[] | undefined>()(maybe.replies, true)

// Options can be kept apart from their query, and name its rows.
const include = { author: true } satisfies IncludeOf<typeof schema, 'issues'>
const where: WhereOf<typeof schema, 'issues'> = { author: { some: { name: 'a' } } }
declare const named: RowOf<typeof schema, 'issues', typeof include>
exactly<WithAuthor>()(named, true)
exactly<readonly WithAuthor[]>()(await issues.query({ where, include }).once(), true)
issues.query({ include, initialRows: [{ id: '1', author: { id: 1, name: 'a' } }] })

// Code that knows of no relations takes a database that has some.
export const widen = <S extends Schema>(given: Database<S>): Database<Schema> => given
export const plain: Collection<typeof schema.users.columns, 'id'> = users
export const related: Collection<typeof schema.issues.columns, 'id'> = issues
export function page<C extends Columns, K>(from: Collection<C, K>, options: QueryOptions<C>): Query<Row<C>> {
  return from.query(options)
}
exactly<readonly Issue[]>()(await page(issues, {}).once(), true)
const flatOptions: QueryOptions<typeof schema.issues.columns> = { where: { by: 1 } }
exactly<readonly Issue[]>()(await issues.query(flatOptions).once(), true)

// What a query includes is never inferred from the type that it is given to.
export const annotated: Query<Issue> = issues.query({ initialRows: [{ id: 1 }] })
// @ts-expect-error: the author was not included
export const unmet: Query<WithAuthor> = issues.query()

const inReact = react.createTabstep<typeof schema>()
const inVue = vue.createTabstep(db)
const inSvelte = svelte.createTabstep(db)

export function useBindings() {
  type Rows = readonly WithAuthor[]
  exactly<Rows>()(
    inReact.useQuery((db) => db.collections.issues.query({ include: { author: true } })).rows,
    true,
  )
  exactly<Rows>()(inReact.useSuspenseQuery((db) => db.collections.issues.query({ include })).rows, true)
  exactly<Rows>()(
    inVue.useQuery((db) => db.collections.issues.query({ include: { author: true } })).value.rows,
    true,
  )
  exactly<Rows>()(
    inSvelte.useQuery((db) => db.collections.issues.query({ include: { author: true } })).current.rows,
    true,
  )
}

// @ts-expect-error: no such relation
issues.query({ include: { author: true, autor: true } })
// @ts-expect-error: the collection has no relations
users.query({ include: { issues: true } })
// @ts-expect-error: no such relation, further in
issues.query({ include: { comments: { include: { about: true, author: true } } } })
// @ts-expect-error: no such option
issues.query({ include: { comments: { limit: 1, order: { id: 'asc' } } } })
// @ts-expect-error: one row has no limit
issues.query({ include: { author: { where: {}, limit: 1 } } })
// @ts-expect-error: no such column in the related rows
issues.query({ include: { labels: { where: { id: 1, title: 'a' } } } })
// @ts-expect-error: no such column to sort by
issues.query({ include: { labels: { orderBy: { id: 'asc', title: 'asc' } } } })
// @ts-expect-error: not the column's type
issues.query({ where: { labels: { some: { name: 1 } } } })
// @ts-expect-error: a relation takes some or none
issues.query({ where: { author: { name: 'a' } } })
// @ts-expect-error: it was not included
deep?.author
// @ts-expect-error: no such column
issues.query({ after: { id: 1, rank: 1 } })
// @ts-expect-error: an initial row lacks what the query includes
issues.query({ include, initialRows: [{ id: 1 }] })
// @ts-expect-error: a relation starts from a column of its own collection
collection({ key: 'id', columns: { id: 'int4' }, relations: { owner: { one: 'users', on: { by: 'id' } } } })
// @ts-expect-error: no such collection
createDatabase({ name: 'test', collections: schema, atomic: [['issues', 'tag']] })
