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

/** Refuses whatever it does not know, because to pass over a field would be to misread the write. */
export function parseOp(sent: unknown, version: 1 | 2): Op {
  if (!isObject(sent) || typeof sent.collection !== 'string') {
    throw new Refusal('an op must name the collection')
  }
  for (const field of Object.keys(sent)) {
    if (VERSION_2_FIELDS.includes(field)) requireVersion2(version, field)
    else if (!VERSION_1_FIELDS.includes(field)) throw new Refusal(`an op has no field ${quoted(field)}`)
  }
  const op: Op = {
    collection: sent.collection,
    op: parseKind(sent.op, version),
    key: parseFields(sent, 'key', asSent),
    values: parseFields(sent, 'values', asSent),
    changes: parseFields(sent, 'changes', parseChange),
    refs: parseFields(sent, 'refs', parseRef),
  }
  if (sent.expect !== undefined && sent.expect !== null) op.expect = parseFields(sent, 'expect', asSent)
  checkFieldsFit(op)
  return op
}

export function requireVersion2(version: 1 | 2, feature: string): void {
  if (version === 1) throw new Refusal(`a write of version 1 cannot have ${quoted(feature)}`)
}

/** Returns the columns of an op's key that hold a new temporary key. Version 1 has none. */
export function temporaryColumns(op: Op, version: 1 | 2): string[] {
  if (version === 1 || op.op !== 'insert') return []
  return Object.keys(op.key).filter((column) => !Object.hasOwn(op.values, column))
}

function parseKind(kind: unknown, version: 1 | 2): Op['op'] {
  if (kind === 'insert' || kind === 'update' || kind === 'delete') return kind
  if (kind !== 'upsert') throw new Refusal(`there is no op ${quoted(kind)}`)
  requireVersion2(version, kind)
  return kind
}

/** Parses a field of an op that has a value for each of some columns. */
function parseFields<Value>(sent: Row, field: string, parse: (value: unknown, column: string) => Value) {
  const byColumn = sent[field] ?? {}
  if (!isObject(byColumn)) throw new Refusal(`an op's ${quoted(field)} must be an object`)
  return Object.fromEntries(Object.entries(byColumn).map(([column, value]) => [column, parse(value, column)]))
}

function asSent(value: unknown): unknown {
  return value
}

function parseChange(change: unknown, column: string): Change {
  const [first, ...others] = isObject(change) ? Object.entries(change) : []
  if (!first || others.length > 0) throw new Refusal(`the column ${quoted(column)} must have one change`)
  const [kind, operand] = first
  const needs = (what: string) => new Refusal(`${kind} on the column ${quoted(column)} needs ${what}`)
  switch (kind) {
    case 'increment':
      if (typeof operand !== 'string' && !isNumber(operand)) throw needs('a number')
      return { increment: operand }
    case 'add':
    case 'remove':
      if (!Array.isArray(operand) || !operand.every(isScalar)) {
        throw needs('a list of elements, none of them null, a list or an object')
      }
      return kind === 'add' ? { add: operand } : { remove: operand }
    case 'merge':
      if (!isObject(operand)) throw needs('an object')
      return { merge: operand }
    default:
      throw new Refusal(`there is no change ${quoted(kind)}`)
  }
}

/** JSON.parse reads 1e999 as Infinity, which would reach Postgres as null. */
function isNumber(value: unknown): value is number {
  return Number.isFinite(value)
}

function isScalar(value: unknown): value is Scalar {
  return typeof value === 'string' || typeof value === 'boolean' || isNumber(value)
}

function parseRef(ref: unknown, column: string): Ref {
  if (!isObject(ref) || typeof ref.collection !== 'string' || typeof ref.column !== 'string') {
    throw new Refusal(`the ref of the column ${quoted(column)} must name a collection and a column`)
  }
  return { collection: ref.collection, column: ref.column }
}

function checkFieldsFit(op: Op): void {
  const changed = Object.keys(op.changes)
  if (changed.length > 0 && op.op !== 'update') throw new Refusal('only an update can have "changes"')
  if (op.expect && op.op !== 'update' && op.op !== 'delete') {
    throw new Refusal('only an update or a delete can have "expect"')
  }
  for (const column of changed) {
    if (Object.hasOwn(op.values, column)) {
      throw new Refusal(`the column ${quoted(column)} is in both "values" and "changes"`)
    }
  }
}
