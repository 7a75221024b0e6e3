// Translates a TanStack DB predicate into a tabstep filter. The filter may match more rows than the
// predicate, but never fewer. So what cannot be translated becomes ALL_ROWS.

import { compileSingleRowExpression, IR } from '@tanstack/db'
import type { Column, Table } from '../../schema/table.js'
import { isDateTime } from './datetimes.js'
import type { AnyRow, Expression, Filter } from './types.js'
import { compareEquality, isPlainText, type RangeOp, rangeCondition, toPostgresPattern } from './values.js'

export const ALL_ROWS: Filter = {}
export const NO_ROWS: Filter = { OR: [] }

/** The operator that means the same with its operands exchanged. */
const SWAPPED = { gt: 'lt', gte: 'lte', lt: 'gt', lte: 'gte' } as const
const NEGATED = { gt: 'lte', gte: 'lt', lt: 'gte', lte: 'gt' } as const

/** Returns the column that an expression names, if it is a plain reference to one. */
export function columnOf(table: Table, expression: Expression | undefined): Column | undefined {
  if (expression?.type !== 'ref') return undefined
  const [name, ...deeper] = IR.getPropRefPropertyPath(expression)
  return deeper.length > 0 ? undefined : table.columns.find((column) => column.name === name)
}

/**
 * Returns TanStack DB's own test of whether a stored row matches. It returns undefined if the predicate
 * needs a field that TanStack DB adds to rows, such as `$synced`.
 */
export function toRowTest(
  table: Table,
  expression: Expression | undefined,
): ((row: AnyRow) => boolean) | undefined {
  if (!expression) return () => true
  const usesOnlyColumns = (part: Expression): boolean => {
    if (part.type === 'val') return true
    if (part.type === 'func') return part.args.every(usesOnlyColumns)
    const [field] = IR.getPropRefPropertyPath(part)
    return table.columns.some(({ name }) => name === field)
  }
  if (!usesOnlyColumns(expression)) return undefined
  const evaluate = compileSingleRowExpression(expression)
  return (row) => evaluate(row) === true
}

/** Joins filters with AND or OR, and simplifies the result. */
export function combine(op: 'AND' | 'OR', filters: Filter[]): Filter {
  const neutral = op === 'AND' ? ALL_ROWS : NO_ROWS
  const decisive = op === 'AND' ? NO_ROWS : ALL_ROWS
  const parts = filters.filter((filter) => filter !== neutral)
  if (parts.includes(decisive)) return decisive
  if (parts.length <= 1) return parts[0] ?? neutral
  // A part that has the same operator is flattened into this one.
  return { [op]: parts.flatMap((part) => part[op] ?? [part]) }
}

/**
 * In its methods, `wanted` is the truth value that a row must give the expression. NOT is carried down
 * to each condition in that way, since the negation of too many rows would be too few.
 */
export class FilterTranslation {
  readonly filter: Filter
  /** The date and time columns whose years after 9999 the filter leaves out, though the predicate may match them. */
  readonly missesFarFuture = new Set<Column>()
  readonly #table: Table

  constructor(table: Table, predicate: Expression | undefined) {
    this.#table = table
    this.filter = predicate ? this.#translate(predicate, true) : ALL_ROWS
  }

