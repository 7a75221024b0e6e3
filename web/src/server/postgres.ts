// What the handler needs of a Postgres driver, and the pieces of SQL that its statements share.

import { isObject } from './json.js'
import type { Row } from './op.js'

/** The part of a connection that the handler uses. A `pg.PoolClient` fits. */
export interface Client {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[]; rowCount: number | null }>
  /** Gives the connection back to its pool, or closes it if `destroy` is true. */
  release(destroy?: boolean): void
  on?(event: 'error', listener: () => void): unknown
  off?(event: 'error', listener: () => void): unknown
}

/** The part of a connection pool that the handler uses. A `pg.Pool` fits. */
export interface Pool<Tx extends Client = Client> {
  connect(): Promise<Tx>
  /** Never called. It stands for the second overload in `pg`, so that TypeScript infers `Tx` from the first. */
  connect(callback: never): void
}

/** Returns the SQLSTATE of an error that Postgres sent, and '' for any other error. */
export function sqlState(error: unknown): string {
  const isFromPostgres = isObject(error) && typeof error.severity === 'string'
  return isFromPostgres ? String(error.code) : ''
}

/** Returns the name of the constraint that an error of Postgres's is about, and '' for any other error. */
export function brokenConstraint(error: unknown): string {
  return isObject(error) && typeof error.constraint === 'string' ? error.constraint : ''
}

/** Quotes a column's name. The name must be one that the app has listed. */
export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}

export function identifiers(names: readonly string[]): string {
  return names.map(identifier).join(', ')
}

/** The values of one statement. Whatever a client sent reaches Postgres through these, and never as SQL. */
export class Parameters {
  readonly values: string[] = []

  /** Adds Postgres's text for a value of this type, and returns the SQL that stands for it. */
  text(text: string, type: string): string {
    this.values.push(text)
    return `$${this.values.length}::${type}`
  }

  json(value: unknown): string {
    return this.text(JSON.stringify(value), 'json')
  }
}

/** Returns a subquery in which Postgres converts these values from JSON to the types of the table's columns. */
export function typedRow(
  table: string,
  columns: readonly string[],
  values: Row,
  parameters: Parameters,
): string {
  // Starting from a row of NULLs spares absent columns their domains' checks.
  const nulls = `ROW((NULL::${table}).*)::${table}`
  const json = parameters.json(Object.fromEntries(columns.map((column) => [column, values[column]])))
  return `(SELECT ${identifiers(columns)} FROM json_populate_record(${nulls}, ${json}))`
}
