import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPOSITORY } from '../../test/fixture/project.js'
import type { Results } from '../results.js'
import { chart } from './chart.js'
import { PARTITIONS } from './partitions.js'
import { tables } from './tables.js'
import { targetTable } from './targets.js'
import { UPLOADS } from './uploads.js'

const BEGIN = '<!-- `make bench DOCS=1` writes from here -->'
const END = '<!-- to here -->'

/** The measurements that have a part of the page to themselves, each with its metrics. */
const OWN_PARTS = { partitions: PARTITIONS, uploads: UPLOADS }

/** Replaces the part of the manual's page that follows the line `begin`. */
function rewrite(begin: string, ...paragraphs: string[]): void {
  const page = join(REPOSITORY, 'docs/reference/performance.md')
  const old = readFileSync(page, 'utf8')
  const from = old.indexOf(begin)
  const to = old.indexOf(END, from)
  if (from < 0 || to < 0) throw new Error(`docs/reference/performance.md needs the lines ${begin} and ${END}`)
  writeFileSync(page, [old.slice(0, from) + begin, ...paragraphs, old.slice(to)].join('\n\n'))
}

/**
 * Prints the tables and the targets. With `docs`, it puts the tables and the chart in the manual. A part of
 * the page of which the run measured nothing stays as it is.
 */
export function report(results: Results, docs: boolean): void {
  console.log(`\n${tables(results, true)}\n\n${targetTable(results)}\n`)
  if (!docs) return
  for (const [name, metrics] of Object.entries(OWN_PARTS)) {
    const cells = results.cells.filter(({ metric }) => metric in metrics)
    const begin = `<!-- \`make bench ONLY=${name} DOCS=1\` writes from here -->`
    if (cells.length > 0) rewrite(begin, tables({ ...results, cells }, false))
  }
  const hasOwnPart = (metric: string) => Object.values(OWN_PARTS).some((metrics) => metric in metrics)
  const others = { ...results, cells: results.cells.filter(({ metric }) => !hasOwnPart(metric)) }
  if (others.cells.length === 0) return
  const image = '![Wins and losses beside TanStack DB, as in the tables below](performance.svg)'
  rewrite(BEGIN, image, tables(others, false))
  writeFileSync(join(REPOSITORY, 'docs/reference/performance.svg'), chart(others))
}
