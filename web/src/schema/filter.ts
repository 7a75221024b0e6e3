// A query's options as the runtime takes them, and a subset's as a source does.

import { hint, isPlain } from '../api/check.js'
import { show, TabstepError } from '../api/errors.js'
import type { Cell, CollectionSpec, FilterSpec, QuerySpec } from '../bridge/protocol.js'
import { type Column, isOrdered, isTextual, type Table } from './table.js'

const OPERATORS = ['eq', 'ne', 'gt', 'gte', 'lt', 'lte', 'in', 'notIn', 'like', 'ilike', 'contains']

// Both are well below SQLite's limits on parameters and on the depth of an expression.
const MAX_VALUES = 10_000
const MAX_DEPTH = 32

// SQLite plans many more conditions than this for seconds, in which the store answers no tab.
const MAX_CONDITIONS = 1_000

function wrong(message: string): TabstepError {
  return new TabstepError('invalid-query', message)
}

export function toSpec(
  table: Table,
  { where = {}, orderBy = [], limit }: Record<string, unknown>,
): QuerySpec {
  const spec = { where: toFilter(table, where, 1), orderBy: toOrder(table, orderBy), limit: toLimit(limit) }
  const conditions = leaves(spec.where)
  if (conditions.length > MAX_CONDITIONS) {
    throw wrong(`a filter can have at most ${MAX_CONDITIONS} conditions; put many values in one \`in\` list`)
  }
  if (conditions.flatMap(({ values = [] }) => values).length > MAX_VALUES) {
    throw wrong(`a filter can have at most ${MAX_VALUES} values; split the query`)
  }
  return spec
}

/** Returns what to search for, which is empty if only blanks were typed. */
export function toSearch({ name, search }: CollectionSpec, typed: unknown): string {
  if (typed === undefined) return ''
  if (typeof typed !== 'string') throw wrong(`search takes a string, not ${show(typed)}`)
  if (search.length === 0)
    throw wrong(`${name} cannot be searched; declare its columns, as in search: ['title']`)
  return typed.trim()
}

export function toLimit(limit: unknown): number | undefined {
  if (limit === undefined || limit === Number.POSITIVE_INFINITY) return undefined
  if (typeof limit === 'number' && Number.isSafeInteger(limit) && limit >= 0) return limit
  throw wrong(`a limit is a whole number from 0 up, not ${show(limit)}`)
}

function leaves(filter: FilterSpec): FilterSpec[] {
  return filter.args?.flatMap(leaves) ?? [filter]
}

function toOrder(table: Table, orderBy: unknown) {
  return [orderBy].flat().flatMap((terms) => {
    if (!isPlain(terms))
      throw wrong(`orderBy takes { column: 'asc' | 'desc' } or a list of them, not ${show(terms)}`)
    return Object.entries(terms).map(([column, direction]) => {
      if (!isOrdered(table.column(column))) throw wrong(`${table.name}.${column} is JSON, which has no order`)
      if (direction !== 'asc' && direction !== 'desc') {
        throw wrong(`the order of ${table.name}.${column} is 'asc' or 'desc', not ${show(direction)}`)
      }
      return { column, descending: direction === 'desc' }
    })
  })
}

function toFilter(table: Table, where: unknown, depth: number): FilterSpec {
  if (!isPlain(where)) throw wrong(`a filter of ${table.name} is an object, not ${show(where)}`)
  if (depth > MAX_DEPTH) throw wrong(`a filter can be nested at most ${MAX_DEPTH} deep`)
  const inner = (filter: unknown) => toFilter(table, filter, depth + 1)
  const args = Object.entries(where).flatMap(([name, condition]): FilterSpec[] => {
    if (name === 'NOT') return [{ op: 'not', args: [inner(condition)] }]
    if (name === 'AND' || name === 'OR') {
      if (!Array.isArray(condition)) throw wrong(`${name} takes a list of filters, not ${show(condition)}`)
      return [{ op: name.toLowerCase(), args: Array.from(condition, inner) }]
    }
    const column = table.column(name)
    const tests = Object.entries(isPlain(condition) ? condition : { eq: condition })
    if (tests.length === 0) throw wrong(`the condition on ${table.name}.${name} is empty`)
    return tests.map(([op, operand]) => toLeaf(table, column, op, operand))
  })
  return { op: 'and', args }
}

function toLeaf(table: Table, column: Column, op: string, operand: unknown): FilterSpec {
  const subject = `${table.name}.${column.name}`
  if (operand === undefined)
    throw wrong(`the condition on ${subject} is undefined; leave it out, or use null`)
  if (operand === null && (op === 'eq' || op === 'ne')) {
    const isNull = { op: 'null', column: column.name }
    return op === 'eq' ? isNull : { op: 'not', args: [isNull] }
  }
  if (!isOrdered(column)) throw wrong(`${subject} is JSON, which can only be tested for null`)
  if (!OPERATORS.includes(op))
    throw wrong(`there is no operator ${show(op)}, on ${subject}${hint(op, OPERATORS)}`)

  const leaf = (values: Cell[]) => ({ op, column: column.name, values })
  if (op === 'in' || op === 'notIn') {
    if (!Array.isArray(operand)) throw wrong(`${op} on ${subject} takes a list, not ${show(operand)}`)
    return leaf(Array.from(operand, (value) => (value === null ? null : table.cell(column, value))))
  }
  if (op === 'contains' && column.array)
    return leaf([table.cell(column, Array.isArray(operand) ? operand : [operand])])
  if (op === 'like' || op === 'ilike' || op === 'contains') {
    if (!isTextual(column) || column.array)
      throw wrong(`${op} does not apply to ${subject}, which is ${column.type}`)
    if (op !== 'contains' && typeof operand === 'string' && operand.replaceAll('\\\\', '').endsWith('\\')) {
      throw wrong(`the pattern on ${subject} ends in a backslash that escapes nothing`)
    }
  }
  return leaf([table.cell(column, operand)])
}

/** Writes a filter in the form that `query` takes, with one condition in each object. */
export function toWhere(table: Table, { op, args = [], column = '', values = [] }: FilterSpec): object {
  const inner = args.map((arg) => toWhere(table, arg))
  if (op === 'and') return inner.length > 0 ? { AND: inner } : {}
  if (op === 'or') return { OR: inner }
  if (op === 'not') return { NOT: inner[0] }
  if (op === 'null') return { [column]: null }
  const operands = values.map((cell) => table.value(table.column(column), cell))
  return { [column]: { [op]: op === 'in' ? operands : operands[0] } }
}
