// The app's own SQL: its values on the way in, and its rows on the way out.

import { isPlain } from './check.js'
import { show, TabstepError } from './errors.js'
import { Live, type Scope } from './live.js'
import type { Argument, Cell } from './protocol.js'
import type { Json, ScalarType } from './types.js'
import { decode, kinds } from './values.js'

/** What `${…}` takes. An array or object is bound as JSON text. */
export type SqlValue = Json | bigint | Date | Uint8Array | readonly (Json | bigint)[]

export function sql<R>(scope: Scope, strings: TemplateStringsArray, values: unknown[]): Live<R> {
  if (!Array.isArray(strings?.raw) || strings.some((part) => typeof part !== 'string')) {
    const message = 'db.sql is a template tag, as in db.sql`select …`, with a backslash written as two'
    throw new TabstepError('invalid-query', message)
  }
  // The space keeps a digit that follows a value from numbering its parameter.
  const text = strings.join('? ')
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

function toArgument(value: unknown, i: number): Argument {
  if (value === null) return { type: 'text', cell: null }
  const type = typeOf(value)
  const cell = Array.isArray(value) ? list(value) : type && kinds[type].encode(value)
  if (type && cell !== undefined) return { type, cell }
  const expects = type ? kinds[type].expects : 'a value that SQL can take; use null for none'
  throw new TabstepError('invalid-value', `value ${i + 1} of the statement is ${show(value)}, not ${expects}`)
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

/** A list of keys may be of bigints, which `JSON.stringify` refuses. */
function list(values: unknown[]): string | undefined {
  const texts = Array.from(values, (v) => (typeof v === 'bigint' ? kinds.int8 : kinds.json).encode(v))
  return texts.includes(undefined) ? undefined : `[${texts.join(',')}]`
}

function toValue(type: string, cell: Cell | Argument): unknown {
  if (isPlain(cell)) return toValue(`${cell.type}`, cell.cell as Cell)
  return type ? decode(kinds[type.replace('[]', '') as ScalarType], cell as Cell) : cell
}
