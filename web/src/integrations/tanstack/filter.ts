// A predicate of TanStack DB's as a filter of tabstep's, which may match more rows but never fewer.

import { compileSingleRowExpression, IR } from '@tanstack/db'
import type { Column, Table } from '../../schema/table.js'
import { isMoment } from './datetimes.js'
import type { AnyRow, Expression, Filter } from './types.js'
import { equality, isText, pattern, type Range, range } from './values.js'

export const ALL: Filter = {}
export const NONE: Filter = { OR: [] }

const swapped = { gt: 'lt', gte: 'lte', lt: 'gt', lte: 'gte' } as const
const negated = { gt: 'lte', gte: 'lt', lt: 'gte', lte: 'gt' } as const

export function columnOf(table: Table, expression: Expression | undefined): Column | undefined {
  if (expression?.type !== 'ref') return undefined
  const [name, ...deeper] = IR.getPropRefPropertyPath(expression)
  return deeper.length > 0 ? undefined : table.columns.find((column) => column.name === name)
}

/** TanStack DB's own verdict on a stored row, unless that depends on what it adds to rows, such as `$synced`. */
export function toTest(
  table: Table,
  expression: Expression | undefined,
): ((row: AnyRow) => boolean) | undefined {
  if (!expression) return () => true
  const stored = (part: Expression): boolean => {
    if (part.type === 'func') return part.args.every(stored)
    return (
      part.type === 'val' || table.columns.some(({ name }) => name === IR.getPropRefPropertyPath(part)[0])
    )
  }
  if (!stored(expression)) return undefined
  const evaluate = compileSingleRowExpression(expression)
  return (row) => evaluate(row) === true
}

export function join(op: 'AND' | 'OR', filters: Filter[]): Filter {
  const [neutral, decisive] = op === 'AND' ? [ALL, NONE] : [NONE, ALL]
  const parts = filters.filter((filter) => filter !== neutral)
  if (parts.includes(decisive)) return decisive
  return parts.length > 1 ? { [op]: parts.flatMap((part) => part[op] ?? [part]) } : (parts[0] ?? neutral)
}

export class Translation {
  readonly filter: Filter
  /** The columns whose far future the filter leaves out, though the predicate may not. */
  readonly bounded = new Set<Column>()
  readonly #table: Table

  constructor(table: Table, predicate: Expression | undefined) {
    this.#table = table
    this.filter = predicate ? this.#where(predicate, true) : ALL
  }

  /**
   * Matches the rows for which `expression` is `wanted`. NOT is carried down to each condition,
   * since the negation of too many rows would be too few.
   */
  #where(expression: Expression, wanted: boolean): Filter {
    if (expression.type === 'val')
      return expression.value === !wanted || expression.value === null ? NONE : ALL
    if (expression.type === 'ref') {
      const column = columnOf(this.#table, expression)
      return column?.scalar === 'bool' && !column.array ? { [column.name]: wanted } : ALL
    }
    const { name, args } = expression
    const [first, second] = args
    if (name === 'not' && first) return this.#where(first, !wanted)
    if (name === 'and' || name === 'or') {
      const parts = args.map((arg) => this.#where(arg, wanted))
      return join((name === 'and') === wanted ? 'AND' : 'OR', parts)
    }
    if (name === 'like' && wanted && first?.type === 'func' && first.name === 'lower') {
      return this.#where(new IR.Func('ilike', [...first.args, ...args.slice(1)]), true)
    }
    const [left, right] = [columnOf(this.#table, first), columnOf(this.#table, second)]
    if (left && name === 'isUndefined') return wanted ? NONE : ALL
    if (left && name === 'isNull') {
      // JSON's own null is null in a row too.
      if (wanted && left.scalar.startsWith('json')) return ALL
      return { [left.name]: wanted ? null : { ne: null } }
    }
    if (left && second?.type === 'val') return this.#condition(left, name, second.value, wanted)
    if (!right || first?.type !== 'val') return ALL
    if (name === 'in') return wanted ? this.#contains(right, first.value) : ALL
    const op = name === 'eq' ? name : swapped[name as Range]
    return op ? this.#condition(right, op, first.value, wanted) : ALL
  }

  #condition(column: Column, op: string, value: unknown, wanted: boolean): Filter {
    if (op === 'in') return Array.isArray(value) ? this.#among(column, value, wanted) : ALL
    if (op !== 'eq' && op !== 'like' && op !== 'ilike' && !(op in negated)) return ALL
    if (value === null || value === undefined) return NONE
    if (op === 'eq') return this.#among(column, [value], wanted)
    if (op === 'like' || op === 'ilike') {
      if (!isText(column) || equality(this.#table, column, value) !== 'same') return ALL
      const { text, exact } = pattern(`${value}`, op === 'ilike')
      const filter = { [column.name]: { [op]: text } }
      return wanted ? filter : exact ? { NOT: filter } : ALL
    }
    const bound = range(this.#table, column, wanted ? (op as Range) : negated[op as Range], value)
    if (bound && isMoment(column) && 'lt' in bound) this.bounded.add(column)
    return bound ? { [column.name]: bound } : ALL
  }

  /** Unlike SQL, TanStack DB passes over the nulls in a list. */
  #among(column: Column, list: unknown[], wanted: boolean): Filter {
    const values: unknown[] = []
    for (const value of list) {
      const equal = value === null || value === undefined ? 'never' : equality(this.#table, column, value)
      if (wanted && equal === 'unknown') return ALL
      if (equal === 'same' || (wanted && equal === 'wider')) values.push(value)
    }
    if (values.length === 0) return wanted ? NONE : ALL
    if (values.length === 1) return { [column.name]: { [wanted ? 'eq' : 'ne']: values[0] } }
    return { [column.name]: { [wanted ? 'in' : 'notIn']: values } }
  }

  #contains(column: Column, value: unknown): Filter {
    const element = { ...column, array: false }
    const known = column.array && (isText(element) || element.scalar === 'uuid') && typeof value === 'string'
    return known && equality(this.#table, element, value) === 'same'
      ? { [column.name]: { contains: value } }
      : ALL
  }
}
