// What the published types infer from a declaration. Nothing runs this: `tsc -p web/test` checks it.

import { collection, createDatabase, electric, type Json, open } from 'tabstep'
import { exactly } from './exactly.js'

const source = electric({ url: '/v1/shape', params: { table: 'issues' } })

const issues = collection({
  key: 'id',
  columns: {
    id: 'int8',
    title: 'text',
    due: 'timestamptz?',
    labels: 'text[]',
    cost: 'numeric',
    file: 'bytea',
    extra: 'jsonb',
  },
  indexes: [['title', 'due']],
  source,
})

interface Issue {
  readonly id: bigint
  readonly title: string
  readonly due: string | null
  readonly labels: string[]
  readonly cost: string
  readonly file: Uint8Array
  readonly extra: Json
}

const members = collection({
  key: ['team', 'id'],
  columns: { team: 'text', id: 'int4', nick: 'text?' },
  async source(ctx) {
    exactly<(string | null)[]>()(
      (await ctx.baseline()).map((row) => row.nick),
      true,
    )
    const tx = ctx.begin()
    tx.upsert({ team: 'a', id: 1 })
    tx.update({ team: 'a', id: 1 }, { nick: null })
    tx.delete(['a', 1])
    // @ts-expect-error: a column that is not nullable is missing
    tx.upsert({ team: 'a' })
    // @ts-expect-error: no such column
    tx.update(['a', 1], { name: 'b' })
    // @ts-expect-error: the key's columns are swapped
    tx.delete([1, 'a'])
    // @ts-expect-error: a cursor is JSON
    await tx.commit(1n)
    // @ts-expect-error: a subset names only declared columns
    ctx.onSubset(({ where }) => void where.name)
  },
})

// @ts-expect-error: the key is not a column
collection({ key: 'uid', columns: { id: 'int4' }, source })
// @ts-expect-error: not Postgres's short name
collection({ key: 'id', columns: { id: 'integer' }, source })
// @ts-expect-error: the index names no column
collection({ key: 'id', columns: { id: 'int4' }, indexes: [['rank']], source })

const { collections } = await open({ name: 'test', collections: { issues, members } })
const live = collections.issues

exactly<Issue | undefined>()(await live.get(1n), true)
exactly<readonly Issue[]>()(await live.query().once(), true)
live.query().subscribe(({ rows }) => exactly<readonly Issue[]>()(rows, true))
await collections.members.get({ team: 'a', id: 1 })
live.query({
  where: { due: { lt: new Date() }, labels: { contains: 'bug' }, OR: [{ due: null }, { NOT: { id: 1 } }] },
  orderBy: [{ due: 'desc' }, { title: 'asc' }],
})

const created = createDatabase({ name: 'test', collections: { issues, members } })
exactly<typeof collections>()(created.collections, true)
created.collections.issues.query({ initialRows: await live.query().once() })
// @ts-expect-error: an initial row lacks columns
created.collections.issues.query({ initialRows: [{ id: 1 }] })

// @ts-expect-error: no such collection
collections.users
// @ts-expect-error: half of a key
await collections.members.get({ team: 'a' })
// @ts-expect-error: not the key's type
await live.get(true)
// @ts-expect-error: no such column
live.query({ where: { titel: 'a' } })
// @ts-expect-error: no such column, further in
live.query({ where: { OR: [{ NOT: { titel: 'a' } }] } })
// @ts-expect-error: not the column's type
live.query({ where: { title: { in: [1] } } })
// @ts-expect-error: only text has patterns
live.query({ where: { cost: { like: '1%' } } })
// @ts-expect-error: JSON can only be tested for null
live.query({ where: { extra: { gt: 1 } } })
// @ts-expect-error: an undefined condition
live.query({ where: { title: undefined } })
// @ts-expect-error: no such direction
live.query({ orderBy: { title: 'up' } })
