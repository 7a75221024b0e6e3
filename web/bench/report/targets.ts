// What tabstep aims for.

import type { Name } from '../field.js'
import { find, median, type Results } from '../results.js'
import { ROUND_TRIP_MS } from '../slow-link.js'
import { digits, type Metric, thousands } from './metrics.js'
import { PARTITION_COMPARISONS, PARTITIONS } from './partitions.js'
import { table } from './tables.js'
import { OFFLINE_WRITES } from './uploads.js'

interface Target {
  label: string
  /** NaN if the run did not measure it. */
  value: number
  bound: 'at least' | 'at most'
  limit: number
}

const isMet = ({ value, bound, limit }: Target) => (bound === 'at least' ? value >= limit : value <= limit)

/** Those that the run has measured, for a terminal. */
export function targetTable(results: Results): string {
  const head = [`Target, at ${thousands(results.main)} rows unless stated`, 'Bound', 'Measured', 'Met']
  const body = targets(results)
    .filter(({ value }) => !Number.isNaN(value))
    .map((aim) => [aim.label, `${aim.bound} ${aim.limit}`, digits(aim.value), isMet(aim) ? 'Yes' : 'NO'])
  return table(head, body, true).join('')
}

function targets(results: Results): Target[] {
  const { main } = results
  const of = (name: Name, metric: Metric, rows = main) => median(find(results, metric, name, rows))
  const ours = (metric: Metric, rows = main) => of('tabstep', metric, rows)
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
  const timesPeer = (metric: Metric, rows = main) => ours(metric, rows) / of('tanstack', metric, rows)
  const sizes = [...new Set(results.cells.map(({ rows }) => rows))].sort((a, b) => a - b)
  const toFirstRows = (label: string, metric: Metric) => [
    ...sizes.map((rows) =>
      most(
        1.5,
        `${label} at ${thousands(rows)} rows, times IndexedDB's`,
        ours(metric, rows) / of('indexeddb', metric, rows),
      ),
    ),
    least(
      4,
      `${label}, times faster than the peer's best mode`,
      Math.min(of('tanstack', metric), of('tanstack-on-demand', metric)) / ours(metric),
    ),
  ]
  const partitionRows = results.cells.find(({ metric }) => metric in PARTITIONS)?.rows ?? 0
  const partitions = PARTITION_COMPARISONS.flatMap(({ title, sides, figures }) =>
    figures.map(({ label, limit, baseline, measured }) =>
      most(
        limit,
        `${title} at ${thousands(partitionRows)} rows, ${sides.measured} against ${sides.baseline}: ${label}`,
        ours(measured, partitionRows) / ours(baseline, partitionRows),
      ),
    ),
  )
  return [
    ...toFirstRows('Warm start to first rows', 'start.rows'),
    ...toFirstRows('A second tab to first rows', 'tab.rows'),
    most(1, "First visit at 1,000 rows, times the peer's", timesPeer('first.rows', 1000)),
    ...(['on-demand', 'progressive'] as const).map((mode) =>
      most(
        1,
        `First visit, ${mode}, times the peer's`,
        of(`tabstep-${mode}`, 'first.rows') / of(`tanstack-${mode}`, 'first.rows'),
      ),
    ),
    most(
      1.25,
      "Second visit to complete rows at 1,000 rows, times the peer's",
      timesPeer('second.complete', 1000),
    ),
    most(
      1.25,
      "Server change to screen and disk, times the peer's to screen",
      ours('change.disk') / of('tanstack', 'change.screen'),
    ),
    most(1.25, "A write to screen and disk, times the peer's to screen", timesPeer('write.idle')),
    most(3, "Handover, times the peer's", timesPeer('handover.screen')),
    most(
      1.3,
      "First sync until all is on disk, times wa-sqlite's",
      ours('sync.disk') / of('wa-sqlite', 'sync.disk'),
    ),
    most(1, "First load of a nested list, times the peer's", timesPeer('related.first')),
    most(
      1.25,
      "An update of a nested list, times a flat one's",
      ours('related.update') / ours('related.flat'),
    ),
    most(0, 'Reads of a nested list for unrelated changes', ours('related.reads')),
    most(
      2,
      "A group's change with an idle shape, round trips more than a lone shape's",
      (ours('group.idle', 1000) - ours('group.lone', 1000)) / ROUND_TRIP_MS,
    ),
    ...partitions,
    least(
      20,
      `${thousands(OFFLINE_WRITES)} offline writes, times faster in batches than singly`,
      ours('upload.singly.accepted', OFFLINE_WRITES) / ours('upload.batches.accepted', OFFLINE_WRITES),
    ),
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
    most(0.8, '`runtime.wasm` with brotli, MB', ours('download.runtime', 0) / 1e6),
    most(3, '`store.wasm` with brotli, MB', ours('download.store', 0) / 1e6),
  ]
}
