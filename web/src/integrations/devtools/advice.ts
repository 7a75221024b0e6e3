// Suggests an index that would make a query cheaper. Where none would, there is no advice.

import type { CollectionSpec, FilterSpec, QuerySpec } from '../../bridge/protocol.js'
import type { Level } from './levels.js'
import type { PlanStep } from './plan.js'

export interface Advice {
  /** A sentence on what the query costs without the index. */
  cost: string
  collection: string
  index: string[]
}

export function adviseOnSql(specs: CollectionSpec[], sql: string, plan: PlanStep[]): Advice[] {
  return plan.flatMap(({ text }) => adviseOnJoin(specs, sql, text))
}

export function adviseOnLevel(specs: CollectionSpec[], level: Level, plan: PlanStep[]): Advice[] {
  const spec = specs.find(({ name }) => name === level.collection)
  // A search finds its rows by the full-text index.
  if (!spec || level.search) return []
  const cost = costOf(plan)
  const index = cost && missingIndex(spec, level.query)
  if (!index) return []
  return [{ cost: level.role ? `${cost} That is for each parent.` : cost, collection: spec.name, index }]
}

function costOf(plan: PlanStep[]): string | undefined {
  const scan = plan.find(({ text }) => text.startsWith('SCAN '))
  // Sorting only the last terms, as for the key that breaks ties, costs little.
  const sorts = plan.some(({ text }) => text === 'USE TEMP B-TREE FOR ORDER BY')
  if (scan) return sorts ? 'It reads every row, and sorts the matches.' : 'It may read every row.'
  return sorts ? 'It sorts every match.' : undefined
}

/** The conditions that every matching row meets. */
function requiredConditions(filter: FilterSpec): FilterSpec[] {
  return filter.op === 'and' ? (filter.args ?? []).flatMap(requiredConditions) : [filter]
}

/** Returns the best index for a query, unless the key or a declared index already serves it. */
function missingIndex({ key, indexes, columns }: CollectionSpec, { where, orderBy = [] }: QuerySpec) {
  const conditions = where ? requiredConditions(where) : []
  const columnsTestedBy = (...ops: string[]) => [
    ...new Set(conditions.filter(({ op }) => ops.includes(op)).map(({ column = '' }) => column)),
  ]
  const looksUpKey = key.every((column) => columnsTestedBy('eq', 'in').includes(column))
  if (looksUpKey) return undefined

  const isJson = (column: string) => columns.some(({ name, type }) => name === column && /^json/.test(type))
  const fixed = columnsTestedBy('eq', 'null').filter((column) => !isJson(column))
  const terms = orderBy.filter(({ column }) => !fixed.includes(column))
  // An index is walked in one direction, and gives nulls their place only in the first term.
  const isNullable = (column: string) =>
    columns.some(({ name, type }) => name === column && type.endsWith('?'))
  const firstUnserved = terms.findIndex(
    (term, i) => i > 0 && (term.descending !== terms[0]?.descending || isNullable(term.column)),
  )
  const servedTerms = firstUnserved < 0 ? terms : terms.slice(0, firstUnserved)
  const sorted = servedTerms.map(({ column }) => column)
  const ranged = columnsTestedBy('in', 'gt', 'gte', 'lt', 'lte').filter((column) => !fixed.includes(column))
  // The fixed columns come first. Then come those of the order, or else one that is tested for a range.
  const following = sorted.length > 0 ? sorted : ranged.slice(0, 1)
  const index = [...new Set([...fixed, ...following])]

  const serves = (declared: string[]) => {
    // Every index ends with the key. The fixed columns may come in any order, but the others may not.
    const stored = [...new Set([...declared, ...key])]
    return index.every((column, i) =>
      i < fixed.length ? fixed.includes(stored[i] ?? '') : stored[i] === column,
    )
  }
  return [key, ...(indexes ?? [])].some(serves) ? undefined : index
}

/** SQLite says itself when it has to build an index for one run of a statement. */
function adviseOnJoin(specs: CollectionSpec[], sql: string, step: string): Advice[] {
  const [, alias, terms] = /^SEARCH (.+) USING AUTOMATIC .*?INDEX \((.*)\)/.exec(step) ?? []
  if (!alias || !terms) return []
  const index = terms.split(' AND ').map((term) => term.replace(/=\?$/, ''))
  // The plan names a table by its alias. In the statement, that is the word after the table's name.
  const allWords = sql.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? []
  const words = allWords.filter((word) => word !== 'as')
  const goesByAlias = (name: string) =>
    name === alias.toLowerCase() || words.some((w, i) => w === name && words[i + 1] === alias.toLowerCase())
  const spec = specs.find(
    ({ name, columns }) =>
      goesByAlias(name.toLowerCase()) && index.every((column) => columns.some((c) => c.name === column)),
  )
  return spec ? [{ cost: 'It builds an index on every run.', collection: spec.name, index }] : []
}
