// What tabstep aims for.

import { BUDGET } from '../brotli.js'
import type { Name } from '../field.js'
import { find, median, type Results } from '../results.js'
import { type Metric, thousands } from './metrics.js'

export interface Target {
  label: string
  /** NaN if the run did not measure it. */
  value: number
  bound: 'at least' | 'at most'
  limit: number
}

export const isMet = ({ value, bound, limit }: Target) =>
  bound === 'at least' ? value >= limit : value <= limit

export function targets(results: Results): Target[] {
  const { main } = results
  const of = (name: Name, metric: Metric, rows = main) => median(find(results, metric, name, rows))
  const ours = (metric: Metric, rows = main) => of('tabstep', metric, rows)
  const gain = (metric: Metric, rows = main) => of('tanstack', metric, rows) / ours(metric, rows)
  const least = (limit: number, label: string, value: number): Target => ({
    label,
    value,
    bound: 'at least',
    limit,
  })
  const most = (limit: number, label: string, value: number): Target => ({
    label,
    value,
    bound: 'at most',
    limit,
  })
  const longest = (metric: Metric, rows: number) => {
    const samples = find(results, metric, 'tabstep', rows)?.samples ?? [Number.NaN]
    return Math.max(...samples)
  }
  const growth = (metric: Metric, rows: number) => ours(metric, rows) / ours(metric, rows / 10)
  const flat = (rows: number) =>
    most(
      1.25,
      `Warm start at ${thousands(rows)} rows, times its own at 1,000`,
      ours('start.rows', rows) / ours('start.rows', 1000),
    )
  const linear = (rows: number) =>
    most(
      1.25,
      `First sync per row at ${thousands(rows)} rows, times its own at ${thousands(rows / 10)}`,
      ours('sync.disk', rows) / ours('sync.disk', rows / 10) / 10,
    )
  return [
    least(10, 'Warm start, times faster', gain('start.rows')),
    flat(100_000),
    flat(1_000_000),
    least(2, 'Warm start at 10,000 rows, times faster', gain('start.rows', 10_000)),
    least(20, 'A second tab, times faster', gain('tab.rows')),
    least(8, 'First sync until all is on disk, times faster', gain('sync.disk')),
    linear(100_000),
    linear(1_000_000),
    most(1.5, "First sync to 50 rows, times the peer's", 1 / gain('sync.rows')),
    least(
      4,
      'Progressive first sync to 50 rows, times faster than the eager peer',
      of('tanstack', 'sync.rows') / of('tabstep-progressive', 'sync.rows'),
    ),
    most(
      1.5,
      "Server change to screen and disk, times the peer's to screen",
      ours('change.disk') / of('tanstack', 'change.screen'),
    ),
    least(100, 'Longest stall in a first sync, times shorter', gain('sync.stall')),
    least(100, 'Longest stall in a warm start, times shorter', gain('start.stall')),
    most(0.55, "Memory of a second tab, times the peer's", 1 / gain('memory.second')),
    most(1, "Memory of the leader, times the peer's", 1 / gain('memory.leader')),
    most(1, 'Requests per change with five tabs', ours('requests')),
    most(
      10,
      'A write during a first sync, times an idle one',
      ours('cliff.sync', 100_000) / ours('cliff.idle', 100_000),
    ),
    most(
      1,
      'A write during a transaction of 50,000 rows, s',
      ours('cliff.transaction.write', 100_000) / 1000,
    ),
    most(1, 'The longest of those, s', longest('cliff.transaction.write', 100_000) / 1000),
    most(2, 'A write during that, times one at 5,000', growth('cliff.transaction.write', 100_000)),
    most(
      3,
      'A write beside 100 live statements, times one beside 10',
      ours('cliff.sql100', 100_000) / ours('cliff.sql10', 100_000),
    ),
    most(
      2,
      'A commit under a query of 300,000 rows, times one under 30,000',
      growth('cliff.all.commit', 300_000),
    ),
    most(2, 'A new title among 200 rows of 1 MB, times one among 20', growth('cliff.large.retitle', 200)),
    most(
      1.25,
      'A load of 300,000 rows beside 100 live queries, times one alone',
      ours('cliff.load.watched', 300_000) / ours('cliff.load', 300_000),
    ),
    most(0.2, 'A search for the commonest word, s', ours('cliff.search', 100_000) / 1000),
    most(BUDGET['runtime.wasm'] / 1e6, '`runtime.wasm` with brotli, MB', ours('download.runtime', 0) / 1e6),
    most(BUDGET['store.wasm'] / 1e6, '`store.wasm` with brotli, MB', ours('download.store', 0) / 1e6),
  ]
}
