import { ElectricSource } from '../api/electric.js'
import type { Source } from '../api/source.js'
import { checkOptions, isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { CollectionSpec, ElectricSettings } from '../bridge/protocol.js'
import { PreciseType } from './precise-types.js'
import type { Nothing, Relations } from './relation-types.js'
import {
  addIndexUnlessServed,
  checkRelations,
  indexForCascade,
  type Relation,
  resolveRelation,
  toRelationSpec,
} from './relations.js'
import { checkServerSet, linkKeyRefs } from './server-set.js'
import { type Column, isOrdered, isTextual, showType, Table } from './table.js'
import type { Columns, Input, KeyColumns, Name, NewRow, OrderedName, ScalarType, TextName } from './types.js'
import { codecs } from './values.js'
import { checkWrittenValue } from './written-values.js'

export interface Declaration<
  C extends Columns,
  K extends KeyColumns<C>,
  D extends Name<C> = never,
  R = Nothing,
  S extends Name<C> = never,
> {
  /** The primary key: one column, or several. */
  key: K
  columns: C
  /** Each index lists its columns: first those that queries fix, then those that they sort by. */
  indexes?: readonly (readonly OrderedName<NoInfer<C>>[])[]
  /** The text columns that the server sorts by their bytes, so that subsets can be paged by them. */
  collate?: { [N in TextName<NoInfer<C>>]?: 'C' }
  /** The text columns that `search` looks in. */
  search?: readonly TextName<NoInfer<C>>[]
  /** By name, the ways from a row to its related rows, which queries can include and filter by. */
  relations?: R
  /** What an insert gives the columns that it leaves out: a value, or a function such as `uuid`. */
  defaults?: { [N in D]: Input<NoInfer<C>[N]> | (() => Input<NoInfer<C>[N]>) }
  /** The columns that the server sets, such as a serial key. They show their defaults, and are never uploaded. */
  serverSet?: readonly S[]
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
export function collection<
  const C extends Columns,
  const K extends KeyColumns<C>,
  D extends Name<C> = never,
  const R extends Relations<NoInfer<C>> = Nothing,
  S extends Name<C> = never,
>(declaration: Declaration<C, K, D, R, S>): Declaration<C, K, D, R, S> {
  checkDeclaration('the collection', declaration)
  return declaration
}

/** A declaration that has been checked, and has its name. */
export interface DeclaredCollection {
  table: Table
  source: ElectricSource | Source<Columns, string> | undefined
  defaults: Record<string, unknown>
  migrate: ((oldRow: Record<string, unknown>, from: { version: number }) => unknown) | undefined
  relations: Map<string, Relation>
  /** What the runtime is told of it. */
  spec: CollectionSpec
}

/** Checks the `collections` option of `open`. */
export function checkCollections(collections: unknown): DeclaredCollection[] {
  if (!isPlainObject(collections)) {
    throw invalidDeclaration(`collections is an object of declarations, not ${showValue(collections)}`)
  }
  checkNames(Object.keys(collections), 'a collection', /^(sqlite|tabstep)_/i)
  const checked = Object.entries(collections).map(([name, given]) => {
    const declaration = checkDeclaration(name, given)
    return { declared: toDeclaredCollection(declaration), relations: declaration.relations }
  })
  const all = checked.map(({ declared }) => declared)
  for (const { declared, relations } of checked) {
    for (const relation of relations)
      declared.relations.set(relation.name, resolveRelation(declared, relation, all))
    declared.relations.forEach(indexForCascade)
    declared.spec.relations = Array.from(declared.relations.values(), toRelationSpec)
  }
  linkKeyRefs(all)
  return all
}

/** It leaves the relations to be resolved, which takes all of the collections. */
function toDeclaredCollection(declaration: ReturnType<typeof checkDeclaration>): DeclaredCollection {
  const { table, indexes, collate, search, defaults, serverSet, migrate, source } = declaration
  const electric = source instanceof ElectricSource ? source.resolve(table) : undefined
  const columns = table.columns.map(({ name, type, labels }) => ({
    name,
    type,
    ...(labels && { labels: [...labels] }),
    ...(collate.includes(name) && { collation: 'C' as const }),
  }))
  const spec: CollectionSpec = {
    name: table.name,
    columns,
    key: [...table.key],
    indexes,
    search,
    local: !source,
    ...(serverSet.length > 0 && { serverSet }),
    shape: storedShapeName(source, electric),
    ...(electric && { source: { kind: 'electric', settings: electric } }),
    ...(source instanceof ElectricSource && source.partialSpec(table)),
  }
  // A partition's rows are found by those columns when it is loaded again, or evicted.
  if (spec.partitionBy) addIndexUnlessServed(spec, spec.partitionBy)
  return { table, source, defaults, migrate, relations: new Map(), spec }
}

/**
 * Names where a collection's rows come from. The name is stored in the file, and a collection whose
 * name changes is loaded again. So the spelling here must never change.
 */
function storedShapeName(
  source: DeclaredCollection['source'],
  electric: ElectricSettings | undefined,
): string {
  if (!electric) return source ? 'custom' : ''
  const { url, params, names, repeats } = electric
  const hasRepeats = Object.keys(repeats).length > 0
  return JSON.stringify(hasRepeats ? [url, params, names, repeats] : [url, params, names])
}

function invalidDeclaration(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}

/** These join the conditions of a filter, so they cannot name a column or a relation. */
const FILTER_WORDS = /^(AND|OR|NOT)$/

function checkDeclaration(name: string, value: unknown) {
  const known = [
    'key',
    'columns',
    'indexes',
    'collate',
    'search',
    'relations',
    'defaults',
    'serverSet',
    'migrate',
    'source',
  ]
  const given = checkOptions(value, known, 'invalid-declaration', name)
  const {
    key,
    columns,
    indexes = [],
    collate = {},
    search = [],
    relations = {},
    defaults = {},
    serverSet = [],
    migrate,
    source,
  } = given
  if (!isPlainObject(columns))
    throw invalidDeclaration(`${name} needs columns, such as { id: 'uuid', title: 'text' }`)
  checkNames(Object.keys(columns), 'a column', FILTER_WORDS)
  const keyNames = typeof key === 'string' ? [key] : key
  const parsedColumns = Object.entries(columns).map(([column, type]) => parseColumn(column, type))
  const table = new Table(name, parsedColumns, keyNames as string[])

  for (const column of checkSortColumns(table, keyNames, 'the key')) {
    if (table.column(column).nullable)
      throw invalidDeclaration(`the key column "${column}" cannot be nullable`)
  }
  if (!Array.isArray(indexes))
    throw invalidDeclaration(`indexes is a list of lists of columns, not ${showValue(indexes)}`)
  if (!isPlainObject(collate))
    throw invalidDeclaration(`collate is an object such as { title: 'C' }, not ${showValue(collate)}`)
  for (const [column, collation] of Object.entries(collate)) {
    if (!isTextual(table.column(column)) || collation !== 'C')
      throw invalidDeclaration(`collate.${column} must be 'C', on text`)
  }
  // `source: undefined` is refused. It is probably a mistake, and would keep all writes in the browser.
  const isSource = typeof source === 'function' || source instanceof ElectricSource
  if ('source' in given && !isSource) {
    throw invalidDeclaration(
      `the source of ${name} is electric({ … }) or a function, not ${showValue(source)}; leave it out for a local collection`,
    )
  }
  if (migrate !== undefined && (source || typeof migrate !== 'function')) {
    throw invalidDeclaration(
      'migrate is a function, and only for a local collection; a synced one is loaded again',
    )
  }
  if (!isPlainObject(relations)) {
    throw invalidDeclaration(
      `the relations of ${name} are an object of them by name, not ${showValue(relations)}`,
    )
  }
  checkNames(Object.keys(relations), 'a relation', FILTER_WORDS)
  if (source instanceof ElectricSource) {
    // These throw if `columnNames` or `partitionBy` does not fit the columns.
    source.serverNames(table)
    source.partialSpec(table)
  }
  const checkedDefaults = checkDefaults(table, defaults)
  return {
    table,
    indexes: indexes.map((index) => checkSortColumns(table, index, 'an index')),
    collate: Object.keys(collate),
    search: checkSearchColumns(table, search),
    relations: checkRelations(table, relations),
    defaults: checkedDefaults,
    serverSet: checkServerSet(table, serverSet, checkedDefaults, { isSynced: isSource }),
    migrate: migrate as DeclaredCollection['migrate'],
    source: source as DeclaredCollection['source'],
  }
}

/** SQLite ignores case in names, and ends them at a NUL. */
function checkNames(names: string[], what: string, reserved: RegExp): void {
  const seen = new Set<string>()
  for (const name of names) {
    const isUnusable = name === '' || name === '__proto__' || /\0|\p{Surrogate}/u.test(name)
    if (isUnusable || reserved.test(name)) {
      throw invalidDeclaration(`${what} cannot be named ${showValue(name)}`)
    }
    if (seen.has(name.toLowerCase()))
      throw invalidDeclaration(`${what} named ${showValue(name)} differs from another only in case`)
    seen.add(name.toLowerCase())
  }
}

/** What SQL and other tools call the types, where that is not Postgres's own short name. */
const TYPE_ALIASES = new Map(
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

/** Takes a type such as `text[]?` apart. It throws if there is no such type. */
export function parseColumn(name: string, type: unknown): Column {
  if (type instanceof PreciseType) {
    return { ...parseColumn(name, type.stored), labels: type.labels, schema: type.schema }
  }
  const text = typeof type === 'string' ? type : ''
  const [, scalar = '', array, nullable] = /^(.*?)(\[\])?(\?)?$/.exec(text) ?? []
  if (!Object.hasOwn(codecs, scalar)) {
    const advice = suggestName(TYPE_ALIASES.get(scalar) ?? scalar, Object.keys(codecs))
    throw invalidDeclaration(`the column "${name}" has the unknown type ${showValue(type)}${advice}`)
  }
  return { name, type: `${type}`, scalar: scalar as ScalarType, array: !!array, nullable: !!nullable }
}

/** Checks the columns of a key or an index. */
function checkSortColumns(table: Table, names: unknown, what: string): string[] {
  if (!Array.isArray(names) || names.length === 0 || names.some((name) => typeof name !== 'string')) {
    throw invalidDeclaration(
      `${what} of ${table.name} must list one or more column names, not ${showValue(names)}`,
    )
  }
  names.forEach((name, i) => {
    if (!isOrdered(table.column(name)))
      throw invalidDeclaration(`${what} cannot have "${name}", since JSON has no order`)
    if (names.indexOf(name) < i) throw invalidDeclaration(`${what} of ${table.name} lists "${name}" twice`)
  })
  return names
}

function checkSearchColumns(table: Table, names: unknown): string[] {
  if (!Array.isArray(names)) throw invalidDeclaration(`search is a list of columns, not ${showValue(names)}`)
  for (const name of names) {
    const column = table.column(name)
    if (!isTextual(column))
      throw invalidDeclaration(`search takes text columns, and "${name}" is ${showType(column)}`)
  }
  return [...new Set(names)]
}

function checkDefaults(table: Table, defaults: unknown): Record<string, unknown> {
  if (!isPlainObject(defaults))
    throw invalidDeclaration(`defaults is an object such as { id: uuid }, not ${showValue(defaults)}`)
  for (const [name, value] of Object.entries(defaults)) {
    const column = table.column(name)
    if (typeof value === 'function' || isCheckedWhenUsed(column)) continue
    // Encoding throws if the value does not fit the column.
    table.encodePatch({ [name]: value })
    checkWrittenValue(table, column, value)
  }
  // With a prototype, a column named `constructor` would seem to have a default.
  return Object.assign(Object.create(null), defaults)
}

/**
 * A default of these types can look right and yet be invalid, as 30 February is. An app that has such
 * a default but never uses it must still open. So only an insert that takes the default fails.
 */
function isCheckedWhenUsed({ scalar, array }: Column): boolean {
  return array || /^(date|time|interval|json|float4)/.test(scalar)
}

/** Sets each column that `row` leaves out to its default, and returns the same object. */
export function fillDefaults(row: Record<string, unknown>, defaults: DeclaredCollection['defaults']) {
  for (const [name, value] of Object.entries(defaults)) {
    if (!Object.hasOwn(row, name) || row[name] === undefined) {
      row[name] = typeof value === 'function' ? value() : value
    }
  }
  return row
}
