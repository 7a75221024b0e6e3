// Which index would spare a plan its work. Where none would, there is no advice.

import type { CollectionSpec, FilterSpec, QuerySpec } from '../../bridge/protocol.js'
import type { Step, Subscription } from './plan.js'

export interface Advice {
  cost: string
  collection: string
  index: string[]
}

export function advise(specs: CollectionSpec[], subscription: Subscription, plan: Step[]): Advice[] {
  if (subscription.type === 'sql') return plan.flatMap(({ text }) => forJoin(specs, subscription.sql, text))
  const spec = specs.find(({ name }) => name === subscription.collection)
  // A search finds its rows by the full-text index.
  if (!spec || ('search' in subscription && subscription.search)) return []
  const cost = costOf(plan)
  const index = cost && missingIndex(spec, subscription.query)
  return index ? [{ cost, collection: spec.name, index }] : []
}

function costOf(plan: Step[]): string | undefined {
  const scan = plan.find(({ text }) => text.startsWith('SCAN '))
  // Sorting only the last terms, as for the key that breaks ties, costs little.
  const sorts = plan.some(({ text }) => text === 'USE TEMP B-TREE FOR ORDER BY')
  if (scan) return sorts ? 'It reads every row, and sorts the matches.' : 'It may read every row.'
  return sorts ? 'It sorts every match.' : undefined
}

/** The conditions that every matching row meets. */
function required(filter: FilterSpec): FilterSpec[] {
  return filter.op === 'and' ? (filter.args ?? []).flatMap(required) : [filter]
}

function missingIndex({ key, indexes, columns }: CollectionSpec, { where, orderBy = [] }: QuerySpec) {
  const conditions = where ? required(where) : []
  const tested = (...ops: string[]) => [
    ...new Set(conditions.filter(({ op }) => ops.includes(op)).map(({ column = '' }) => column)),
  ]
  if (key.every((column) => tested('eq', 'in').includes(column))) return undefined

  const isJson = (column: string) => columns.some(({ name, type }) => name === column && /^json/.test(type))
  const fixed = tested('eq', 'null').filter((column) => !isJson(column))
  const terms = orderBy.filter(({ column }) => !fixed.includes(column))
  // An index is walked in one direction, and gives nulls their place only in the first term.
  const nullable = (column: string) => columns.some(({ name, type }) => name === column && type.endsWith('?'))
  const end = terms.findIndex(
    (term, i) => i > 0 && (term.descending !== terms[0]?.descending || nullable(term.column)),
  )
  const sorted = terms.slice(0, end < 0 ? undefined : end).map(({ column }) => column)
  const ranged = tested('in', 'gt', 'gte', 'lt', 'lte').filter((column) => !fixed.includes(column))
  const index = [...new Set([...fixed, ...(sorted.length > 0 ? sorted : ranged.slice(0, 1))])]

  const serves = (declared: string[]) => {
    const all = [...new Set([...declared, ...key])]
    return index.every((column, i) => (i < fixed.length ? fixed.includes(all[i] ?? '') : all[i] === column))
  }
  return [key, ...indexes].some(serves) ? undefined : index
}

/** SQLite says itself when it has to build an index for one run of a statement. */
function forJoin(specs: CollectionSpec[], sql: string, step: string): Advice[] {
  const [, alias, terms] = /^SEARCH (.+) USING AUTOMATIC .*?INDEX \((.*)\)/.exec(step) ?? []
  if (!alias || !terms) return []
  const index = terms.split(' AND ').map((term) => term.replace(/=\?$/, ''))
  const words =
    sql
      .toLowerCase()
      .match(/[\p{L}\p{N}_]+/gu)
      ?.filter((word) => word !== 'as') ?? []
  const goesByAlias = (name: string) =>
    name === alias.toLowerCase() || words.some((w, i) => w === name && words[i + 1] === alias.toLowerCase())
  const spec = specs.find(
    ({ name, columns }) =>
      goesByAlias(name.toLowerCase()) && index.every((column) => columns.some((c) => c.name === column)),
  )
  return spec ? [{ cost: 'It builds an index on every run.', collection: spec.name, index }] : []
}
