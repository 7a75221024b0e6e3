// Turns a query's options into its levels: one for its own collection, and one for each relation that it uses.

import { checkOptions, isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { type FilterSpec, MAX_NESTED_LEVELS, type NestedSpec } from '../bridge/protocol.js'
import type { DeclaredCollection } from './declaration.js'
import { invalidQuery, toQuerySpec } from './filter.js'
import type { Relation } from './relations.js'
import { type Inclusion, RowShape } from './row-shape.js'

type Options = Record<string, unknown>

/** A checked query. */
export interface Level {
  /** It has `include` or `tests` only if the query uses a relation. */
  spec: NestedSpec
  shape: RowShape
}

/** It throws if the options are wrong. */
export function toTopLevel(declared: DeclaredCollection, options: Options): Level {
  return new LevelReader().read(declared, options)
}

export function usesRelations({ include, tests }: NestedSpec): boolean {
  return !!include || !!tests
}

/** Reads one query. */
class LevelReader {
  #relationsUsed = 0

  read(declared: DeclaredCollection, options: Options): Level {
    const { table } = declared
    const tests: NestedSpec[] = []
    const query = toQuerySpec(table, options, (name, condition) => {
      return this.#toRelatedConditions(declared, name, condition, tests)
    })
    const { include = {} } = options
    if (!isPlainObject(include)) {
      throw invalidQuery(`include takes an object such as { author: true }, not ${showValue(include)}`)
    }
    const included = Object.entries(include).flatMap(([name, given]) =>
      this.#readInclude(declared, name, given),
    )
    const spec = {
      collection: table.name,
      query,
      ...(tests.length > 0 && { tests }),
      ...(included.length > 0 && { include: included.map(({ spec }) => spec) }),
    }
    const inclusions = included.map(({ inclusion }) => inclusion)
    return { spec, shape: new RowShape(table, inclusions) }
  }

  /** It returns nothing for a relation that is switched off. */
  #readInclude(declared: DeclaredCollection, name: string, given: unknown) {
    const relation = findRelation(declared, name)
    if (given === false || given === undefined) return []
    this.#countUse(relation)
    const label = `the include of ${declared.table.name}.${name}`
    const { kind, options } = checkIncludeOptions(relation, given, label)
    const { spec, shape } = this.read(relation.target, options)
    const { on, through } = relation
    const way = through
      ? { through: { collection: through.junction.table.name, query: {}, join: on }, join: through.to }
      : { join: on }
    const inclusion: Inclusion = { name, kind, shape, limit: spec.query.limit }
    return [{ spec: { ...spec, ...way, count: kind === 'count' }, inclusion }]
  }

  /** Adds a condition's tests to `tests`. It returns undefined if the condition is on a column. */
  #toRelatedConditions(
    { table, relations }: DeclaredCollection,
    name: string,
    condition: unknown,
    tests: NestedSpec[],
  ): FilterSpec[] | undefined {
    if (relations.size === 0 || table.hasColumn(name)) return undefined
    const relation = relations.get(name)
    if (!relation) {
      const advice = suggestName(name, [...table.columnNames, ...relations.keys()])
      throw new TabstepError(
        'unknown-column',
        `${table.name} has no column or relation ${showValue(name)}${advice}`,
      )
    }
    const entries = checkRelatedCondition(condition, `${table.name}.${name}`)
    return entries.map(([word, where]) => {
      const some: FilterSpec = { op: 'some', test: tests.length }
      tests.push(this.#readTest(relation, where))
      return word === 'some' ? some : { op: 'not', args: [some] }
    })
  }

  #readTest(relation: Relation, where: unknown): NestedSpec {
    this.#countUse(relation)
    const { spec } = this.read(relation.target, { where })
    const { on, through } = relation
    if (!through) return { ...spec, join: on }
    // The test is then for a row of the junction that itself has a matching row.
    return {
      collection: through.junction.table.name,
      query: { where: { op: 'some', test: 0 } },
      join: on,
      tests: [{ ...spec, join: through.to }],
    }
  }

  /** The bound also stops options that contain themselves. */
  #countUse({ through }: Relation): void {
    this.#relationsUsed += through ? 2 : 1
    if (this.#relationsUsed <= MAX_NESTED_LEVELS) return
    throw invalidQuery(
      `a query can use at most ${MAX_NESTED_LEVELS} relations, where one through a junction counts twice; split it`,
    )
  }
}

function findRelation({ table, relations }: DeclaredCollection, name: string): Relation {
  const relation = relations.get(name)
  if (relation) return relation
  const advice = relations.size > 0 ? suggestName(name, [...relations.keys()]) : '; it declares none'
  throw invalidQuery(`${table.name} has no relation ${showValue(name)}${advice}`)
}

function checkRelatedCondition(condition: unknown, fullName: string): [word: string, where: unknown][] {
  const invalid = (problem: string) =>
    invalidQuery(
      `${fullName} is a relation, so its condition is { some: filter } or { none: filter }, ${problem}`,
    )
  if (!isPlainObject(condition)) throw invalid(`not ${showValue(condition)}`)
  const entries = Object.entries(condition)
  if (entries.length === 0) throw invalid('and this one is empty')
  for (const [word, where] of entries) {
    if (word !== 'some' && word !== 'none') throw invalid(`and this one has ${showValue(word)}`)
    if (!isPlainObject(where)) throw invalid(`and the filter of this one is ${showValue(where)}`)
  }
  return entries
}

function checkIncludeOptions(
  { isMany }: Relation,
  given: unknown,
  label: string,
): { kind: Inclusion['kind']; options: Options } {
  if (given !== true && !isPlainObject(given)) {
    throw invalidQuery(`${label} is true or an object of options, not ${showValue(given)}`)
  }
  const check = (known: string[], what: string) => {
    return checkOptions(given === true ? {} : given, known, 'invalid-query', what)
  }
  if (!isMany) {
    const options = check(['where', 'orderBy', 'include'], `${label}, which is one row,`)
    return { kind: 'one', options: { ...options, limit: 1 } }
  }
  const options = check(['where', 'orderBy', 'limit', 'include', 'count'], label)
  if (options.count === undefined) return { kind: 'many', options }
  if (options.count !== true)
    throw invalidQuery(`${label} takes count: true, not ${showValue(options.count)}`)
  return { kind: 'count', options: check(['where', 'count'], `${label}, which is a count,`) }
}
