// Live queries that are built with Drizzle.

import {
  createTableRelationsHelpers,
  extractTablesRelationalConfig,
  is,
  Param,
  Placeholder,
} from 'drizzle-orm'
import { BaseSQLiteDatabase } from 'drizzle-orm/sqlite-core'
import { RemotePreparedQuery, SQLiteRemoteSession } from 'drizzle-orm/sqlite-proxy'
import { type Database, type Live, type Schema, sql, TabstepError } from '../../index.js'
import { LiveDialect, type OutlinedQuery } from './dialect.js'
import { type DrizzleSchema, type Tables, toSchema, toTables } from './tables.js'

export type { Tables }

/** The part of a Drizzle database that builds queries which read. */
export type Builder<S extends Schema> = Pick<
  BaseSQLiteDatabase<'async', unknown, DrizzleSchema<S>>,
  'select' | 'selectDistinct' | 'query' | 'with' | '$with' | '$count'
>

/** Makes a table of Drizzle's from each collection's declaration. */
export function tablesOf<const S extends Schema>(collections: S): Tables<S> {
  return toTables(sql['~describeTables'](collections)) as unknown as Tables<S>
}

/** Makes a Drizzle database that only builds queries, for `live`. Its `query` knows the declared relations. */
export function createBuilder<const S extends Schema>(collections: S): Builder<S> {
  const described = sql['~describeTables'](collections)
  const fullSchema = toSchema(described)
  const { tables, tableNamesMap } = extractTablesRelationalConfig(fullSchema, createTableRelationsHelpers)
  const schema = { fullSchema, schema: tables, tableNamesMap }
  const dialect = new LiveDialect(described)
  const session = new SQLiteRemoteSession(refuseToRun, dialect, schema)
  return new BaseSQLiteDatabase('async', dialect, session, schema) as unknown as Builder<S>
}

async function refuseToRun(): Promise<never> {
  throw new TabstepError('invalid-query', 'this builder runs nothing; await live(db, query).once() instead')
}

/** A select, a `findMany` or a `findFirst`. */
interface DrizzleQuery<Result> {
  readonly _: { readonly result: Result }
  prepare(): unknown
}

/** A `findFirst` has one row or none. */
type RowIn<Result> = Result extends readonly (infer R)[] ? R : NonNullable<Result>

/** Describes a live statement, as `db.sql` does, from a query of `createBuilder`'s. */
export function live<S extends Schema, Result>(
  db: Database<S>,
  query: DrizzleQuery<Result>,
): Live<RowIn<Result>> {
  const prepared = typeof query?.prepare === 'function' ? query.prepare() : undefined
  const built: (OutlinedQuery & { method: string }) | undefined = is(prepared, RemotePreparedQuery)
    ? prepared.getQuery()
    : undefined
  if (typeof db?.['~statement'] !== 'function' || !is(prepared, RemotePreparedQuery) || !built?.outline) {
    const message =
      'live() takes a database, and a select, findMany or findFirst from the createBuilder() of tabstep/drizzle'
    throw new TabstepError('invalid-query', message)
  }
  if (built.params.some((param) => is(param, Placeholder) || is(param, Param))) {
    throw new TabstepError(
      'invalid-query',
      'live() cannot fill a sql.placeholder(); put the value in its place',
    )
  }
  return db['~statement'](built.sql, built.params, {
    name: JSON.stringify(['drizzle', built.outline]),
    allowsSameNames: true,
    toRow(row) {
      const values = row.columns.map((_, i) => row.stored(i))
      const mapped = prepared.mapAllResult([values])
      return built.method === 'get' ? mapped : (mapped as unknown[])[0]
    },
  }) as Live<RowIn<Result>>
}
