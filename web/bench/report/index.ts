import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPOSITORY } from '../../test/fixture/project.js'
import type { Results } from '../results.js'
import { chart } from './chart.js'
import { tables } from './tables.js'
import { targetTable } from './targets.js'

const BEGIN = '<!-- `make bench DOCS=1` writes from here -->'
const END = '<!-- to here -->'

/** Prints the tables and the targets. With `docs`, it puts the tables and the chart in the manual. */
export function report(results: Results, docs: boolean): void {
  console.log(`\n${tables(results, true)}\n\n${targetTable(results)}\n`)
  if (!docs) return
  const page = join(REPOSITORY, 'docs/reference/performance.md')
  const old = readFileSync(page, 'utf8')
  const [from, to] = [old.indexOf(BEGIN), old.indexOf(END)]
  if (from < 0 || to < from)
    throw new Error(`docs/reference/performance.md needs the lines ${BEGIN} and ${END}`)
  const image = '![Wins and losses beside TanStack DB, as in the tables below](performance.svg)'
  writeFileSync(page, [old.slice(0, from) + BEGIN, image, tables(results, false), old.slice(to)].join('\n\n'))
  writeFileSync(join(REPOSITORY, 'docs/reference/performance.svg'), chart(results))
}
