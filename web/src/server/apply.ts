// Does the work of one write inside its transaction: either its action, or each of its ops.

import type { Write } from './body.js'
import { isObject, ownField } from './json.js'
import { type Op, parseOp, temporaryColumns } from './op.js'
import type { Table, UploadOptions } from './options.js'
import type { Client } from './postgres.js'
import { quoted, Refusal } from './refusal.js'
import { deleteRow, insertRow, updateRow, upsertRow } from './statements.js'
import { type AssignedKey, TemporaryKeys } from './temporary-keys.js'

/** The options that say what a write may do. */
export type Rules<Tx extends Client> = Pick<
  UploadOptions<Tx>,
  'tables' | 'authorize' | 'actions' | 'constraintMessages'
>

const CHANGE_ROW = { upsert: upsertRow, update: updateRow, delete: deleteRow }

/** Returns the keys that the server gave to the write's rows. */
export async function applyWrite<Tx extends Client>(tx: Tx, rules: Rules<Tx>, user: string, write: Write) {
  const hasAction = write.action !== undefined || write.args !== undefined
  if (hasAction && write.version === 1) throw new Refusal('action and args need a write of version 2')
  const ops = write.ops.map((op) => parseOp(op, write.version))
  if (hasAction) return runAction(tx, rules, user, write, ops)

  const keys = new TemporaryKeys()
  for (const sent of ops) {
    const table = ownField(rules.tables, sent.collection)
    if (!table)
      throw new Refusal(
        `cannot write to the collection ${quoted(sent.collection)}, which the handler's tables do not list`,
      )
    const temporary = temporaryColumns(sent, write.version)
    checkKey(table, sent, temporary)
    checkColumns(table, sent)

    const op = keys.replaceIn(sent, temporary)
    const realKey = Object.entries(op.key).filter(([column]) => !temporary.includes(column))
    // The key wins over `values`, so that the row which is authorised is the row which is written.
    op.values = { ...op.values, ...Object.fromEntries(realKey) }
    await rules.authorize(tx, user, op)

    if (op.op === 'insert') {
      const serverSet = await insertRow(tx, { ...table, serverSetKey: temporary }, op)
      if (temporary.length > 0) keys.add(sent, op, serverSet)
    } else {
      await CHANGE_ROW[op.op](tx, table, op)
    }
  }
  return keys.assigned
}

/** Whether an op of the write inserts a temporary key. */
export function hasTemporaryKey({ ops, version }: Write): boolean {
  try {
    return ops.some((op) => temporaryColumns(parseOp(op, version), version).length > 0)
  } catch (error) {
    // A malformed write is refused when it is applied, and has no keys.
    if (error instanceof Refusal) return false
    throw error
  }
}

async function runAction<Tx extends Client>(tx: Tx, rules: Rules<Tx>, user: string, write: Write, ops: Op[]) {
  if (typeof write.action !== 'string' || write.action === '')
    throw new Refusal('action must be the name of an action')
  const action = ownField(rules.actions ?? {}, write.action)
  if (!action) throw new Refusal(`there is no action ${quoted(write.action)}`)
  const result: unknown = await action(tx, { user, args: write.args ?? null, meta: write.meta, ops })
  const keys = isObject(result) ? (result.keys ?? []) : []
  if (!Array.isArray(keys) || !keys.every(isAssignedKey)) {
    throw new TypeError(
      `the keys of the action ${quoted(write.action)} must be a list of { collection, from, to }`,
    )
  }
  return keys
}

function isAssignedKey(key: unknown): key is AssignedKey {
  return isObject(key) && typeof key.collection === 'string' && isObject(key.from) && isObject(key.to)
}

function checkKey(table: Table, op: Op, temporary: string[]): void {
  const hasKey = table.key.every((column) => Object.hasOwn(op.key, column))
  if (!hasKey || Object.keys(op.key).length !== table.key.length) {
    throw new Refusal(`the key must be [${table.key.map(quoted).join(' ')}]`)
  }
  if (op.op !== 'insert') return
  for (const column of table.key) {
    const isServerSet = table.serverSetKey?.includes(column) ?? false
    const isTemporary = temporary.includes(column)
    if (isTemporary && !isServerSet)
      throw new Refusal(
        `the server does not set the key column ${quoted(column)}, so an insert needs a value for it; if it should, list it in the table's serverSetKey`,
      )
    if (isServerSet && !isTemporary && !table.allowClientKey)
      throw new Refusal(
        `the server sets the key column ${quoted(column)}, so the collection must list it in serverSet`,
      )
  }
}

function checkColumns(table: Table, op: Op): void {
  const isWholeRow = op.op === 'insert' || op.op === 'upsert'
  const set = Object.keys(op.values).filter((column) => !(isWholeRow && table.key.includes(column)))
  for (const column of [...set, ...Object.keys(op.changes)]) {
    const isSettable = table.columns.includes(column) && !table.key.includes(column)
    if (!isSettable)
      throw new Refusal(
        `cannot write to the column ${quoted(column)}, which is not among its table's writable columns`,
      )
  }
  // Otherwise a client could learn a hidden column's value by guessing it.
  for (const column of Object.keys(op.expect ?? {})) {
    const isListed = [table.columns, table.key, table.readOnly].some((names) => names?.includes(column))
    if (!isListed) throw new Refusal(`cannot expect a value of the column ${quoted(column)}`)
  }
}
