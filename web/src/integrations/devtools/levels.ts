// The levels of a nested query, each as a query of one collection.

import type { FilterSpec, NestedSpec, QuerySpec } from '../../bridge/protocol.js'

export interface Level {
  collection: string
  /** What its rows are for. It is empty for the top level. */
  role: '' | 'include' | 'count' | 'junction' | 'test'
  depth: number
  /** It fixes the columns of the level's join, to a value that is left open. */
  query: QuerySpec
  search: string
}

/** Lists the levels in the order in which internal/nested numbers them. */
export function levelsOf(spec: NestedSpec, role: Level['role'] = '', depth = 0): Level[] {
  const { collection, query, search = '', join = [], through, tests = [], include = [] } = spec
  const joined = join.map(({ to }): FilterSpec => ({ op: 'eq', column: to }))
  const conditions = query.where?.args ?? (query.where ? [query.where] : [])
  const where: FilterSpec = { op: 'and', args: [...joined, ...conditions] }
  return [
    ...(through ? levelsOf(through, 'junction', depth) : []),
    { collection, role, depth, query: { ...query, where }, search },
    ...tests.flatMap((test) => levelsOf(test, 'test', depth + 1)),
    ...include.flatMap((inner) => levelsOf(inner, inner.count ? 'count' : 'include', depth + 1)),
  ]
}
