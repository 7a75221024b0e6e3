// The values of the app's own SQL, on the way in and on the way out.

import { isBytes, isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Argument, Cell, ResultEvent } from '../bridge/protocol.js'
import type { Json, ScalarType } from '../schema/types.js'
import { codecs, decode, describeRefused } from '../schema/values.js'
import { Live } from './live.js'
import { Opaque } from './opaque.js'

/** What can be bound. An array or object is bound as JSON text, and `in (${list})` takes a list's elements. */
export type SqlValue = Json | bigint | Date | Uint8Array | readonly ListElement[]

type ListElement = Json | bigint | Date | readonly ListElement[]

/** A value as SQLite has it. An integer is a `bigint` only if a number cannot hold it. */
export type StoredValue = string | number | bigint | Uint8Array | null

/** A value whose type a query builder has taken from a column, so that the store spells it as that column does. */
export class TypedValue extends Opaque {
  readonly #argument: Argument

  constructor(argument: Argument) {
    super()
    this.#argument = argument
  }

  get argument(): Argument {
    return this.#argument
  }
}

/** `name` says which value it is, for messages. */
export function toArgument(value: unknown, name: string): Argument {
  const invalid = (problem: string) => new TabstepError('invalid-value', `${name} ${problem}`)
  if (value === null) return { type: 'text', cell: null }
  if (value instanceof TypedValue) return value.argument
  if (value instanceof Live) {
    throw invalid('is another statement or query, which cannot be nested; make it a fragment with sql`…`')
  }
  const type = sqlTypeOf(value)
  if (!type) throw invalid(`is ${showValue(value)}, not a value that SQL can take; use null for none`)
  const cell = Array.isArray(value) ? listToJson(value) : codecs[type].encode(value)
  if (cell !== undefined) return { type, cell }
  throw invalid(`is ${describeRefused(codecs[type], value)}, not ${codecs[type].expects}`)
}

function sqlTypeOf(value: unknown): ScalarType | undefined {
  if (typeof value === 'string') return 'text'
  if (typeof value === 'boolean') return 'bool'
  if (typeof value === 'bigint') return 'int8'
  if (Number.isSafeInteger(value) && !Object.is(value, -0)) return 'int8'
  if (typeof value === 'number') return 'float8'
  if (value instanceof Date) return 'timestamptz'
  if (isBytes(value)) return 'bytea'
  return Array.isArray(value) || isPlainObject(value) ? 'json' : undefined
}

/** Writes a list as JSON. Its bigints and Dates match what they would if they were bound alone. */
function listToJson(values: unknown[]): string | undefined {
  const texts = Array.from(values, elementToJson)
  return texts.includes(undefined) ? undefined : `[${texts.join(',')}]`
}

function elementToJson(value: unknown): string | undefined {
  if (Array.isArray(value)) return listToJson(value)
  if (typeof value === 'bigint') return codecs.int8.encode(value)
  return codecs.json.encode(value instanceof Date ? codecs.timestamptz.encode(value) : value)
}

export type ResultColumns = NonNullable<ResultEvent['columns']>

/** A row of a statement's result, whose values are decoded as they are asked for. */
export class ResultRow {
  constructor(
    readonly columns: ResultColumns,
    private readonly cells: readonly Cell[],
  ) {}

  /** If the value comes straight from a table, it is as a query's row has it. Otherwise it is as SQLite has it. */
  value(index: number): unknown {
    const { type, cell } = this.#typedCell(index)
    return type ? decode(codecs[type.replace('[]', '') as ScalarType], cell) : cell
  }

  /** The value as SQLite has it, wherever it comes from. */
  stored(index: number): StoredValue {
    const { type, cell } = this.#typedCell(index)
    if (Array.isArray(cell)) return arrayText(cell)
    if (type.startsWith('json')) return cell as string | null
    const value = this.value(index)
    const fitsNumber = typeof value === 'bigint' && Number.isSafeInteger(Number(value))
    return fitsNumber || typeof value === 'boolean' ? Number(value) : (value as StoredValue)
  }

  /** A column has its declared type, or none if it is an expression. A cell that is an object names its own. */
  #typedCell(index: number): Argument {
    const cell: unknown = this.cells[index] ?? null
    if (isPlainObject(cell)) return { type: `${cell.type}`, cell: cell.cell as Cell }
    return { type: this.columns[index]?.type ?? '', cell: cell as Cell }
  }
}

/** `JSON.stringify` would write -0 as 0. */
function arrayText(cell: Cell): string {
  if (Array.isArray(cell)) return `[${cell.map(arrayText).join(',')}]`
  return Object.is(cell, -0) ? '-0' : JSON.stringify(cell)
}
