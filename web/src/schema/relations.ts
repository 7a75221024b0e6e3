// Checks the `relations` of declarations. A relation names other collections, so half of that waits for `open`.

import { checkOptions, isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { CollectionSpec, ColumnPair, RelationSpec } from '../bridge/protocol.js'
import type { DeclaredCollection } from './declaration.js'
import { type Column, isOrdered, type Table } from './table.js'

/** A relation as far as its own collection can check it. */
export interface DeclaredRelation {
  name: string
  target: string
  isMany: boolean
  /** It leads to the junction if there is one, and otherwise to the target. */
  on: ColumnPair[]
  through: { junction: string; to: ColumnPair[] } | undefined
  cascade: boolean
  foreignKey: boolean
}

/** A relation whose collections have been found. */
export interface Relation {
  target: DeclaredCollection
  isMany: boolean
  on: ColumnPair[]
  through: { junction: DeclaredCollection; to: ColumnPair[] } | undefined
  cascade: boolean
  foreignKey: boolean
}

function invalidRelation(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}

function relationLabel(table: Table, name: string): string {
  return `the relation "${name}" of ${table.name}`
}

export function checkRelations(table: Table, relations: Record<string, unknown>): DeclaredRelation[] {
  return Object.entries(relations).map(([name, relation]) => checkRelation(table, name, relation))
}

function checkRelation(table: Table, name: string, relation: unknown): DeclaredRelation {
  const label = relationLabel(table, name)
  if (table.hasColumn(name)) throw invalidRelation(`${label} has the name of a column; rename one of them`)
  const known = ['one', 'many', 'on', 'through', 'to', 'cascade', 'foreignKey']
  const given = checkOptions(relation, known, 'invalid-declaration', label)
  const { one, many, through, to, cascade = false, foreignKey = true } = given
  const target = one ?? many
  if (typeof target !== 'string' || (one !== undefined && many !== undefined)) {
    throw invalidRelation(`${label} needs either one or many, with the name of a collection`)
  }
  if (typeof cascade !== 'boolean') {
    throw invalidRelation(`${label} takes cascade as true or false, not ${showValue(cascade)}`)
  }
  if (typeof foreignKey !== 'boolean') {
    throw invalidRelation(`${label} takes foreignKey as true or false, not ${showValue(foreignKey)}`)
  }
  const isMany = many !== undefined
  if (!isMany && (cascade || through !== undefined)) {
    throw invalidRelation(`${label} has ${cascade ? 'cascade' : 'through'}, which goes only with many`)
  }
  const on = checkPairs(given.on, `${label} needs on: { our_column: 'their_column' }`)
  for (const { from } of on) joinColumn(table, from, label)

  const direct = { name, target, isMany, on, through: undefined, cascade, foreignKey }
  if (through === undefined && to === undefined) return direct
  if (typeof through !== 'string') {
    throw invalidRelation(`${label} needs through, with the name of its junction, not ${showValue(through)}`)
  }
  const toTarget = checkPairs(to, `${label} needs to: { junction_column: 'their_column' }`)
  return { ...direct, through: { junction: through, to: toTarget } }
}

function checkPairs(pairs: unknown, need: string): ColumnPair[] {
  const invalid = () => invalidRelation(`${need}, not ${showValue(pairs)}`)
  if (!isPlainObject(pairs) || Object.keys(pairs).length === 0) throw invalid()
  return Object.entries(pairs).map(([from, to]) => {
    if (typeof to !== 'string') throw invalid()
    return { from, to }
  })
}

/** Returns a column that a relation names. It throws if there is none, or if it cannot be joined. */
function joinColumn(table: Table, name: string, label: string): Column {
  if (!table.hasColumn(name)) {
    const advice = suggestName(name, table.columnNames)
    throw invalidRelation(`${label} names the column ${showValue(name)}, which ${table.name} lacks${advice}`)
  }
  const column = table.column(name)
  if (column.array || !isOrdered(column)) {
    throw invalidRelation(`${label} cannot join by ${table.name}.${name}, which is ${column.type}`)
  }
  return column
}

/** Finds and checks the collections that a relation of `owner` names. */
export function resolveRelation(
  owner: DeclaredCollection,
  declared: DeclaredRelation,
  all: readonly DeclaredCollection[],
): Relation {
  const label = relationLabel(owner.table, declared.name)
  const find = (name: string) => {
    const found = all.find(({ table }) => table.name === name)
    if (found) return found
    const names = all.map(({ table }) => table.name)
    throw invalidRelation(
      `${label} names the unknown collection ${showValue(name)}${suggestName(name, names)}`,
    )
  }
  const { isMany, on, cascade, foreignKey } = declared
  const target = find(declared.target)
  const through = declared.through && { junction: find(declared.through.junction), to: declared.through.to }
  const relation = { target, isMany, on, through, cascade, foreignKey }

  const first = firstStop(relation)
  checkJoin(owner.table, first.table, on, label)
  if (through) checkJoin(first.table, target.table, through.to, label)
  if (cascade && !owner.source !== !first.source) {
    throw invalidRelation(
      `${label} cannot cascade to ${first.table.name}, since one of the two is local and the other synced`,
    )
  }
  return relation
}

/** The collection that a relation's `on` leads to. */
function firstStop({ through, target }: Relation): DeclaredCollection {
  return through?.junction ?? target
}

/** The types that are stored as another is, and so can be joined to it. */
const STORED_AS: Record<string, string> = { int2: 'int8', int4: 'int8', varchar: 'text' }

function checkJoin(source: Table, target: Table, pairs: ColumnPair[], label: string): void {
  const storedType = ({ scalar }: Column) => STORED_AS[scalar] ?? scalar
  const joined = new Set<string>()
  for (const { from, to } of pairs) {
    const ours = joinColumn(source, from, label)
    const theirs = joinColumn(target, to, label)
    if (storedType(ours) !== storedType(theirs)) {
      throw invalidRelation(
        `${label} joins ${source.name}.${from}, which is ${ours.scalar}, to ${target.name}.${to}, which is ${theirs.scalar}`,
      )
    }
    if (joined.has(to)) throw invalidRelation(`${label} joins two columns to ${target.name}.${to}`)
    joined.add(to)
  }
}

export function toRelationSpec(relation: Relation): RelationSpec {
  const { on, isMany, cascade, foreignKey } = relation
  return {
    collection: firstStop(relation).table.name,
    join: on,
    many: isMany,
    cascade,
    noForeignKey: isMany && !foreignKey,
  }
}

/** Gives the collection that a cascade leads to an index for it, unless it has one. Each deleted row would otherwise read all of it. */
export function indexForCascade(relation: Relation): void {
  if (!relation.cascade) return
  const columns = relation.on.map(({ to }) => to)
  addIndexUnlessServed(firstStop(relation).spec, columns)
}

/** Gives a collection an index on some columns, unless its key or an index begins with them. */
export function addIndexUnlessServed(spec: CollectionSpec, columns: string[]): void {
  const serves = (index: string[]) =>
    columns.every((column) => index.slice(0, columns.length).includes(column))
  const indexes = spec.indexes ?? []
  if (![spec.key, ...indexes].some(serves)) spec.indexes = [...indexes, columns]
}

/** Returns the collections whose rows a delete in this one may hide, beginning with itself. */
export function reachOfDelete(declared: DeclaredCollection): Set<DeclaredCollection> {
  const reached = new Set([declared])
  // The loop also visits what it adds.
  for (const { relations } of reached) {
    for (const relation of relations.values()) {
      if (relation.cascade) reached.add(firstStop(relation))
    }
  }
  return reached
}
