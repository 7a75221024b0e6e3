// Live queries that are built with Kysely.

import {
  createQueryId,
  DummyDriver,
  Kysely,
  type NonDehydrateable,
  type SelectQueryBuilder,
  SelectQueryNode,
  type Simplify,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely'
import type { RowFormat } from '../../api/sql.js'
import { type Database, type Live, type Row, type Schema, TabstepError } from '../../index.js'
import { Rewriter } from './rewriter.js'
import { Scope } from './scope.js'
import { type Field, readValue } from './value-types.js'

/** Kysely's JSON helpers would type these as a number or a string. `live` gives them as they are. */
type KeptScalar<V> = V extends bigint | Uint8Array | `${number}` ? NonDehydrateable<V> : V

/** A tuple, which only typed JSON can hold, stays as it is. */
type KeptInJson<V> = V extends (infer Element)[]
  ? Element[] extends V
    ? KeptScalar<Element>[]
    : V
  : KeptScalar<V>

/** Kysely's type of a database with these collections. */
export type Tables<S extends Schema> = {
  [N in keyof S]: { -readonly [C in keyof S[N]['columns']]: KeptInJson<Row<S[N]['columns']>[C]> }
}

/** The part of Kysely that builds queries which read. */
export type Builder<S extends Schema> = Pick<
  Kysely<Tables<S>>,
  'selectFrom' | 'selectNoFrom' | 'with' | 'withRecursive' | 'fn' | 'case' | 'dynamic'
>

class RefusingDriver extends DummyDriver {
  override async acquireConnection(): Promise<never> {
    throw new TabstepError('invalid-query', 'this builder runs nothing; await live(db, query).once() instead')
  }
}

/** Makes a Kysely that only builds queries, for `live`. `S` is the type of the database's collections. */
export function createBuilder<S extends Schema>(): Builder<S> {
  return new Kysely<Tables<S>>({
    dialect: {
      createAdapter: () => new SqliteAdapter(),
      createDriver: () => new RefusingDriver(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
      createQueryCompiler: () => new SqliteQueryCompiler(),
    },
  })
}

/** Describes a live statement, as `db.sql` does, from a select of Kysely's. */
export function live<S extends Schema, DB, TB extends keyof DB, O>(
  db: Database<S>,
  query: SelectQueryBuilder<DB, TB, O>,
): Live<Simplify<O>> {
  const node = typeof query?.toOperationNode === 'function' ? query.toOperationNode() : undefined
  if (typeof db?.['~statement'] !== 'function' || !node || !SelectQueryNode.is(node)) {
    const message =
      "live() takes a database and a select of Kysely's, as in live(db, builder.selectFrom(…).selectAll())"
    throw new TabstepError('invalid-query', message)
  }
  const scope = new Scope((name) => db['~table'](name))
  const rewritten = new Rewriter(scope).transformNode(node)
  const { sql, parameters } = new SqliteQueryCompiler().compileQuery(rewritten, createQueryId())
  return db['~statement'](sql, parameters, rowFormat(scope.enter(node).selected)) as Live<Simplify<O>>
}

/** Of two columns with one name, the last is kept, as Kysely's own drivers do. */
function rowFormat(fields: Field[]): RowFormat<unknown> {
  const types = new Map(fields.map(({ name, type }) => [name, type]))
  return {
    name: JSON.stringify(['kysely', fields.map(({ type }) => type?.name)]),
    allowsSameNames: types.size < fields.length,
    toRow(row) {
      const entries = row.columns.map((column, i) => {
        const name = types.has(column.name) ? column.name : column.name.replace(/:\d+$/, '')
        const type = types.get(name)
        return [name, type ? readValue(type, row.stored(i)) : row.value(i)]
      })
      return Object.fromEntries(entries)
    },
  }
}
