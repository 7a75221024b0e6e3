import { hint, isPlain, options } from '../api/check.js'
import { ElectricSource } from '../api/electric.js'
import { show, TabstepError } from '../api/errors.js'
import type { Source } from '../api/source.js'
import type { CollectionSpec } from '../bridge/protocol.js'
import { type Column, isOrdered, isTextual, Table } from './table.js'
import type { Columns, Input, KeyColumns, Name, NewRow, OrderedName, ScalarType, TextName } from './types.js'
import { kinds } from './values.js'

export interface Declaration<C extends Columns, K extends KeyColumns<C>, D extends Name<C> = never> {
  /** The primary key: one column, or several. */
  key: K
  columns: C
  /** Each index lists its columns: first those that queries fix, then those that they sort by. */
  indexes?: readonly (readonly OrderedName<NoInfer<C>>[])[]
  /** The text columns that the server sorts by their bytes, so that subsets can be paged by them. */
  collate?: { [N in TextName<NoInfer<C>>]?: 'C' }
  /** The text columns that `search` looks in. */
  search?: readonly TextName<NoInfer<C>>[]
  /** What an insert gives the columns that it leaves out: a value, or a function such as `uuid`. */
  defaults?: { [N in D]: Input<NoInfer<C>[N]> | (() => Input<NoInfer<C>[N]>) }
  /**
   * For a local collection: makes a row of these columns from a stored one that no longer fits, or
   * returns null to delete it. `from.version` is the app's when the old columns were declared.
   */
  migrate?(
    oldRow: Record<string, unknown>,
    from: { version: number },
  ): NoInfer<NewRow<C, D> | null | Promise<NewRow<C, D> | null>>
  /** Without one, the collection is local: its rows exist only in this browser. */
  source?: ElectricSource | Source<NoInfer<C>, NoInfer<K>>
}

export type Schema = Record<string, { key: string | readonly string[]; columns: Columns }>

/** Declares a collection. It throws if the declaration is wrong. */
export function collection<const C extends Columns, const K extends KeyColumns<C>, D extends Name<C> = never>(
  declaration: Declaration<C, K, D>,
): Declaration<C, K, D> {
  read('the collection', declaration)
  return declaration
}

/** A declaration that has been checked, under its name. */
export interface Declared {
  table: Table
  source: ElectricSource | Source<Columns, string> | undefined
  defaults: Record<string, unknown>
  migrate: ((oldRow: Record<string, unknown>, from: { version: number }) => unknown) | undefined
  spec: CollectionSpec
}

/** Names a shape in the file. Another spelling would make every stored collection load again. */
function shapeOf({ url, params, names, repeats }: NonNullable<CollectionSpec['electric']>): string {
  const hasRepeats = Object.keys(repeats).length > 0
  return JSON.stringify([url, params, names, ...(hasRepeats ? [repeats] : [])])
}

export function declare(collections: unknown): Declared[] {
  if (!isPlain(collections)) throw wrong(`collections is an object of declarations, not ${show(collections)}`)
  checkNames(Object.keys(collections), 'a collection', /^(sqlite|tabstep)_/i)
  return Object.entries(collections).map(([name, declaration]) => {
    const { table, indexes, collate, search, defaults, migrate, source } = read(name, declaration)
    const electric = source instanceof ElectricSource ? source.resolve(table) : undefined
    const columns = table.columns.map(({ name, type }) => ({
      name,
      type,
      ...(collate.includes(name) && { collation: 'C' as const }),
    }))
    const shape = electric ? shapeOf(electric) : source ? 'custom' : ''
    return {
      table,
      source,
      defaults,
      migrate,
      spec: {
        name,
        columns,
        key: [...table.key],
        indexes,
        search,
        local: !source,
        shape,
        ...(electric && { electric }),
      },
    }
  })
}

function wrong(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}

