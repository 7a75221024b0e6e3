// The results as Markdown.

import { FIELD } from '../field.js'
import { type Cell, median, type Results } from '../results.js'
import { comparisons, verdict } from './comparisons.js'
import { CLIFFS, digits, formatter, METRICS, OWN, thousands } from './metrics.js'
import { PARTITION_COMPARISONS } from './partitions.js'
import { OFFLINE_WRITES, UPLOAD_FIGURES, UPLOAD_WAYS } from './uploads.js'

/** A median, with the lowest and the highest sample. */
function figure(cell: Cell | undefined): string {
  if (!cell) return ''
  const { samples, failures, metric } = cell
  if (samples.length === 0) return failures.length > 0 ? 'failed' : ''
  const print = formatter(METRICS[metric].unit, median(cell))
  const [low, high] = [Math.min(...samples), Math.max(...samples)]
  const spread = samples.length > 1 ? ` (${print(low, true)} to ${print(high, true)})` : ''
  return `${print(median(cell))}${spread}${failures.length > 0 ? ', then failed' : ''}`
}

/** Leaves out columns that are empty. With `aligned`, it is for a terminal. */
export function table(head: string[], body: string[][], aligned: boolean): string[] {
  if (body.length === 0) return []
  const columns = head.flatMap((_, i) => (body.some((row) => row[i]) ? i : []))
  const width = (i: number) => (aligned ? Math.max(...[head, ...body].map((row) => row[i]?.length ?? 0)) : 0)
  const line = (row: string[]) => `| ${columns.map((i) => (row[i] ?? '').padEnd(width(i))).join(' | ')} |`
  const rule = `|${columns.map((i) => '-'.repeat(Math.max(3, width(i) + 2))).join('|')}|`
  return [[line(head), rule, ...body.map(line)].join('\n')]
}

function partitionTables({ cells }: Results, aligned: boolean): string[] {
  const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1)
  return PARTITION_COMPARISONS.flatMap(({ title, sides, figures }) => {
    const body = figures.flatMap((names) => {
      const baseline = cells.find(({ metric }) => metric === names.baseline)
      const measured = cells.find(({ metric }) => metric === names.measured)
      if (!baseline && !measured) return []
      const ratio = median(measured) / median(baseline)
      return [[names.label, figure(baseline), figure(measured), Number.isFinite(ratio) ? digits(ratio) : '']]
    })
    return table([title, capitalised(sides.baseline), capitalised(sides.measured), 'Ratio'], body, aligned)
  })
}

function uploadTable({ cells }: Results, aligned: boolean): string[] {
  const body = Object.entries(UPLOAD_FIGURES).flatMap(([name, { label }]) => {
    const singly = cells.find(({ metric }) => metric === `upload.singly.${name}`)
    const batches = cells.find(({ metric }) => metric === `upload.batches.${name}`)
    if (!singly && !batches) return []
    return [[label, figure(singly), figure(batches), verdict(median(singly) / median(batches))]]
  })
  const head = [`${thousands(OFFLINE_WRITES)} offline writes`, ...Object.values(UPLOAD_WAYS), 'Batches are']
  return table(head, body, aligned)
}

export function tables(results: Results, aligned: boolean): string {
  const size = (rows: number) => (rows > 0 ? thousands(rows) : '')
  const compared = (eager: boolean) =>
    table(
      [
        eager ? 'Eager' : 'Other modes',
        'Rows',
        'tabstep',
        'TanStack DB',
        'tabstep is',
        FIELD['wa-sqlite'].label,
        FIELD.indexeddb.label,
      ],
      comparisons(results)
        .filter(({ mode }) => (mode === 'eager') === eager)
        .map(({ metric, mode, rows, ours, theirs, waSqlite, indexedDb, gain }) => [
          eager ? METRICS[metric].label : `${METRICS[metric].label}, ${mode}`,
          size(rows),
          figure(ours),
          figure(theirs),
          verdict(gain).replace(/.*worse/, aligned ? '$&' : '**$&**'),
          figure(waSqlite),
          figure(indexedDb),
        ]),
      aligned,
    )
  const cellsOf = (metric: string) => results.cells.filter((cell) => cell.metric === metric)
  const own = Object.entries(OWN).flatMap(([metric, { label }]) =>
    cellsOf(metric).map((cell) => [label, size(cell.rows), figure(cell)]),
  )
  const cliffs = Object.entries(CLIFFS)
    .filter(([metric]) => cellsOf(metric).length > 0)
    .map(([metric, { label }]) => [
      label,
      ...cellsOf(metric).flatMap((cell) => [size(cell.rows), figure(cell)]),
    ])
  const failures = results.cells.flatMap(({ metric, contender, rows, failures }) =>
    failures.map(
      (why) => `- Failed: ${FIELD[contender].label}, ${size(rows)} rows. ${METRICS[metric].label}: ${why}`,
    ),
  )
  const versions = Object.entries(results.versions).map(([name, version]) =>
    name.startsWith('@') ? `\`${name}\` ${version}` : `${name} ${version}`,
  )
  return [
    'Each figure is a median, with the lowest and the highest sample. Less is better in every row.',
    ...compared(true),
    ...compared(false),
    ...table(['tabstep alone', 'Rows', 'Figure'], own, aligned),
    ...table(['Long work', 'Rows', 'Figure', 'Rows', 'Figure'], cliffs, aligned),
    ...partitionTables(results, aligned),
    ...uploadTable(results, aligned),
    ...(failures.length > 0 ? [failures.join('\n')] : []),
    `One run of ${results.minutes.toFixed(0)} min on ${results.date.slice(0, 10)}, on ${results.hardware}.\nVersions: ${versions.join(', ')}.`,
  ].join('\n\n')
}
