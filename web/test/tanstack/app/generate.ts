// Rows and queries from a seed.

import * as T from '@tanstack/db'
import { Dice } from '../../fixture/dice.js'
import { COLUMNS, type Name, operands, patterns, stored } from './samples.js'

// The builder's types would refuse many of these queries, which plain JavaScript can ask all the same.
type Refs = Record<Name, never>
type Predicate = { text: string; build(row: Refs): unknown }
const operators = T as unknown as Record<string, (...args: unknown[]) => unknown>
const call = (name: string, ...args: unknown[]) => operators[name]?.(...args)
const print = (value: unknown) => (typeof value === 'string' ? JSON.stringify(value) : `${value}`)

const NAMES = Object.keys(COLUMNS) as Name[]

export interface Question {
  text: string
  window: { offset: number; limit: number } | undefined
  build(source: unknown, window: Question['window']): (q: T.InitialQueryBuilder) => never
}

export class Generator extends Dice {
  row(id: number): Record<string, unknown> {
    return { id, ...Object.fromEntries(Object.entries(stored).map(([name, all]) => [name, this.pick(all)])) }
  }

  window(): NonNullable<Question['window']> {
    return { offset: this.pick([0, 0, 0, 4, 15]), limit: this.pick([1, 3, 8, 20]) }
  }

  question(): Question {
    const where = this.below(5) > 0 ? this.#predicate(this.below(3)) : undefined
    const terms = Array.from({ length: this.pick([0, 1, 1, 1, 2]) }, () => ({
      // Objects are sorted by their identity.
      name: this.pick(NAMES.filter((name) => name !== 'extra')),
      direction: this.pick(['asc', 'desc'] as const),
      nulls: this.pick(['first', 'last'] as const),
      ...(this.below(6) === 0 && { stringSort: 'locale' as const }),
    }))
    const window = terms.length > 0 && this.below(6) > 0 ? this.window() : undefined
    return {
      text: `where ${where?.text} order ${JSON.stringify(terms)}`,
      window,
      build: (source, window) => (q) => {
        let query = q.from({ row: source as T.Collection<Refs> })
        if (where) query = query.where(({ row }) => where.build(row as Refs) as never)
        for (const { name, ...options } of terms) query = query.orderBy(({ row }) => row[name], options)
        if (terms.length === 0) query = query.orderBy(({ row }) => row.id)
        return (window ? query.offset(window.offset).limit(window.limit) : query) as never
      },
    }
  }

  #predicate(depth: number): Predicate {
    const op = this.pick(depth > 0 ? ['and', 'or', 'or', 'not'] : ['', '', 'not'])
    if (!op) return this.#condition()
    const inner = () => (depth > 0 ? this.#predicate(depth - 1) : this.#condition())
    const parts = op === 'not' ? [inner()] : [inner(), inner()]
    return {
      text: `${op}(${parts.map(({ text }) => text).join(', ')})`,
      build: (row) => call(op, ...parts.map((part) => part.build(row))),
    }
  }

  #condition(): Predicate {
    const name = this.pick(NAMES)
    const [op, like] = [this.pick(['eq', 'gt', 'gte', 'lt', 'lte']), this.pick(['like', 'ilike'])]
    const [value, other] = [this.pick(operands[name]), this.pick(operands[name])]
    const [text, pattern] = [this.pick(['title', 'note'] as const), this.pick(patterns)]
    const compare: Predicate = {
      text: `${op}(${name}, ${print(value)})`,
      build: (row) => call(op, row[name], value),
    }
    const match: Predicate = {
      text: `${like}(${text}, ${print(pattern)})`,
      build: (row) => call(like, row[text], pattern),
    }
    return this.pick<Predicate>([
      ...[compare, compare, compare, compare, compare, match, match],
      { text: `${op}(${print(value)}, ${name})`, build: (row) => call(op, value, row[name]) },
      {
        text: `in(${name}, ${print(value)}, ${print(other)})`,
        build: (row) => T.inArray(row[name], [value, other]),
      },
      { text: `isNull(${name})`, build: (row) => T.isNull(row[name]) },
      this.pick<Predicate>([
        { text: `isUndefined(${name})`, build: (row) => T.isUndefined(row[name]) },
        {
          text: `like(lower(${text}), ${print(pattern)})`,
          build: (row) => call('like', T.lower(row[text]), pattern),
        },
        { text: 'in("a", labels)', build: (row) => call('inArray', 'a', row.labels) },
        { text: 'gt(rank, id)', build: (row) => call('gt', row.rank, row.id) },
        { text: `eq(length(${text}), 2)`, build: (row) => call('eq', T.length(row[text]), 2) },
        { text: 'eq($synced, true)', build: (row) => call('eq', Reflect.get(row, '$synced'), true) },
      ]),
    ])
  }
}
