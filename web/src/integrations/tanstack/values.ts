// Where JavaScript's comparisons, which are TanStack DB's, agree with Postgres's, which are tabstep's.

import type { Column, Table } from '../../schema/table.js'
import { firstMoment, isMoment } from './datetimes.js'

export type Range = 'gt' | 'gte' | 'lt' | 'lte'

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/

export function isText(column: Column): boolean {
  return !column.array && (column.scalar === 'text' || column.scalar === 'varchar')
}

/** Whether the order of a column's plain values is the same on both sides, given that strings sort lexically. */
export function sortsAlike(column: Column): boolean {
  return (
    isText(column) || isMoment(column) || (!column.array && /^(bool|int\d|float|uuid)/.test(column.scalar))
  )
}

/** Whether both sides agree on which rows come before a stored value. */
export function comparesAlike(column: Column, value: unknown): boolean {
  if (typeof value !== 'string') return value !== null
  // UTF-16 and UTF-8 differ in order only from the surrogates up.
  return isMoment(column) ? /^\d/.test(value) : !/[\ud800-\uffff]/.test(value)
}

export function typeInRow({ scalar }: Column): string {
  if (scalar === 'bool') return 'boolean'
  if (scalar === 'int8') return 'bigint'
  return /^(int[24]|float)/.test(scalar) ? 'number' : 'string'
}

function accepts(table: Table, column: Column, value: unknown): boolean {
  try {
    table.cell(column, value)
    return true
  } catch {
    return false
  }
}

function fitsFloat4(value: number): boolean {
  return value === 0 || !Number.isFinite(value) || (Math.abs(value) > 1e-37 && Math.abs(value) < 1e38)
}

/**
 * How tabstep's `=` relates to `===` for a value that is not null. `never`: no row is `===` to it.
 * `wider`: it also matches other spellings. `unknown`: it cannot be asked.
 */
export function equality(
  table: Table,
  column: Column,
  value: unknown,
): 'same' | 'wider' | 'never' | 'unknown' {
  const { scalar } = column
  if (column.array || /^(json|time$|timetz|interval)/.test(scalar)) return 'unknown'
  if (scalar === 'bytea') return value instanceof Uint8Array ? 'same' : 'unknown'
  // TanStack DB turns a Date into a number, and Postgres has no text with a NUL.
  if (typeof value === 'object' || (typeof value === 'string' && value.includes('\0'))) return 'unknown'
  if (typeof value !== typeInRow(column) || !accepts(table, column, value)) return 'never'
  if (scalar === 'uuid') return UUID.test(`${value}`) ? 'same' : 'never'
  if (scalar === 'float4') return fitsFloat4(value as number) ? 'wider' : 'unknown'
  if (scalar === 'numeric' || scalar === 'bpchar') return 'wider'
  if (!isMoment(column) || `${value}`.endsWith('infinity')) return 'same'
  if (!comparesAlike(column, value)) return 'unknown'
  return firstMoment(column, (moment) => moment >= `${value}`) === value ? 'same' : 'never'
}

/**
 * A condition of tabstep's that holds wherever JavaScript's comparison does, if there is one.
 * On a moment it may miss the far future.
 */
export function range(table: Table, column: Column, op: Range, value: unknown): object | undefined {
  const { scalar } = column
  const above = op.startsWith('g')
  if (!sortsAlike(column)) return undefined
  if (isMoment(column) && typeof value === 'string') {
    // Any string has a place among the stored ones, be it "2026-03" or what toISOString() gives.
    const strict = op === 'gt' || op === 'lte'
    const edge = firstMoment(column, (moment) => (strict ? moment > value : moment >= value))
    // Before all of them, the string may still be on either side of -infinity.
    return edge && !edge.startsWith('0000') ? { [above ? 'gte' : 'lt']: edge } : undefined
  }
  if (scalar.startsWith('int') && (typeof value === 'number' || typeof value === 'bigint')) {
    const whole = Number.isInteger(Number(value))
    const edge = whole ? value : (above ? Math.ceil : Math.floor)(Number(value))
    return accepts(table, column, edge) ? { [whole ? op : above ? 'gte' : 'lte']: edge } : undefined
  }
  const equal = equality(table, column, value)
  // A float4 operand is rounded, and may then equal a row that it did not.
  if (equal === 'wider') return { [above ? 'gte' : 'lte']: value }
  return equal === 'same' && comparesAlike(column, value) ? { [op]: value } : undefined
}

/** A pattern of Postgres's that matches all that TanStack DB's does, and whether it matches no more. */
export function pattern(given: string, folds: boolean): { text: string; exact: boolean } {
  // There a backslash escapes nothing, and _ is half of an emoji.
  const text = given.replaceAll('\\', '\\\\').replaceAll('_', '%')
  if (!folds) return { text, exact: !given.includes('_') }
  // Beyond the common alphabets, and for a dotted I or a sigma, there is more than one way to lower the case.
  const doubtful = /[İΣσς]|\u0307|(?![\0-\u017f\u0386-\u03ce\u0400-\u04ff])\p{Cased}/gu
  return { text: text.replace(doubtful, '%'), exact: false }
}
