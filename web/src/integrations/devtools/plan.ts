// SQLite's plan for a subscription. https://sqlite.org/eqp.html

import type { Cell, CollectionSpec, Command } from '../../bridge/protocol.js'
import type { RuntimeClient } from '../../bridge/runtime-client.js'

export type QueryCommand = Extract<Command, { type: 'subscribe' | 'select' | 'sql' }>

export interface PlanStep {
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
  const depths = new Map<unknown, number>()
  return rows.map(([id, parent, , detail]) => {
    const depth = (depths.get(parent) ?? -1) + 1
    depths.set(id, depth)
    const text = nameIndexes(`${detail}`, specs)
    if (subscription.type === 'sql') return { depth, text }
    // The store's own SQL calls the collection's table `stored`.
    return { depth, text: text.replace(/(?<=^(SCAN|SEARCH) )stored\b/, () => subscription.collection) }
  })
}

async function readPlanRows(
  runtime: RuntimeClient,
  subscription: QueryCommand,
  signal: AbortSignal,
): Promise<Cell[][]> {
  if (subscription.type === 'sql') return explainSql(runtime, subscription, signal)
  const { rows } = await runtime.call((id) => ({ ...subscription, type: 'explain', id }), signal)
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
