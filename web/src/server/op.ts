// The form of an op, whichever table it is for. docs/reference/uploads.md describes it.

import { isObject } from './json.js'
import { quoted, Refusal } from './refusal.js'

/** Values by column. `int8` and `numeric` are strings. */
export type Row = Record<string, unknown>

export type Scalar = string | number | boolean

/** A change of a column, relative to the value that it has. */
export type Change =
  | { increment: number | string }
  | { add: Scalar[] }
  | { remove: Scalar[] }
  | { merge: Record<string, unknown> }

/** The key column whose temporary key another column holds. */
export interface Ref {
  collection: string
  column: string
}

/** One row's part of a write. */
export interface Op {
  collection: string
  op: 'insert' | 'update' | 'upsert' | 'delete'
  key: Row
  /** The columns that are set to fixed values. For `authorize` these include the key, but no temporary key. */
  values: Row
  /** The columns that an update changes relatively. These are not in `values`. */
  changes: Record<string, Change>
  /** The values that the row must have. If this is there at all, the row must exist. */
  expect?: Row
  refs: Record<string, Ref>
}

const VERSION_1_FIELDS = ['collection', 'op', 'key', 'values']
const VERSION_2_FIELDS = ['changes', 'expect', 'refs']
const CHANGE_KINDS = 'increment, add, remove or merge'

/** Refuses whatever it does not know, because to pass over a field would be to misread the write. */
export function parseOp(sent: unknown, version: 1 | 2): Op {
  if (!isObject(sent)) throw new Refusal('an op must be a JSON object: {collection, op, key, values}')
  for (const field of Object.keys(sent)) {
    if (VERSION_1_FIELDS.includes(field)) continue
    if (!VERSION_2_FIELDS.includes(field)) throw new Refusal(`an op has no field ${quoted(field)}`)
    if (version === 1) throw new Refusal(`${field} needs a write of version 2`)
    if (sent[field] === null) throw wrongType(field)
  }
  if (typeof sent.collection !== 'string') throw wrongType('collection')
  const op: Op = {
    collection: sent.collection,
    op: parseKind(sent.op, version),
    key: parseFields(sent, 'key', asSent),
    values: parseFields(sent, 'values', asSent),
    changes: parseFields(sent, 'changes', parseChange),
    refs: parseFields(sent, 'refs', parseRef),
  }
  if (sent.expect !== undefined) op.expect = parseFields(sent, 'expect', asSent)
  if (sent.changes && op.op !== 'update') throw new Refusal('only an update can have changes')
  checkFieldsFit(op, version)
  return op
}

/** Returns the columns of an op's key that hold a new temporary key. Version 1 has none. */
export function temporaryColumns(op: Op, version: 1 | 2): string[] {
  if (version === 1 || op.op !== 'insert') return []
  return Object.keys(op.key).filter((column) => !Object.hasOwn(op.values, column))
}

function parseKind(kind: unknown, version: 1 | 2): Op['op'] {
  if (kind === 'insert' || kind === 'update' || kind === 'delete') return kind
  if (version === 1) {
    throw new Refusal(`there is no op ${quoted(kind)} in version 1: it must be insert, update or delete`)
  }
  if (kind === 'upsert') return kind
  throw new Refusal(`there is no op ${quoted(kind)}: it must be insert, update, upsert or delete`)
}

function wrongType(field: string): Refusal {
  return new Refusal(`the field ${quoted(field)} of an op has the wrong type`)
}

/** Parses a field of an op that has a value for each of some columns. */
function parseFields<Value>(sent: Row, field: string, parse: (value: unknown, column: string) => Value) {
  const byColumn = sent[field] ?? {}
  if (!isObject(byColumn)) throw wrongType(field)
  return Object.fromEntries(Object.entries(byColumn).map(([column, value]) => [column, parse(value, column)]))
}

function asSent(value: unknown): unknown {
  return value
}

function parseChange(change: unknown, column: string): Change {
  const theColumn = `the column ${quoted(column)}`
  const [first, ...others] = isObject(change) ? Object.entries(change) : []
  if (!first || others.length > 0) throw new Refusal(`${theColumn} needs exactly one change: ${CHANGE_KINDS}`)
  const [kind, operand] = first
  switch (kind) {
    case 'increment':
      if (!isNumberOrString(operand)) throw new Refusal(`the increment of ${theColumn} must be a number`)
      return { increment: operand }
    case 'add':
    case 'remove':
      if (!Array.isArray(operand) || !operand.every(isScalar)) {
        throw new Refusal(`${kind} for ${theColumn} needs an array, without nulls, arrays or objects in it`)
      }
      return kind === 'add' ? { add: operand } : { remove: operand }
    case 'merge':
      if (!isObject(operand)) throw new Refusal(`merge for ${theColumn} needs an object`)
      return { merge: operand }
    default:
      throw new Refusal(`there is no change ${quoted(kind)}: it must be ${CHANGE_KINDS}`)
  }
}

/** Infinity is neither. JSON.parse reads 1e999 as that, and it would reach Postgres as null. */
export function isNumberOrString(value: unknown): value is number | string {
  return Number.isFinite(value) || typeof value === 'string'
}

function isScalar(value: unknown): value is Scalar {
  return isNumberOrString(value) || typeof value === 'boolean'
}

function parseRef(ref: unknown): Ref {
  if (!isObject(ref) || typeof ref.collection !== 'string' || typeof ref.column !== 'string') {
    throw wrongType('refs')
  }
  return { collection: ref.collection, column: ref.column }
}

function checkFieldsFit(op: Op, version: 1 | 2): void {
  if (op.expect && op.op !== 'update' && op.op !== 'delete') {
    throw new Refusal('only an update or a delete can have expect')
  }
  for (const column of Object.keys(op.changes)) {
    if (Object.hasOwn(op.values, column)) {
      throw new Refusal(`the column ${quoted(column)} is in both values and changes`)
    }
  }
  for (const column of temporaryColumns(op, version)) {
    if (!isNumberOrString(op.key[column])) {
      throw new Refusal(`the temporary key in the column ${quoted(column)} must be a number or a string`)
    }
  }
}