function read(name: string, value: unknown) {
  const known = ['key', 'columns', 'indexes', 'collate', 'search', 'defaults', 'migrate', 'source']
  const given = options(value, known, 'invalid-declaration', name)
  const { key, columns, indexes = [], collate = {}, search = [], defaults = {}, migrate, source } = given
  if (!isPlain(columns)) throw wrong(`${name} needs columns, such as { id: 'uuid', title: 'text' }`)
  checkNames(Object.keys(columns), 'a column', /^(AND|OR|NOT)$/)
  const keyNames = typeof key === 'string' ? [key] : key
  const all = Object.entries(columns).map(([column, type]) => readColumn(column, type))
  const table = new Table(name, all, keyNames as string[])

  for (const column of sortable(table, keyNames, 'the key')) {
    if (table.column(column).nullable) throw wrong(`the key column "${column}" cannot be nullable`)
  }
  if (!Array.isArray(indexes)) throw wrong(`indexes is a list of lists of columns, not ${show(indexes)}`)
  if (!isPlain(collate)) throw wrong(`collate is an object such as { title: 'C' }, not ${show(collate)}`)
  for (const [column, collation] of Object.entries(collate)) {
    if (!isTextual(table.column(column)) || collation !== 'C')
      throw wrong(`collate.${column} must be 'C', on text`)
  }
  // An undefined source is likelier a slip than a wish that writes should never leave the browser.
  if ('source' in given && typeof source !== 'function' && !(source instanceof ElectricSource)) {
    throw wrong(
      `the source of ${name} is electric({ … }) or a function, not ${show(source)}; leave it out for a local collection`,
    )
  }
  if (migrate !== undefined && (source || typeof migrate !== 'function')) {
    throw wrong('migrate is a function, and only for a local collection; a synced one is loaded again')
  }
  if (source instanceof ElectricSource) source.serverNames(table)
  return {
    table,
    indexes: indexes.map((index) => sortable(table, index, 'an index')),
    collate: Object.keys(collate),
    search: searchable(table, search),
    defaults: readDefaults(table, defaults),
    migrate: migrate as Declared['migrate'],
    source: source as Declared['source'],
  }
}

/** SQLite ignores case in names, and ends them at a NUL. */
function checkNames(names: string[], what: string, reserved: RegExp): void {
  const seen = new Set<string>()
  for (const name of names) {
    if (reserved.test(name) || /^(__proto__)?$|\0|\p{Surrogate}/u.test(name)) {
      throw wrong(`${what} cannot be named ${show(name)}`)
    }
    if (seen.has(name.toLowerCase()))
      throw wrong(`${what} named ${show(name)} differs from another only in case`)
    seen.add(name.toLowerCase())
  }
}

/** What SQL and other tools call the types, where that is not Postgres's own short name. */
const aliases = new Map(
  Object.entries({
    boolean: 'bool',
    smallint: 'int2',
    int: 'int4',
    integer: 'int4',
    serial: 'int4',
    bigint: 'int8',
    bigserial: 'int8',
    real: 'float4',
    number: 'float8',
    'double precision': 'float8',
    decimal: 'numeric',
    string: 'text',
    enum: 'text',
    char: 'bpchar',
  }),
)

export function readColumn(name: string, type: unknown): Column {
  const [, scalar = '', array, nullable] =
    /^(.*?)(\[\])?(\?)?$/.exec(typeof type === 'string' ? type : '') ?? []
  if (!Object.hasOwn(kinds, scalar)) {
    const advice = hint(aliases.get(scalar) ?? scalar, Object.keys(kinds))
    throw wrong(`the column "${name}" has the unknown type ${show(type)}${advice}`)
  }
  return { name, type: `${type}`, scalar: scalar as ScalarType, array: !!array, nullable: !!nullable }
}

function sortable(table: Table, names: unknown, what: string): string[] {
  if (!Array.isArray(names) || names.length === 0 || names.some((name) => typeof name !== 'string')) {
    throw wrong(`${what} of ${table.name} must list one or more column names, not ${show(names)}`)
  }
  names.forEach((name, i) => {
    if (!isOrdered(table.column(name))) throw wrong(`${what} cannot have "${name}", since JSON has no order`)
    if (names.indexOf(name) < i) throw wrong(`${what} of ${table.name} lists "${name}" twice`)
  })
  return names
}

function searchable(table: Table, names: unknown): string[] {
  if (!Array.isArray(names)) throw wrong(`search is a list of columns, not ${show(names)}`)
  for (const name of names) {
    const column = table.column(name)
    if (!isTextual(column)) throw wrong(`search takes text columns, and "${name}" is ${column.type}`)
  }
  return [...new Set(names)]
}

function readDefaults(table: Table, defaults: unknown): Record<string, unknown> {
  if (!isPlain(defaults)) throw wrong(`defaults is an object such as { id: uuid }, not ${show(defaults)}`)
  for (const [name, value] of Object.entries(defaults)) {
    const column = table.column(name)
    if (typeof value !== 'function' && !isCheckedWhenUsed(column)) table.cells({ [name]: value }, false)
  }
  return { ...defaults }
}

/**
 * A default of these types can look right and be no value, as 30 February does. An app that
 * has one, and always gives that column, must still open. So only an insert that takes it fails.
 */
function isCheckedWhenUsed({ scalar, array }: Column): boolean {
  return array || /^(date|time|interval|json|float4)/.test(scalar)
}
