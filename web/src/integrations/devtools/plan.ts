// SQLite's plan for a subscription. https://sqlite.org/eqp.html

import type { Cell, CollectionSpec, Command } from '../../bridge/protocol.js'
import type { Runtime } from '../../bridge/runtime-client.js'

export type Subscription = Extract<Command, { type: 'subscribe' | 'limit' | 'select' | 'sql' }>

export interface Step {
  depth: number
  text: string
}

/** Resolves with the steps, in which each index goes by its declared columns. */
export async function explain(
  runtime: Runtime,
  specs: CollectionSpec[],
  subscription: Subscription,
  signal: AbortSignal,
): Promise<Step[]> {
  const rows =
    subscription.type === 'sql'
      ? await explainSql(runtime, subscription, signal)
      : (await runtime.call((id) => ({ ...subscription, type: 'explain', id }), signal)).rows
  const depths = new Map<unknown, number>()
  return (rows ?? []).map(([id, parent, , detail]) => {
    const depth = (depths.get(parent) ?? -1) + 1
    depths.set(id, depth)
    const text = nameIndexes(`${detail}`, specs)
    if (subscription.type === 'sql') return { depth, text }
    return { depth, text: text.replace(/(?<=^(SCAN|SEARCH) )stored\b/, () => subscription.collection) }
  })
}

export const EXPLAIN = 'explain query plan /* inspector */ '

function explainSql(runtime: Runtime, { sql, args }: Subscription & { type: 'sql' }, signal: AbortSignal) {
  return new Promise<Cell[][]>((resolve, reject) => {
    const end = () => {
      signal.removeEventListener('abort', end)
      runtime.forget(id)
      runtime.send({ type: 'unsubscribe', collection: '', id })
      reject(signal.reason)
    }
    const id = runtime.listen(({ rows = [], error }) => () => {
      if (error) reject(new Error(error.message))
      else resolve(rows as Cell[][])
      end()
    })
    signal.addEventListener('abort', end)
    runtime.send({ type: 'sql', id, sql: EXPLAIN + sql, args })
  })
}

/** The store names an index by the places of its columns, in the order of their names. */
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
