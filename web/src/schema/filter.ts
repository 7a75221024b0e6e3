// Turns a query's options into what the runtime takes. `toWhere` goes the other way, for a custom source's subsets.

import { isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Cell, CollectionSpec, FilterSpec, Operator, QuerySpec, TermSpec } from '../bridge/protocol.js'
import { MAX_FILTER_CONDITIONS, MAX_FILTER_DEPTH, MAX_FILTER_VALUES } from '../bridge/protocol.js'
import { type Column, isOrdered, isTextual, showType, type Table } from './table.js'

const OPERATORS: Operator[] = [
  'eq',
  'ne',
  'gt',
  'gte',
  'lt',
  'lte',
  'in',
  'notIn',
  'like',
  'ilike',
  'contains',
]

function isOperator(name: string): name is Operator {
  return OPERATORS.includes(name as Operator)
}

export function invalidQuery(message: string): TabstepError {
  return new TabstepError('invalid-query', message)
}

/** Reads a filter's condition on a relation. It returns undefined if the name is to be taken for a column's. */
type ReadRelated = (name: string, condition: unknown) => FilterSpec[] | undefined

export function toQuerySpec(
  table: Table,
  options: Record<string, unknown>,
  readRelated: ReadRelated,
): QuerySpec {
  const { where = {}, orderBy = [], limit } = options
  const order = toOrder(table, orderBy)
  const spec = {
    where: toFilter(table, where, 1, readRelated),
    orderBy: order,
    limit: toLimit(limit),
    ...toBound(table, order, options),
  }
  const conditions = conditionsOf(spec.where)
  if (conditions.length > MAX_FILTER_CONDITIONS) {
    throw invalidQuery(
      `a filter can have at most ${MAX_FILTER_CONDITIONS} conditions; put many values in one \`in\` list`,
    )
  }
  const allValues = conditions.flatMap(({ values = [] }) => values)
  if (allValues.length > MAX_FILTER_VALUES) {
    throw invalidQuery(`a filter can have at most ${MAX_FILTER_VALUES} values; split the query`)
  }
  return spec
}

/** Returns what to search for, which is empty if only blanks were typed. */
export function toSearch({ name, search = [] }: CollectionSpec, text: unknown): string {
  if (text === undefined) return ''
  if (typeof text !== 'string') throw invalidQuery(`search takes a string, not ${showValue(text)}`)
  if (search.length === 0)
    throw invalidQuery(`${name} cannot be searched; declare its columns, as in search: ['title']`)
  return text.trim()
}

export function toLimit(limit: unknown): number | undefined {
  if (limit === undefined || limit === Number.POSITIVE_INFINITY) return undefined
  if (typeof limit === 'number' && Number.isSafeInteger(limit) && limit >= 0) return limit
  throw invalidQuery(`a limit is a whole number from 0 up, not ${showValue(limit)}`)
}

/** Returns the rows that a query's limit leaves of a longer answer. */
export function withinLimit<R>(rows: readonly R[], { limit = rows.length, before }: QuerySpec): R[] {
  return before ? rows.slice(Math.max(0, rows.length - limit)) : rows.slice(0, limit)
}

/** Reads `after` or `before`, and keeps only the columns that place the row in the order. */
function toBound(
  table: Table,
  order: TermSpec[],
  { after = null, before = null }: Record<string, unknown>,
): Pick<QuerySpec, 'after' | 'before'> {
  if (after === null && before === null) return {}
  if (after !== null && before !== null) {
    throw invalidQuery(
      `a query of ${table.name} has both after and before; put one of the two bounds in where`,
    )
  }
  const [option, row] = after === null ? ['before', before] : ['after', after]
  const names = [...new Set([...order.map(({ column }) => column), ...table.key])]
  const need = `${option} takes a row of ${table.name}, or just its { ${names.join(', ')} }`
  if (!isPlainObject(row)) throw invalidQuery(`${need}, not ${showValue(row)}`)
  const missing = names.find((name) => !Object.hasOwn(row, name) || row[name] === undefined)
  if (missing) throw invalidQuery(`${need}, and this one lacks "${missing}"`)
  const place = Object.fromEntries(names.map((name) => [name, row[name]]))
  return { [option]: table.encodePatch(place) }
}

/** Lists a filter's tests of single columns, without the AND, OR and NOT that join them. */
function conditionsOf(filter: FilterSpec): FilterSpec[] {
  return filter.args?.flatMap(conditionsOf) ?? [filter]
}

