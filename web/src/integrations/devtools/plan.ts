// SQLite's plan for a subscription. https://sqlite.org/eqp.html

import type { Cell, CollectionSpec, Command } from '../../bridge/protocol.js'
import type { RuntimeClient } from '../../bridge/runtime-client.js'
import { levelsOf } from './levels.js'

export type QueryCommand = Extract<Command, { type: 'subscribe' | 'select' | 'nest' | 'sql' }>

export interface PlanStep {
  /** Its level's place in `levelsOf`. A query of one collection has only level 0. */
  level: number
  depth: number
  text: string
}

/** Resolves with the steps, in which each index goes by its declared columns. */
export async function explain(
  runtime: RuntimeClient,
  specs: CollectionSpec[],
  subscription: QueryCommand,
  signal: AbortSignal,
): Promise<PlanStep[]> {
  const rows = await readPlanRows(runtime, subscription, signal)
  const depths = new Map<string, number>()
  return rows.map(([id, parent, , detail, levelCell = 0]) => {
    const level = Number(levelCell)
    const depth = (depths.get(`${level}/${parent}`) ?? -1) + 1
    depths.set(`${level}/${id}`, depth)
    const text = nameIndexes(`${detail}`, specs)
    if (subscription.type === 'sql') return { level, depth, text }
    const collection = levelsOf(subscription)[level]?.collection ?? ''
    // The store's own SQL calls the collection's table `stored`.
    return { level, depth, text: text.replace(/(?<=^(SCAN|SEARCH) )stored\b/, () => collection) }
  })
}

async function readPlanRows(
  runtime: RuntimeClient,
  subscription: QueryCommand,
  signal: AbortSignal,
): Promise<Cell[][]> {
  if (subscription.type === 'sql') return explainSql(runtime, subscription, signal)
  const type = subscription.type === 'nest' ? 'explainNested' : 'explain'
  const { rows } = await runtime.call((id) => ({ ...subscription, type, id }), signal)
  return rows ?? []
}

/** The comment in it tells the inspector's own statements from the app's. */
export const EXPLAIN = 'explain query plan /* inspector */ '

function explainSql(
  runtime: RuntimeClient,
  { sql, args }: QueryCommand & { type: 'sql' },
  signal: AbortSignal,
) {
  return new Promise<Cell[][]>((resolve, reject) => {
    // After a result has settled the promise, the rejection here does nothing.
    const end = () => {
      signal.removeEventListener('abort', end)
      runtime.removeResultHandler(id)
      runtime.send({ type: 'unsubscribe', id })
      reject(signal.reason)
    }
    const id = runtime.addResultHandler(({ rows = [], error }) => () => {
      if (error) reject(new Error(error.message))
      else resolve(rows as Cell[][])
      end()
    })
    signal.addEventListener('abort', end)
    runtime.send({ type: 'sql', id, sql: EXPLAIN + sql, args })
  })
}

/**
 * Replaces the store's name for an index with its columns. That name has their places among the sorted
 * column names.
 */
function nameIndexes(detail: string, specs: CollectionSpec[]): string {
  return detail
    .replace(
      /(COVERING )?INDEX (sqlite_autoindex_.*?_1|tabstep_key .*? \d+)(?= \(|$| LEFT-JOIN)/,
      'PRIMARY KEY',
    )
    .replace(/tabstep_index (.*) \d+ \[([\d ]+)\]/, (whole, collection: string, places: string) => {
      const names = specs.find(({ name }) => name === collection)?.columns.map(({ name }) => name)
      const columns = places.split(' ').map((place) => names?.sort()[Number(place)])
      return names ? `[${columns.join(', ')}]` : whole
    })
}
