// The app's own SQL: its values on the way in, and its rows on the way out.

import type { Argument, Cell } from '../bridge/protocol.js'
import type { Json, ScalarType } from '../schema/types.js'
import { decode, kinds, nameRefused } from '../schema/values.js'
import { isPlain } from './check.js'
import { show, TabstepError } from './errors.js'
import { Live, type Scope } from './live.js'

/** What `${…}` takes. An array or object is bound as JSON text, and `in (${list})` takes a list's elements. */
export type SqlValue = Json | bigint | Date | Uint8Array | readonly Element[]

type Element = Json | bigint | Date | readonly Element[]

export function sql<R>(scope: Scope, strings: TemplateStringsArray, values: unknown[]): Live<R> {
  if (!Array.isArray(strings?.raw) || strings.some((part) => typeof part !== 'string')) {
    const message = 'db.sql is a template tag, as in db.sql`select …`, with a backslash written as two'
    throw new TabstepError('invalid-query', message)
  }
  const text = strings.reduce((before, after, i) => before + parameter(before, values[i - 1], after) + after)
  const args = values.map(toArgument)
  return new Live(scope, {
    collection: '',
    subscribe: (id) => ({ type: 'sql', id, sql: text, args }),
    reader:
      ({ columns = [] }) =>
      (cells) => {
        const entries = columns.map(({ name, type }, i) => [name, toValue(type, cells[i] ?? null)])
        return Object.freeze(Object.fromEntries(entries))
      },
  })
}

/** Returns the SQL that stands for a value, between two parts of a statement. */
function parameter(before: string, value: unknown, after: string): string {
  const fillsIn = Array.isArray(value) && /\bin\s*\(\s*$/i.test(before) && /^\s*\)/.test(after)
  // The plus has SQLite convert each element to the column's type, as it would a value that is bound alone.
  if (fillsIn) return 'select +value from json_each(?)'
  // The space keeps a digit that follows a value from numbering its parameter.
  return '? '
}

function toArgument(value: unknown, i: number): Argument {
  const refusal = (problem: string) =>
    new TabstepError('invalid-value', `value ${i + 1} of the statement ${problem}`)
  if (value === null) return { type: 'text', cell: null }
  if (value instanceof Live) {
    throw refusal('is another statement or query, which cannot be nested; write its SQL out in this one')
  }
  const type = typeOf(value)
  if (!type) throw refusal(`is ${show(value)}, not a value that SQL can take; use null for none`)
  const cell = Array.isArray(value) ? list(value) : kinds[type].encode(value)
  if (cell !== undefined) return { type, cell }
  throw refusal(`is ${nameRefused(kinds[type], value)}, not ${kinds[type].expects}`)
}

function typeOf(value: unknown): ScalarType | undefined {
  if (typeof value === 'string') return 'text'
  if (typeof value === 'boolean') return 'bool'
  if (typeof value === 'bigint' || (Number.isSafeInteger(value) && !Object.is(value, -0))) return 'int8'
  if (typeof value === 'number') return 'float8'
  if (value instanceof Date) return 'timestamptz'
  if (value instanceof Uint8Array) return 'bytea'
  return Array.isArray(value) || isPlain(value) ? 'json' : undefined
}

/** Writes a list as JSON. Its bigints and Dates match what they would if they were bound alone. */
function list(values: unknown[]): string | undefined {
  const texts = Array.from(values, element)
  return texts.includes(undefined) ? undefined : `[${texts.join(',')}]`
}

function element(value: unknown): string | undefined {
  if (Array.isArray(value)) return list(value)
  if (typeof value === 'bigint') return kinds.int8.encode(value)
  return kinds.json.encode(value instanceof Date ? kinds.timestamptz.encode(value) : value)
}

function toValue(type: string, cell: Cell | Argument): unknown {
  if (isPlain(cell)) return toValue(`${cell.type}`, cell.cell as Cell)
  return type ? decode(kinds[type.replace('[]', '') as ScalarType], cell as Cell) : cell
}
