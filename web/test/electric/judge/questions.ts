// Generates each query twice over: as tabstep's options, and as the SQL that means the same.

import { escapeLiteral } from 'pg'
import type { Dice } from '../../fixture/dice.js'
import { ALL, type Column, KEY } from './columns.js'

interface Filter {
  where: object
  sql: string
}

export interface Question {
  filter: Filter
  order: { column: Column; direction: 'asc' | 'desc' }[]
  limit: number | undefined
}

const COMPARISONS = { eq: '=', ne: '<>', gt: '>', gte: '>=', lt: '<', lte: '<=' }
const PATTERNS = ['a%', '%b', '_', '%\\%', 'a\\_b', '%\\\\%', 'é%', 'z%', '%A%', '___', "%'%"]
const PARTS = ['a', '%', '_', '\\', ' ', '"', '', 'é']

const isJson = (column: Column) => column.declared.startsWith('json')
const isText = (column: Column) => ['text', 'varchar', 'bpchar'].includes(column.declared)
const ORDERED = ALL.filter((column) => !isJson(column))

function several<T>(count: number, make: () => T): T[] {
  return Array.from({ length: count }, make)
}

function leaf(dice: Dice): Filter {
  const column = dice.pick(dice.below(4) ? ALL : ALL.filter(isText))
  const { name, compared } = column
  const test = (op: string, operand: unknown, sql: string) => ({ where: { [name]: { [op]: operand } }, sql })
  // An enum is text to the app.
  const asText = (sql: string) => sql.replace(/::mood(\[\])?$/, '::text$1')
  const sample = () => {
    const { sql, value } = dice.pick(column.samples)
    return { sql: asText(sql), value }
  }
  const own = isText(column)
    ? ['like', 'ilike', 'part']
    : column.declared.endsWith('[]')
      ? ['has', 'has']
      : []
  const op = isJson(column) ? 'null' : dice.pick([...Object.keys(COMPARISONS), 'null', 'in', 'notIn', ...own])
  const text = column.definition === 'mood' ? `${name}::text` : name

  switch (op) {
    case 'null':
      return dice.below(2) ? test('eq', null, `${name} IS NULL`) : test('ne', null, `${name} IS NOT NULL`)
    case 'in':
    case 'notIn': {
      const list = several(dice.below(5), () => (dice.below(10) ? sample() : { sql: 'NULL', value: null }))
      const any = [...list.map(({ sql }) => `${compared} = ${sql}`), 'false'].join(' OR ')
      const values = list.map(({ value }) => value)
      return test(op, values, op === 'in' ? any : `NOT (${any})`)
    }
    case 'like':
    case 'ilike': {
      // Case is folded for every alphabet, whatever the column's collation.
      const pattern = dice.pick(PATTERNS)
      return test(op, pattern, `${text} COLLATE "default" ${op} ${escapeLiteral(pattern)}`)
    }
    case 'part': {
      // Unlike a cast, concat keeps the padding of a char(n).
      const [part, padded] = [dice.pick(PARTS), `CASE WHEN ${name} IS NOT NULL THEN concat(${name}) END`]
      return test('contains', part, `strpos(${padded}, ${escapeLiteral(part)}) > 0`)
    }
    default: {
      const { sql, value } = sample()
      if (op === 'has') return test('contains', value, `${compared} @> ${sql}`)
      return test(op, value, `${compared} ${COMPARISONS[op as keyof typeof COMPARISONS]} ${sql}`)
    }
  }
}

function join(op: 'AND' | 'OR', filters: Filter[]): Filter {
  return {
    where: { [op]: filters.map(({ where }) => where) },
    sql: filters.map(({ sql }) => `(${sql})`).join(` ${op} `),
  }
}

function filter(dice: Dice, depth: number): Filter {
  const kind = depth === 0 ? 'leaf' : dice.pick(['leaf', 'leaf', 'NOT', 'AND', 'OR'] as const)
  const inner = () => filter(dice, depth - 1)
  if (kind === 'leaf') return leaf(dice)
  if (kind !== 'NOT') return join(kind, several(2 + dice.below(2), inner))
  const { where, sql } = inner()
  return { where: { NOT: where }, sql: `NOT (${sql})` }
}

export function question(dice: Dice): Question {
  const columns = new Set(several(dice.below(4), () => dice.pick(ORDERED)))
  return {
    filter: filter(dice, 2),
    order: [...columns].map((column) => ({ column, direction: dice.pick(['asc', 'desc'] as const) })),
    limit: dice.below(8) ? 1 + dice.below(12) : undefined,
  }
}

/** A question that shares rows with another: a part of it, more than it, or it in another order. */
export function overlapping(dice: Dice, other: Question): Question {
  const op = dice.pick(['AND', 'OR', undefined] as const)
  if (!op) return { ...question(dice), filter: other.filter }
  return { ...other, filter: join(op, [other.filter, leaf(dice)]) }
}

export function toOptions({ filter, order, limit }: Question): object {
  const orderBy = order.map(({ column, direction }) => ({ [column.name]: direction }))
  return { where: filter.where, orderBy, limit }
}

/** NULL is greatest in Postgres too, so neither direction needs a word about it. */
export function toSql({ filter, order, limit }: Question): string {
  const terms = order.map(({ column, direction }) => `${column.compared} ${direction}`)
  const ties = KEY.map(({ compared }) => compared)
  return `SELECT * FROM things WHERE ${filter.sql} ORDER BY ${[...terms, ...ties]} LIMIT ${limit ?? 'ALL'}`
}
