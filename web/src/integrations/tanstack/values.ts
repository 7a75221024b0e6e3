// Where JavaScript's comparisons, which are TanStack DB's, agree with Postgres's, which are tabstep's.

import { isBytes } from '../../base/check.js'
import type { Column, Table } from '../../schema/table.js'
import { firstDateTime, isDateTime } from './datetimes.js'

export type RangeOp = 'gt' | 'gte' | 'lt' | 'lte'

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/

export function isPlainText(column: Column): boolean {
  return !column.array && !column.labels && (column.scalar === 'text' || column.scalar === 'varchar')
}

/** Whether the order of a column's plain values is the same on both sides, given that strings sort lexically. */
export function sortsAlike(column: Column): boolean {
  if (column.array) return false
  return isPlainText(column) || isDateTime(column) || /^(bool|int\d|float|uuid)/.test(column.scalar)
}

/** Whether both sides agree on which rows come before a stored value. */
export function comparesAlike(column: Column, value: unknown): boolean {
  if (typeof value !== 'string') return value !== null
  // Only the years from 0 to 9999 begin with a digit.
  if (isDateTime(column)) return /^\d/.test(value)
  // UTF-16 and UTF-8 differ in order only from the surrogates up.
  return !/[\ud800-\uffff]/.test(value)
}

/** What `typeof` gives for a row's value in a column of a simple type. */
export function typeInRow({ scalar }: Column): string {
  if (scalar === 'bool') return 'boolean'
  if (scalar === 'int8') return 'bigint'
  return /^(int[24]|float)/.test(scalar) ? 'number' : 'string'
}

function accepts(table: Table, column: Column, value: unknown): boolean {
  try {
    table.encodeValue(column, value)
    return true
  } catch {
    return false
  }
}

function fitsFloat4(value: number): boolean {
  if (value === 0 || !Number.isFinite(value)) return true
  return Math.abs(value) > 1e-37 && Math.abs(value) < 1e38
}

type Equality =
  | 'same' // Both match the same rows.
  | 'wider' // tabstep also matches other spellings of the value.
  | 'never' // No row is `===` to the value.
  | 'unknown' // tabstep cannot be asked for the value.

/** How tabstep's `=` relates to JavaScript's `===`, for a value that is not null. */
export function compareEquality(table: Table, column: Column, value: unknown): Equality {
  const { scalar } = column
  if (column.array || /^(json|time$|timetz|interval)/.test(scalar)) return 'unknown'
  if (scalar === 'bytea') return isBytes(value) ? 'same' : 'unknown'
  // TanStack DB turns a Date into a number.
  if (typeof value === 'object') return 'unknown'
  // Postgres has no text with a NUL.
  if (typeof value === 'string' && value.includes('\0')) return 'unknown'
  if (typeof value !== typeInRow(column) || !accepts(table, column, value)) return 'never'
  if (scalar === 'uuid') return UUID.test(`${value}`) ? 'same' : 'never'
  if (scalar === 'float4') return fitsFloat4(value as number) ? 'wider' : 'unknown'
  if (scalar === 'numeric' || scalar === 'bpchar') return 'wider'
  if (!isDateTime(column) || `${value}`.endsWith('infinity')) return 'same'
  if (!comparesAlike(column, value)) return 'unknown'
  // Only a string in the very form that rows have can equal one.
  const nextStored = firstDateTime(column, (stored) => stored >= `${value}`)
  return nextStored === value ? 'same' : 'never'
}

/**
 * Returns a tabstep condition that holds wherever JavaScript's comparison does, if there is one.
 * On a date or a timestamp it may miss the years after 9999.
 */
export function rangeCondition(
  table: Table,
  column: Column,
  op: RangeOp,
  value: unknown,
): object | undefined {
  const { scalar } = column
  const isLowerBound = op.startsWith('g')
  const inclusiveOp = isLowerBound ? 'gte' : 'lte'
  if (!sortsAlike(column)) return undefined
  if (isDateTime(column) && typeof value === 'string') {
    // Any string has a place among the stored ones, be it "2026-03" or what toISOString() gives.
    const splitsAfterValue = op === 'gt' || op === 'lte'
    const edge = firstDateTime(column, (stored) => (splitsAfterValue ? stored > value : stored >= value))
    // Before all of them, the string may still be on either side of -infinity.
    if (!edge || edge.startsWith('0000')) return undefined
    return isLowerBound ? { gte: edge } : { lt: edge }
  }
  if (scalar.startsWith('int') && (typeof value === 'number' || typeof value === 'bigint')) {
    const number = Number(value)
    if (Number.isInteger(number)) return accepts(table, column, value) ? { [op]: value } : undefined
    // A fraction is rounded to the nearest whole number that is inside the range.
    const edge = isLowerBound ? Math.ceil(number) : Math.floor(number)
    return accepts(table, column, edge) ? { [inclusiveOp]: edge } : undefined
  }
  const equality = compareEquality(table, column, value)
  // A float4 operand is rounded, and may then equal a row that it did not.
  if (equality === 'wider') return { [inclusiveOp]: value }
  return equality === 'same' && comparesAlike(column, value) ? { [op]: value } : undefined
}

/**
 * Returns a Postgres pattern that matches all that TanStack DB's pattern does. It is `exact` if it
 * matches no more.
 */
export function toPostgresPattern(
  given: string,
  { ignoresCase }: { ignoresCase: boolean },
): { text: string; exact: boolean } {
  // In TanStack DB a backslash escapes nothing, and _ matches one UTF-16 unit, which may be half of an emoji.
  const text = given.replaceAll('\\', '\\\\').replaceAll('_', '%')
  if (!ignoresCase) return { text, exact: !given.includes('_') }
  // Beyond the common alphabets, and for a dotted I or a sigma, there is more than one way to lower the case.
  const ambiguousCase = /[İΣσς]|\u0307|(?![\0-\u017f\u0386-\u03ce\u0400-\u04ff])\p{Cased}/gu
  return { text: text.replace(ambiguousCase, '%'), exact: false }
}
