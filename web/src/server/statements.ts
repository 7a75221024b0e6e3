// Runs the SQL for one op, which has been checked against its table and authorised.

import { type ChangeSql, changeSql } from './changes.js'
import { columnType } from './column-types.js'
import type { Op, Row } from './op.js'
import type { Table } from './options.js'
import { type Client, identifier, identifiers, Parameters, typedRow } from './postgres.js'
import { quoted, Refusal } from './refusal.js'
import { expectation, type Requirement } from './requirements.js'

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
  if (!row) throw new Refusal('a trigger skipped the insert, so the row has no key')
  const values: unknown[] = JSON.parse(row.key)
  return Object.fromEntries(serverSetKey.map((column, index) => [column, values[index]]))
}

export async function upsertRow(tx: Client, table: Table, op: Op): Promise<void> {
  // If the server sets the key, an upsert can change a row but not add one, whose key the client would choose.
  if (table.serverSetKey?.length) return updateRow(tx, { ...table, rejectMissing: true }, op)

  const parameters = new Parameters()
  const assignments = setColumns(table, op)
    .map(identifier)
    .map((column) => `${column} = EXCLUDED.${column}`)
  const onConflict = assignments.length > 0 ? `DO UPDATE SET ${assignments.join(', ')}` : 'DO NOTHING'
  const insert = insertSql(table, op, parameters)
  await tx.query(`${insert} ON CONFLICT (${identifiers(table.key)}) ${onConflict}`, parameters.values)
}

export async function updateRow(tx: Client, table: Table, op: Op): Promise<void> {
  const changes: ChangeSql[] = []
  for (const [column, change] of Object.entries(op.changes)) {
    changes.push(await changeSql(tx, table, column, change))
  }
  const requirements = changes.flatMap((change) => change.requirement ?? [])
  const mustExist = op.expect !== undefined || table.rejectMissing
  let isGone = false
  if (mustExist || requirements.length > 0) isGone = !(await lockAndCheckRow(tx, table, op, requirements))
  if (mustExist && isGone) throw rowIsGone(op)

  const parameters = new Parameters()
  const assignments = changes.map((change) => `${identifier(change.column)} = ${change.newValue(parameters)}`)
  const columns = setColumns(table, op)
  if (columns.length > 0) {
    assignments.push(`(${identifiers(columns)}) = ${typedRow(table.name, columns, op.values, parameters)}`)
  }
  if (assignments.length === 0) return
  let where = whereKey(table, op, parameters)
  // Postgres still refuses a bad operand. A row that has appeared since was not checked, and stays as it is.
  if (isGone) where += ' AND false'
  await tx.query(`UPDATE ${table.name} AS stored SET ${assignments.join(', ')} ${where}`, parameters.values)
}

export async function deleteRow(tx: Client, table: Table, op: Op): Promise<void> {
  if (op.expect) {
    const exists = await lockAndCheckRow(tx, table, op, [])
    if (!exists) throw rowIsGone(op)
  }
  const parameters = new Parameters()
  const where = whereKey(table, op, parameters)
  await tx.query(`DELETE FROM ${table.name} ${where}`, parameters.values)
}

/**
 * Returns whether the op's row exists. Refuses a row that lacks the expected values, or fails another of the
 * requirements. The lock keeps the answer true until the write commits.
 */
async function lockAndCheckRow(tx: Client, table: Table, op: Op, others: Requirement[]): Promise<boolean> {
  const requirements: Requirement[] = []
  for (const [column, value] of Object.entries(op.expect ?? {})) {
    requirements.push(await expectation(tx, table, column, value))
  }
  requirements.push(...others)

  const parameters = new Parameters()
  const conditions = requirements.map((requirement) => requirement.condition(parameters))
  const { rows } = await tx.query(
    `SELECT to_json(ARRAY[${conditions.join(', ')}]::bool[])::text AS met
    FROM ${table.name} AS stored ${whereKey(table, op, parameters)} FOR NO KEY UPDATE`,
    parameters.values,
  )
  const [row] = rows as { met: string }[]
  if (!row) return false
  const met: unknown[] = JSON.parse(row.met)
  const unmet = requirements.find((_, index) => !met[index])
  if (unmet) throw new Refusal(unmet.reason)
  return true
}

function rowIsGone(op: Op): Refusal {
  return new Refusal(`the row of ${quoted(op.collection)} is gone`)
}

/** Returns the columns outside the key that the op sets to fixed values. */
function setColumns(table: Table, op: Op): string[] {
  return table.columns.filter((column) => Object.hasOwn(op.values, column) && !table.key.includes(column))
}

function insertSql(table: Table, op: Op, parameters: Parameters): string {
  const givenKey = table.key.filter((column) => !table.serverSetKey?.includes(column))
  const columns = [...givenKey, ...setColumns(table, op)]
  if (columns.length === 0) return `INSERT INTO ${table.name} DEFAULT VALUES`
  return `INSERT INTO ${table.name} (${identifiers(columns)}) ${typedRow(table.name, columns, op.values, parameters)}`
}

function whereKey(table: Table, op: Op, parameters: Parameters): string {
  return `WHERE (${identifiers(table.key)}) = ${typedRow(table.name, table.key, op.key, parameters)}`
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
