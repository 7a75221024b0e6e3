// The app's own SQL: its values on the way in, and its rows on the way out.

import { isBytes, isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Argument, Cell } from '../bridge/protocol.js'
import type { Json, ScalarType } from '../schema/types.js'
import { codecs, decode, describeRefused } from '../schema/values.js'
import type { DatabaseContext } from './context.js'
import { rememberedOnly } from './early-view.js'
import { Live } from './live.js'
import type { SubscriptionSpec } from './subscription.js'

/** What `${…}` takes. An array or object is bound as JSON text, and `in (${list})` takes a list's elements. */
export type SqlValue = Json | bigint | Date | Uint8Array | readonly ListElement[]

type ListElement = Json | bigint | Date | readonly ListElement[]

/** Makes the rerun query that a call of the `db.sql` tag stands for. */
export function createSqlQuery<R>(
  context: DatabaseContext,
  strings: TemplateStringsArray,
  values: unknown[],
): Live<R> {
  if (!Array.isArray(strings?.raw) || strings.some((part) => typeof part !== 'string')) {
    const message = 'db.sql is a template tag, as in db.sql`select …`, with a backslash written as two'
    throw new TabstepError('invalid-query', message)
  }
  const text = strings.reduce(
    (before, after, i) => before + placeholder(before, values[i - 1], after) + after,
  )
  const args = values.map(toArgument)
  const spec: SubscriptionSpec<R> = {
    subscribeCommand: (id) => ({ type: 'sql', id, sql: text, args }),
    rowDecoder:
      ({ columns = [] }) =>
      (cells) => {
        const entries = columns.map(({ name, type }, i) => [name, decodeValue(type, cells[i] ?? null)])
        return Object.freeze(Object.fromEntries(entries))
      },
  }
  return new Live(context, spec, rememberedOnly(context))
}

/** Returns the SQL that stands for a value, between two parts of a statement. */
function placeholder(before: string, value: unknown, after: string): string {
  const fillsInList = Array.isArray(value) && /\bin\s*\(\s*$/i.test(before) && /^\s*\)/.test(after)
  // The unary plus makes SQLite convert each element to the column's type, as it would a value that is bound alone.
  if (fillsInList) return 'select +value from json_each(?)'
  // Without the space, a digit that follows the value would be read as the parameter's number, as in ?1.
  return '? '
}

function toArgument(value: unknown, i: number): Argument {
  const invalid = (problem: string) =>
    new TabstepError('invalid-value', `value ${i + 1} of the statement ${problem}`)
  if (value === null) return { type: 'text', cell: null }
  if (value instanceof Live) {
    throw invalid('is another statement or query, which cannot be nested; write its SQL out in this one')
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

/** `type` is the column's declared type, and is empty for an expression. A cell that is an object has its own. */
function decodeValue(type: string, cell: Cell | Argument): unknown {
  if (isPlainObject(cell)) return decodeValue(`${cell.type}`, cell.cell as Cell)
  if (!type) return cell
  const scalar = type.replace('[]', '') as ScalarType
  return decode(codecs[scalar], cell as Cell)
}
