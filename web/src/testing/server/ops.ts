// Applies a write's ops as the handlers do in Postgres. docs/reference/uploads.md has the rules.

import { isPlainObject } from '../../base/check.js'
import type { Cell } from '../../bridge/protocol.js'
import type { Column } from '../../schema/table.js'
import { type Change, type Op, type Row, temporaryColumns } from '../../server/op.js'
import { quoted, Refusal } from '../../server/refusal.js'
import { type AssignedKey, TemporaryKeys } from '../../server/temporary-keys.js'
import type { Transaction } from './database.js'
import { addDecimals, compareCells } from './postgres-values.js'
import type { Cells, ServerTable } from './table.js'

/** Returns the keys that the server gave to the write's rows. */
export function applyOps(tx: Transaction, ops: Op[], version: 1 | 2): AssignedKey[] {
  const keys = new TemporaryKeys()
  for (const sent of ops) {
    const table = tx.database.table(sent.collection)
    const temporary = temporaryColumns(sent, version)
    const op = keys.replaceIn(sent, temporary)
    const key = toCells(table, op.key)
    const values = { ...toCells(table, op.values), ...key }
    for (const name of temporary) delete values[name]

    if (op.op !== 'insert') {
      changeRow(tx, table, op, tx.find(table, key), values)
      continue
    }
    const row = tx.insert(table, values)
    const realKey = temporary.map((name) => [name, keyAsJson(table.table.column(name), row[name])])
    if (temporary.length > 0) keys.add(sent, op, Object.fromEntries(realKey))
  }
  return keys.assigned
}

/** Applies an update, an upsert or a delete. Without `expect`, a row that is gone is no reason to refuse one. */
function changeRow(
  tx: Transaction,
  table: ServerTable,
  op: Op,
  stored: Cells | undefined,
  values: Cells,
): void {
  if (op.expect) checkExpected(table, op, stored)
  if (op.op === 'upsert') {
    // Postgres makes the whole new row before it looks for a conflict.
    const inserted = table.completeRow(values)
    tx.put(table, stored ? { ...stored, ...values } : inserted)
  } else if (stored && op.op === 'update') {
    const changed = Object.entries(op.changes).map(([name, change]) => [
      name,
      applyChange(table, table.table.column(name), stored[name] ?? null, change),
    ])
    tx.put(table, { ...stored, ...values, ...Object.fromEntries(changed) })
  } else if (stored) {
    tx.delete(table, stored)
  }
}

function checkExpected(table: ServerTable, op: Op, stored: Cells | undefined): void {
  if (!stored) throw new Refusal(`the row of ${quoted(op.collection)} is gone`)
  for (const [name, expected] of Object.entries(op.expect ?? {})) {
    const column = table.table.column(name)
    const cell = stored[name] ?? null
    const isMet =
      expected === null
        ? table.table.decodeValue(column, cell) === null
        : compareCells(column, cell, toCell(table, column, expected)) === 0
    if (!isMet) throw new Refusal(`the column ${quoted(name)} does not have the expected value`)
  }
}

function applyChange(table: ServerTable, column: Column, stored: Cell, change: Change): Cell {
  if ('increment' in change) {
    if (stored === null) return null
    const amount = `${toCell(table, column, change.increment)}`
    const isExact = column.scalar === 'int8' || column.scalar === 'numeric'
    // A sum that overflows the column's type is refused here.
    return toCell(table, column, isExact ? addDecimals(`${stored}`, amount) : Number(stored) + Number(amount))
  }
  if ('merge' in change) {
    const object = table.table.decodeValue(column, stored) ?? {}
    if (isPlainObject(object)) return JSON.stringify({ ...object, ...change.merge })
    throw new Refusal(`cannot merge into the column ${quoted(column.name)}, whose value is not an object`)
  }
  const elements = (stored ?? []) as Cell[]
  if (elements.some(Array.isArray)) {
    throw new Refusal(`the array in the column ${quoted(column.name)} has more than one dimension`)
  }
  const has = (array: Cell[], element: Cell) =>
    array.some((other) => compareCells(column, element, other) === 0)
  if ('remove' in change) {
    const removed = toCell(table, column, change.remove) as Cell[]
    return stored && elements.filter((element) => !has(removed, element))
  }
  const extended = [...elements]
  for (const element of toCell(table, column, change.add) as Cell[]) {
    if (!has(extended, element)) extended.push(element)
  }
  return extended
}

function toCells(table: ServerTable, values: Row): Record<string, Cell> {
  const cells = Object.entries(values).map(([name, value]) => [
    name,
    toCell(table, table.table.column(name), value),
  ])
  return Object.fromEntries(cells)
}

/** Reads a value as an upload spells it. It throws if the value does not fit the column. */
function toCell({ table }: ServerTable, column: Column, sent: unknown): Cell {
  if (sent === null && column.nullable) return null
  // JSON has no bytes, NaN or Infinity, so those come as strings.
  const comesAsText = column.scalar === 'bytea' || column.scalar.startsWith('float')
  return table.encodeValue(column, comesAsText ? table.decodeValue(column, sent as Cell) : sent)
}

function keyAsJson({ scalar }: Column, cell: Cell | undefined): unknown {
  return scalar === 'int2' || scalar === 'int4' ? Number(cell) : cell
}