function toOrder(table: Table, orderBy: unknown) {
  return [orderBy].flat().flatMap((terms) => {
    if (!isPlainObject(terms))
      throw invalidQuery(
        `orderBy takes { column: 'asc' | 'desc' } or a list of them, not ${showValue(terms)}`,
      )
    return Object.entries(terms).map(([column, direction]) => {
      if (!isOrdered(table.column(column)))
        throw invalidQuery(`${table.name}.${column} is JSON, which has no order`)
      if (direction !== 'asc' && direction !== 'desc') {
        throw invalidQuery(
          `the order of ${table.name}.${column} is 'asc' or 'desc', not ${showValue(direction)}`,
        )
      }
      return { column, descending: direction === 'desc' }
    })
  })
}

function toFilter(table: Table, where: unknown, depth: number, readRelated: ReadRelated): FilterSpec {
  if (!isPlainObject(where))
    throw invalidQuery(`a filter of ${table.name} is an object, not ${showValue(where)}`)
  if (depth > MAX_FILTER_DEPTH) throw invalidQuery(`a filter can be nested at most ${MAX_FILTER_DEPTH} deep`)
  const inner = (filter: unknown) => toFilter(table, filter, depth + 1, readRelated)
  const args = Object.entries(where).flatMap(([name, condition]): FilterSpec[] => {
    if (name === 'NOT') return [{ op: 'not', args: [inner(condition)] }]
    if (name === 'AND' || name === 'OR') {
      if (!Array.isArray(condition))
        throw invalidQuery(`${name} takes a list of filters, not ${showValue(condition)}`)
      return [{ op: name === 'AND' ? 'and' : 'or', args: Array.from(condition, inner) }]
    }
    const related = readRelated(name, condition)
    if (related) return related
    const column = table.column(name)
    // A bare value is short for { eq: value }.
    const tests = Object.entries(isPlainObject(condition) ? condition : { eq: condition })
    if (tests.length === 0) throw invalidQuery(`the condition on ${table.name}.${name} is empty`)
    return tests.map(([op, operand]) => toCondition(table, column, op, operand))
  })
  return { op: 'and', args }
}

function toCondition(table: Table, column: Column, op: string, operand: unknown): FilterSpec {
  const fullName = `${table.name}.${column.name}`
  if (operand === undefined)
    throw invalidQuery(`the condition on ${fullName} is undefined; leave it out, or use null`)
  if (operand === null && (op === 'eq' || op === 'ne')) {
    const isNull: FilterSpec = { op: 'null', column: column.name }
    return op === 'eq' ? isNull : { op: 'not', args: [isNull] }
  }
  if (!isOrdered(column)) throw invalidQuery(`${fullName} is JSON, which can only be tested for null`)
  if (!isOperator(op))
    throw invalidQuery(`there is no operator ${showValue(op)}, on ${fullName}${suggestName(op, OPERATORS)}`)

  const condition = (values: Cell[]) => ({ op, column: column.name, values })
  if (op === 'in' || op === 'notIn') {
    if (!Array.isArray(operand))
      throw invalidQuery(`${op} on ${fullName} takes a list, not ${showValue(operand)}`)
    return condition(
      Array.from(operand, (value) => (value === null ? null : table.encodeValue(column, value))),
    )
  }
  if (op === 'contains' && column.array) {
    const elements = Array.isArray(operand) ? operand : [operand]
    return condition([table.encodeValue(column, elements)])
  }
  if (op === 'like' || op === 'ilike' || op === 'contains') {
    if (!isTextual(column) || column.array)
      throw invalidQuery(`${op} does not apply to ${fullName}, which is ${showType(column)}`)
    if (op !== 'contains' && endsInLoneBackslash(operand)) {
      throw invalidQuery(`the pattern on ${fullName} ends in a backslash that escapes nothing`)
    }
  }
  return condition([table.encodeValue(column, operand)])
}

function endsInLoneBackslash(pattern: unknown): boolean {
  return typeof pattern === 'string' && pattern.replaceAll('\\\\', '').endsWith('\\')
}

/** Writes a filter in the form that `query` takes, with one condition in each object. */
export function toWhere(table: Table, { op, args = [], column = '', values = [] }: FilterSpec): object {
  const inner = args.map((arg) => toWhere(table, arg))
  if (op === 'and') return inner.length > 0 ? { AND: inner } : {}
  if (op === 'or') return { OR: inner }
  if (op === 'not') return { NOT: inner[0] }
  if (op === 'null') return { [column]: null }
  const operands = values.map((cell) => table.decodeValue(table.column(column), cell))
  return { [column]: { [op]: op === 'in' ? operands : operands[0] } }
}
