// Asks Postgres for the types of columns. Nothing is cached, so a migration needs no restart.

import type { Table } from './options.js'
import { type Client, identifier, sqlState } from './postgres.js'
import { Refusal } from './refusal.js'

/** A column's type, without its domain, length or precision. */
export interface ColumnType {
  /** The type as Postgres spells it in SQL, such as `bigint` or `text[]`. */
  sql: string
  isArray: boolean
  /** Whether it is `json` or `jsonb`, or an array of either. */
  holdsJson: boolean
}

const UNDEFINED_FUNCTION = '42883'

export async function columnType(tx: Client, table: Table, column: string): Promise<ColumnType> {
  // COALESCE with an untyped NULL turns a domain into its base type.
  const { rows } = await tx.query(
    `SELECT format_type(pg_typeof(COALESCE((NULL::${table.name}).${identifier(column)}, NULL)), -1) AS sql`,
  )
  const { sql } = rows[0] as { sql: string }
  return { sql, isArray: sql.endsWith('[]'), holdsJson: /^jsonb?(\[\])?$/.test(sql) }
}

/** Refuses a type whose values cannot be compared, such as `point`. */
export async function requireComparable(tx: Client, type: ColumnType): Promise<void> {
  try {
    // Asking apart from the op's own statement keeps a trigger's missing function from looking like a refusal.
    await tx.query(`SELECT NULL::${type.sql} ORDER BY 1`)
  } catch (error) {
    if (sqlState(error) !== UNDEFINED_FUNCTION) throw error
    throw new Refusal('expect, add and remove need a column whose values Postgres can compare')
  }
}
