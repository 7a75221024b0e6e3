// tabstep beside the peer, each mode against the same mode.

import { FIELD, NAMES } from '../field.js'
import { type Cell, find, median, type Results } from '../results.js'
import { digits, type Metric, SHARED } from './metrics.js'

export interface Comparison {
  metric: Metric
  mode: string
  rows: number
  ours: Cell | undefined
  theirs: Cell | undefined
  /** These two have no sync, and show what the browser itself allows. */
  waSqlite: Cell | undefined
  indexedDb: Cell | undefined
  /** How many times less tabstep takes. It is below 1 for a loss, and NaN if a side is missing. */
  gain: number
}

export function comparisons(results: Results): Comparison[] {
  const sizes = [...new Set(results.cells.map(({ rows }) => rows))].sort((a, b) => a - b)
  return (['eager', 'progressive', 'on-demand'] as const).flatMap((mode) =>
    (Object.keys(SHARED) as Metric[]).flatMap((metric) =>
      sizes.flatMap((rows) => {
        const apps = ['tabstep', 'tanstack', 'wa-sqlite', 'indexeddb']
        const [ours, theirs, waSqlite, indexedDb] = apps.map((app) => {
          const name = NAMES.find((name) => FIELD[name].app === app && FIELD[name].mode === mode)
          return name && find(results, metric, name, rows)
        })
        if (!ours && !theirs && !waSqlite && !indexedDb) return []
        return { metric, mode, rows, ours, theirs, waSqlite, indexedDb, gain: median(theirs) / median(ours) }
      }),
    ),
  )
}

export function verdict(gain: number): string {
  if (Number.isNaN(gain)) return ''
  if (Math.max(gain, 1 / gain) < 1.05) return 'level'
  return gain > 1 ? `${digits(gain)}× better` : `${digits(1 / gain)}× worse`
}