  #translate(expression: Expression, wanted: boolean): Filter {
    if (expression.type === 'val') {
      const neverHolds = expression.value === !wanted || expression.value === null
      return neverHolds ? NO_ROWS : ALL_ROWS
    }
    if (expression.type === 'ref') {
      const column = columnOf(this.#table, expression)
      return column?.scalar === 'bool' && !column.array ? { [column.name]: wanted } : ALL_ROWS
    }
    const { name, args } = expression
    const [first, second] = args
    if (name === 'not' && first) return this.#translate(first, !wanted)
    if (name === 'and' || name === 'or') {
      const parts = args.map((arg) => this.#translate(arg, wanted))
      // By De Morgan's laws, a negation turns AND into OR, and OR into AND.
      const needsEveryPart = wanted ? name === 'and' : name === 'or'
      return combine(needsEveryPart ? 'AND' : 'OR', parts)
    }
    // like(lower(column), pattern) matches no more than ilike(column, pattern).
    if (name === 'like' && wanted && first?.type === 'func' && first.name === 'lower') {
      return this.#translate(new IR.Func('ilike', [...first.args, ...args.slice(1)]), true)
    }
    return this.#translateColumnTest(name, first, second, wanted)
  }

  /** Translates a function of one column, or of a column and a value in either order. */
  #translateColumnTest(
    name: string,
    first: Expression | undefined,
    second: Expression | undefined,
    wanted: boolean,
  ): Filter {
    const left = columnOf(this.#table, first)
    const right = columnOf(this.#table, second)
    if (left && name === 'isUndefined') return wanted ? NO_ROWS : ALL_ROWS
    if (left && name === 'isNull') {
      // In a row, JSON's own null looks the same as SQL's, but a filter would find only SQL's.
      if (wanted && left.scalar.startsWith('json')) return ALL_ROWS
      return { [left.name]: wanted ? null : { ne: null } }
    }
    if (left && second?.type === 'val') return this.#compare(left, name, second.value, wanted)
    if (!right || first?.type !== 'val') return ALL_ROWS
    if (name === 'in') return wanted ? this.#arrayContains(right, first.value) : ALL_ROWS
    const op = name === 'eq' ? name : SWAPPED[name as RangeOp]
    return op ? this.#compare(right, op, first.value, wanted) : ALL_ROWS
  }

  #compare(column: Column, op: string, value: unknown, wanted: boolean): Filter {
    if (op === 'in') return Array.isArray(value) ? this.#isOneOf(column, value, wanted) : ALL_ROWS
    const isPattern = op === 'like' || op === 'ilike'
    const isRange = op in NEGATED
    if (op !== 'eq' && !isPattern && !isRange) return ALL_ROWS
    if (value === null || value === undefined) return NO_ROWS
    if (op === 'eq') return this.#isOneOf(column, [value], wanted)
    if (isPattern) return this.#matchesPattern(column, op, value, wanted)
    const rangeOp = wanted ? (op as RangeOp) : NEGATED[op as RangeOp]
    const condition = rangeCondition(this.#table, column, rangeOp, value)
    if (!condition) return ALL_ROWS
    if (isDateTime(column) && 'lt' in condition) this.missesFarFuture.add(column)
    return { [column.name]: condition }
  }

  #matchesPattern(column: Column, op: 'like' | 'ilike', value: unknown, wanted: boolean): Filter {
    if (!isPlainText(column) || compareEquality(this.#table, column, value) !== 'same') return ALL_ROWS
    const { text, exact } = toPostgresPattern(`${value}`, { ignoresCase: op === 'ilike' })
    const filter = { [column.name]: { [op]: text } }
    if (wanted) return filter
    return exact ? { NOT: filter } : ALL_ROWS
  }

  #isOneOf(column: Column, list: unknown[], wanted: boolean): Filter {
    const values: unknown[] = []
    for (const value of list) {
      // Unlike SQL, TanStack DB passes over the nulls in a list.
      if (value === null || value === undefined) continue
      const equality = compareEquality(this.#table, column, value)
      if (wanted && equality === 'unknown') return ALL_ROWS
      // A value that matches too many rows may be asked for, but may not be excluded.
      if (equality === 'same' || (wanted && equality === 'wider')) values.push(value)
    }
    if (values.length === 0) return wanted ? NO_ROWS : ALL_ROWS
    if (values.length === 1) return { [column.name]: { [wanted ? 'eq' : 'ne']: values[0] } }
    return { [column.name]: { [wanted ? 'in' : 'notIn']: values } }
  }

  #arrayContains(column: Column, value: unknown): Filter {
    const element = { ...column, array: false }
    const isArrayOfStrings = column.array && (isPlainText(element) || element.scalar === 'uuid')
    if (!isArrayOfStrings || typeof value !== 'string') return ALL_ROWS
    if (compareEquality(this.#table, element, value) !== 'same') return ALL_ROWS
    return { [column.name]: { contains: value } }
  }
}
