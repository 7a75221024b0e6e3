// Pieces of SQL, which nest.

import { showValue, TabstepError } from '../base/errors.js'
import type { Argument } from '../bridge/protocol.js'
import { Opaque } from './opaque.js'
import { describeTables } from './sql-tables.js'
import { type SqlValue, toArgument } from './sql-values.js'

/** SQL with a `?` for each of its arguments. */
export interface BoundSql {
  readonly text: string
  readonly args: readonly Argument[]
}

/** A piece of SQL with its bound values. Only `sql` makes one, so no data can pass for it. */
export class SqlFragment extends Opaque {
  readonly #bound: BoundSql

  /** @internal */
  constructor(bound: BoundSql) {
    super()
    this.#bound = bound
  }

  /** @internal */
  get bound(): BoundSql {
    return this.#bound
  }
}

export interface SqlTag {
  /** Makes a fragment for `db.sql` or for another fragment. Each `${value}` is bound, unless it is a fragment. */
  (strings: TemplateStringsArray, ...values: (SqlValue | SqlFragment)[]): SqlFragment
  /** Puts values in parentheses, as in `id in ${sql.list(ids)}`. Nothing is in an empty list. */
  list(values: readonly (SqlValue | SqlFragment)[]): SqlFragment
  /** Puts a separator between values or fragments. Without one, it is a comma. */
  join(values: readonly (SqlValue | SqlFragment)[], separator?: SqlFragment): SqlFragment
  /** Quotes the name of a collection or a column. */
  identifier(name: string): SqlFragment
  /** @internal For the query builders, which are bundled apart from the code that reads declarations. */
  '~describeTables': typeof describeTables
}

export const sql: SqlTag = Object.assign(
  (strings: TemplateStringsArray, ...values: unknown[]) => {
    if (!isTemplate(strings)) {
      const message = 'sql is a template tag, as in sql`status = …`, with a backslash written as two'
      throw new TabstepError('invalid-query', message)
    }
    return new SqlFragment(bindTemplate(strings, values, 'the fragment'))
  },
  { list, join, identifier, '~describeTables': describeTables },
)

function list(values: readonly unknown[]): SqlFragment {
  const items = bindEach(values, 'sql.list()')
  return new SqlFragment(concat([plain('('), ...separate(items, plain(', ')), plain(')')]))
}

function join(values: readonly unknown[], separator: unknown = sql`,`): SqlFragment {
  if (!(separator instanceof SqlFragment)) {
    const message = `the separator of sql.join() is a fragment such as sql\`and\`, not ${showValue(separator)}`
    throw new TabstepError('invalid-query', message)
  }
  return new SqlFragment(concat(separate(bindEach(values, 'sql.join()'), embed(separator))))
}

function identifier(name: unknown): SqlFragment {
  if (typeof name !== 'string' || name.includes('\0')) {
    throw new TabstepError('invalid-query', `sql.identifier() takes a name, not ${showValue(name)}`)
  }
  return new SqlFragment(plain(`"${name.replaceAll('"', '""')}"`))
}

/** A part of a template is undefined if it has an escape that JavaScript does not know. */
export function isTemplate(strings: unknown): strings is TemplateStringsArray {
  if (!Array.isArray(strings) || !Array.isArray(Reflect.get(strings, 'raw'))) return false
  return strings.every((part) => typeof part === 'string')
}

/** `owner` names the template, for messages. */
export function bindTemplate(strings: readonly string[], values: unknown[], owner: string): BoundSql {
  const pieces = strings.slice(1).flatMap((after, i) => {
    const bound = bind(values[i], `value ${i + 1} of ${owner}`)
    const fillsInList =
      Array.isArray(values[i]) && /\bin\s*\(\s*$/i.test(`${strings[i]}`) && /^\s*\)/.test(after)
    // The unary plus makes SQLite convert each element to the column's type, as it would a value that is bound alone.
    const text = fillsInList ? 'select +value from json_each(?)' : bound.text
    return [{ ...bound, text }, plain(after)]
  })
  return concat([plain(strings[0] ?? ''), ...pieces])
}

/** Makes an argument of what must not be SQL. `name` says which value it is, for messages. */
export function bindValue(value: unknown, name: string): Argument {
  if (value instanceof SqlFragment) {
    throw new TabstepError('invalid-value', `${name} is a fragment, which only a template can take`)
  }
  if (Array.isArray(value) && value.some((element) => element instanceof SqlFragment)) {
    throw new TabstepError('invalid-value', `${name} is an array of fragments; join them with sql.join()`)
  }
  return toArgument(value, name)
}

function bind(value: unknown, name: string): BoundSql {
  if (value instanceof SqlFragment) return embed(value)
  // Without the space, a digit that follows the value would be read as the parameter's number, as in ?1.
  return { text: '? ', args: [bindValue(value, name)] }
}

function bindEach(values: unknown, owner: string): BoundSql[] {
  if (!Array.isArray(values)) {
    throw new TabstepError('invalid-value', `${owner} takes an array, not ${showValue(values)}`)
  }
  return Array.from(values, (value, i) => bind(value, `value ${i + 1} of ${owner}`))
}

/** Keeps a fragment's words apart from its neighbours', and a comment at its end from hiding what follows. */
function embed({ bound: { text, args } }: SqlFragment): BoundSql {
  const endsInComment = text.slice(text.lastIndexOf('\n') + 1).includes('--')
  return { text: ` ${text}${endsInComment ? '\n' : ' '}`, args }
}

function plain(text: string): BoundSql {
  return { text, args: [] }
}

function separate(items: BoundSql[], separator: BoundSql): BoundSql[] {
  return items.flatMap((item, i) => (i === 0 ? [item] : [separator, item]))
}

function concat(pieces: BoundSql[]): BoundSql {
  return { text: pieces.map(({ text }) => text).join(''), args: pieces.flatMap(({ args }) => args) }
}
