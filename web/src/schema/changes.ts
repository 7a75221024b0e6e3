// Relative changes, which make a column's new value from the one that it has. internal/relative computes them.

import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { ChangeSpec } from '../bridge/protocol.js'
import type { PreciseType } from './precise-types.js'
import { type Column, isOrdered, showType, type Table } from './table.js'
import type { Columns, Input, Json, NotNull } from './types.js'
import { checkMergedFields, checkWrittenValue } from './written-values.js'

type Kind = 'increment' | 'add' | 'remove' | 'merge'

/** What `increment`, `add`, `remove` and `merge` return. Only an update takes one, in the place of a value. */
export class RelativeChange<K extends Kind = Kind, Operand = unknown> {
  readonly #kind: K
  readonly #operand: Operand

  /** @internal */
  constructor(kind: K, operand: Operand) {
    this.#kind = kind
    this.#operand = operand
  }

  get kind(): K {
    return this.#kind
  }

  get operand(): Operand {
    return this.#operand
  }

  /** This keeps one from being taken for a plain object, and so from being stored as JSON. */
  get [Symbol.toStringTag](): string {
    return `call of ${this.#kind}(), which only a column of update() can have`
  }
}

/** Adds an amount to a number. A column that is null stays null. */
export function increment<Amount extends number | bigint | string>(
  amount: Amount,
): RelativeChange<'increment', Amount> {
  return new RelativeChange('increment', amount)
}

/** Appends to an array each of these elements that it lacks. */
export function add<Element>(...elements: Element[]): RelativeChange<'add', readonly Element[]> {
  return new RelativeChange('add', elements)
}

/** Takes these elements out of an array. */
export function remove<Element>(...elements: Element[]): RelativeChange<'remove', readonly Element[]> {
  return new RelativeChange('remove', elements)
}

/** Sets some fields of typed JSON. In an update, `Shape` comes from the column. Elsewhere, name it. */
export function merge<Shape = never>(
  fields: NoInfer<SomeFields<Shape>>,
): RelativeChange<'merge', FieldsOf<Shape>>
/** Sets these fields at the top level of a JSON object, and keeps its others. */
export function merge(fields: JsonFields): RelativeChange<'merge', JsonFields>
export function merge(fields: unknown): RelativeChange<'merge'> {
  return new RelativeChange('merge', fields)
}

type JsonFields = { readonly [name: string]: Json | undefined }

const NUMBER_TYPES = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric'] as const

/** The relative changes that a column of the type `T` takes. */
type ChangeOf<T> = T extends PreciseType
  ? PreciseChangeOf<NotNull<T>>
  : T extends `${infer U}?`
    ? ChangeOf<U>
    : T extends 'json' | 'jsonb'
      ? RelativeChange<'merge', JsonFields>
      : T extends `json${string}`
        ? never
        : T extends `${string}[]`
          ? RelativeChange<'add' | 'remove', Input<T>>
          : T extends (typeof NUMBER_TYPES)[number]
            ? RelativeChange<'increment', Input<T>>
            : never

type PreciseChangeOf<T> =
  T extends PreciseType<'jsonb', infer Shape>
    ? RelativeChange<'merge', Json extends Shape ? JsonFields : FieldsOf<Shape>>
    : T extends PreciseType<'enum[]'>
      ? RelativeChange<'add' | 'remove', Input<T>>
      : never

/** Stands for fields that the compiler has checked against `Shape`, so that no others pass for them. */
interface FieldsOf<Shape> {
  readonly checkedAgainst: Shape
}

type SomeFields<Shape> = Shape extends readonly unknown[]
  ? never
  : Shape extends object
    ? { readonly [Name in keyof Shape]?: Shape[Name] | undefined }
    : never

/** What an update does: for each of some columns, a new value or a relative change. */
export type Update<C extends Columns> = {
  -readonly [N in keyof C]?: Input<C[N]> | ChangeOf<C[N]> | undefined
}

interface Rule {
  fits(column: Column): boolean
  /** The columns that it fits, for messages. */
  columns: string
  /** Says what is wrong with an operand, beyond what the column's type refuses. */
  problem(operand: unknown): string | undefined
}

const ARRAY_RULE: Rule = {
  fits: (column) => column.array && isOrdered(column),
  columns: 'arrays, other than of JSON',
  problem(operand) {
    const elements = operand as unknown[]
    if (elements.some(Array.isArray)) return 'takes elements one by one, not an array; spread it with ...'
    return elements.includes(null) ? 'cannot take null' : undefined
  },
}

const RULES: Record<Kind, Rule> = {
  increment: {
    fits: ({ scalar, array }) => !array && NUMBER_TYPES.some((type) => type === scalar),
    columns: 'numbers',
    // NaN is a value of some types, but as an amount it is a mistake, which would spoil the column for everybody.
    problem: (amount) => (/NaN|Infinity/i.test(`${amount}`) ? `cannot take ${showValue(amount)}` : undefined),
  },
  add: ARRAY_RULE,
  remove: ARRAY_RULE,
  merge: {
    fits: (column) => !column.array && !isOrdered(column),
    columns: 'json and jsonb',
    problem: (fields) => (isPlainObject(fields) ? undefined : `takes an object, not ${showValue(fields)}`),
  },
}

/** It throws if the change does not fit the column. */
export function encodeChange(table: Table, name: string, { kind, operand }: RelativeChange): ChangeSpec {
  const column = table.column(name)
  const rule = RULES[kind]
  const refuse = (why: string) =>
    new TabstepError('invalid-value', `${kind}() cannot change ${table.name}.${name}: it ${why}`)
  if (!rule.fits(column)) throw refuse(`is for ${rule.columns}, and that column is ${showType(column)}`)
  if (table.key.includes(name)) throw refuse('is not for a key column')
  const problem = rule.problem(operand)
  if (problem) throw refuse(problem)
  const cell = table.encodeValue(column, operand)
  // An element that the app does not know can still be removed.
  if (kind === 'add') checkWrittenValue(table, column, operand)
  if (kind === 'merge') checkMergedFields(table, column, operand as Record<string, unknown>)
  return { column: name, kind, operand: cell }
}
