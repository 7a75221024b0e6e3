// Runs the SQL for one op, which has been checked against its table and authorised.

import { type ChangeSql, changeSql } from './changes.js'
import { columnType, isComparable } from './column-types.js'
import type { Op, Row } from './op.js'
import type { Table } from './options.js'
import { type Client, identifier, identifiers, Parameters } from './postgres.js'
import { quoted, Refusal } from './refusal.js'

/** Inserts the row, and returns the key columns that the server set. */
export async function insertRow(tx: Client, table: Table, op: Op): Promise<Row> {
  const parameters = new Parameters()
  const insert = insertSql(table, op, parameters)
  const serverSetKey = table.serverSetKey ?? []
  if (serverSetKey.length === 0) {
    await tx.query(insert, parameters.values)
    return {}
  }
  const returned: string[] = []
  for (const column of serverSetKey) returned.push(await keyAsJson(tx, table, column))
  // The key comes back as text, so that the pool's own parsers of types have no say in it.
  const returning = `RETURNING json_build_array(${returned.join(', ')})::text AS key`
  const { rows } = await tx.query(`${insert} ${returning}`, parameters.values)
  const [row] = rows as { key: string }[]
  if (!row) throw new Refusal(`the row was not inserted into ${quoted(op.collection)}, so it has no key`)
  const values: unknown[] = JSON.parse(row.key)
  return Object.fromEntries(serverSetKey.map((column, index) => [column, values[index]]))
}

export async function upsertRow(tx: Client, table: Table, op: Op): Promise<void> {
  const parameters = new Parameters()
  const assignments = setColumns(table, op)
    .map(identifier)
    .map((column) => `${column} = EXCLUDED.${column}`)
  const onConflict = assignments.length > 0 ? `DO UPDATE SET ${assignments.join(', ')}` : 'DO NOTHING'
  const insert = insertSql(table, op, parameters)
  await tx.query(`${insert} ON CONFLICT (${identifiers(table.key)}) ${onConflict}`, parameters.values)
}

/** Returns whether there was a row with the op's key and the values that it expects. */
export async function updateRow(tx: Client, table: Table, op: Op): Promise<boolean> {
  const changes: ChangeSql[] = []
  for (const [column, change] of Object.entries(op.changes)) {
    changes.push(await changeSql(tx, table, column, change))
  }
  const columns = setColumns(table, op)
  const obstacles = changes.flatMap((change) => change.obstacle ?? [])
  if (columns.length === 0 && changes.length === 0) return lockRow(tx, table, op, [])
  if (obstacles.length > 0 && !(await lockRow(tx, table, op, obstacles))) return false

  const parameters = new Parameters()
  const assignments = changes.map((change) => `${identifier(change.column)} = ${change.newValue(parameters)}`)
  if (columns.length > 0) {
    assignments.push(`(${identifiers(columns)}) = ${typedRow(table, columns, op.values, parameters)}`)
  }
  const where = await whereSql(tx, table, op, parameters)
  const update = `UPDATE ${table.name} AS stored SET ${assignments.join(', ')} ${where}`
  const { rowCount } = await tx.query(update, parameters.values)
  return rowCount !== 0
}

/** Returns whether there was a row with the op's key and the values that it expects. */
export async function deleteRow(tx: Client, table: Table, op: Op): Promise<boolean> {
  const parameters = new Parameters()
  const where = await whereSql(tx, table, op, parameters)
  const { rowCount } = await tx.query(`DELETE FROM ${table.name} AS stored ${where}`, parameters.values)
  return rowCount !== 0
}

/** Locks the op's row as an update would, and returns whether it is there. Refuses a row that has an obstacle. */
async function lockRow(tx: Client, table: Table, op: Op, obstacles: NonNullable<ChangeSql['obstacle']>[]) {
  const parameters = new Parameters()
  const conditions = obstacles.map((obstacle) => obstacle.condition)
  const where = await whereSql(tx, table, op, parameters)
  const { rows } = await tx.query(
    `SELECT to_json(ARRAY[${conditions.join(', ')}]::bool[])::text AS found
    FROM ${table.name} AS stored ${where} FOR NO KEY UPDATE`,
    parameters.values,
  )
  const [row] = rows as { found: string }[]
  if (!row) return false
  const found: unknown[] = JSON.parse(row.found)
  const obstacle = obstacles.find((_, index) => found[index])
  if (obstacle) throw new Refusal(obstacle.reason)
  return true
}

/** Returns the columns outside the key that the op sets to fixed values. */
function setColumns(table: Table, op: Op): string[] {
  return table.columns.filter((column) => Object.hasOwn(op.values, column))
}

function insertSql(table: Table, op: Op, parameters: Parameters): string {
  const givenKey = table.key.filter((column) => !table.serverSetKey?.includes(column))
  const columns = [...givenKey, ...setColumns(table, op)]
  if (columns.length === 0) return `INSERT INTO ${table.name} DEFAULT VALUES`
  return `INSERT INTO ${table.name} (${identifiers(columns)}) ${typedRow(table, columns, op.values, parameters)}`
}

/** Returns a subquery in which Postgres converts these values from JSON to the types of their columns. */
function typedRow(table: Table, columns: readonly string[], values: Row, parameters: Parameters): string {
  // Starting from a row of NULLs spares absent columns their domains' checks.
  const nulls = `ROW((NULL::${table.name}).*)::${table.name}`
  const json = parameters.json(Object.fromEntries(columns.map((column) => [column, values[column]])))
  return `(SELECT ${identifiers(columns)} FROM json_populate_record(${nulls}, ${json}))`
}

/** Finds the op's row, if it has the expected values. Postgres checks them again after any wait for the row. */
async function whereSql(tx: Client, table: Table, op: Op, parameters: Parameters): Promise<string> {
  const conditions = [`(${identifiers(table.key)}) = ${typedRow(table, table.key, op.key, parameters)}`]
  const expected = op.expect ?? {}
  for (const [column, value] of Object.entries(expected)) {
    const stored = `stored.${identifier(column)}`
    if (value === null) {
      // The browser shows both SQL's NULL and JSON's null as null.
      conditions.push(`COALESCE(json_typeof(to_json(${stored})), 'null') = 'null'`)
      continue
    }
    const type = await columnType(tx, table, column)
    if (type.holdsJson || !(await isComparable(tx, type))) {
      throw new Refusal(`the column ${quoted(column)} of type ${type.sql} can only be expected to be null`)
    }
    conditions.push(`${stored} = ${typedRow(table, [column], expected, parameters)}`)
  }
  return `WHERE ${conditions.join(' AND ')}`
}

/** Returns SQL for a key column, whose JSON has the form that the column has in an op. */
async function keyAsJson(tx: Client, table: Table, column: string): Promise<string> {
  const type = await columnType(tx, table, column)
  const value = identifier(column)
  if (type.sql === 'bigint' || type.sql === 'numeric') return `${value}::text`
  if (type.sql === 'timestamp with time zone') {
    return `to_char(${value} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`
  }
  return value
}
