// Draws each comparison as a bar from the middle: to the right for a win, and to the left for a loss.

import { type Cell, median, type Results } from '../results.js'
import { type Comparison, comparisons, verdict } from './comparisons.js'
import { formatter, METRICS, thousands } from './metrics.js'

const WIDTH = 950
const ROW = 22
const TOP = 104
const COLUMN = { label: 16, ours: 384, theirs: 486 }
/** Labels at the ends of the longest bars need the margins beyond these. */
const PLOT = { left: 586, right: 854 }

// It has a background of its own, as a page's theme need not be the system's.
const STYLE = `
  svg { --paper: #fff; --ink: #1f2328; --faint: #59636e; --line: #d8dee4; --win: #0969da; --loss: #c2410c }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9ba5b0; --line: #30363d; --win: #58a6ff; --loss: #fb923c }
  }
  text { font: 12px system-ui, sans-serif; fill: var(--ink) }
  .title { font-size: 16px } .title, .head { font-weight: 600 }
  .end { text-anchor: end } .middle { text-anchor: middle }
  .paper { fill: var(--paper) } .faint { fill: var(--faint) } .win { fill: var(--win) } .loss { fill: var(--loss) }
  line { stroke: var(--line) } .axis { stroke: var(--faint) }`

const text = (x: number, y: number, style: string, content: string) =>
  `<text x="${x.toFixed(0)}" y="${y}" class="${style}">${content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`

function value(cell: Cell | undefined): string {
  if (!cell || cell.samples.length === 0) return 'failed'
  return formatter(METRICS[cell.metric].unit, median(cell))(median(cell))
}

function heading({ mode, rows }: Comparison, main: number): string {
  const name = { progressive: 'Progressive', 'on-demand': 'On demand' }[mode] ?? 'Eager'
  return `${name}, ${thousands(rows || main)} rows`
}

export function chart(results: Results): string {
  const { main } = results
  // Smaller tables show only their headline figures, and the tables have the rest.
  const drawn = comparisons(results)
    .filter(({ ours, theirs }) => ours && theirs)
    .filter(({ rows, metric }) => rows === main || rows === 0 || /\.(rows|complete|disk)$/.test(metric))
    .sort(
      (a, b) =>
        Number(b.mode === 'eager') - Number(a.mode === 'eager') || (b.rows || main) - (a.rows || main),
    )
  const powers = drawn.map(({ gain }) => Math.log10(gain)).filter(Number.isFinite)
  const [low, high] = [Math.min(-1, ...powers), Math.max(1, ...powers)]
  const x = (power: number) => PLOT.left + ((power - low) / (high - low)) * (PLOT.right - PLOT.left)

  const body: string[] = []
  let y = TOP - ROW
  let group = ''
  for (const comparison of drawn) {
    const { metric, ours, theirs, gain } = comparison
    if (heading(comparison, main) !== group) {
      y += group ? ROW + 8 : ROW
      group = heading(comparison, main)
      body.push(text(COLUMN.label, y, 'head', group))
    }
    y += ROW
    body.push(
      text(COLUMN.label, y, '', METRICS[metric].label),
      text(COLUMN.ours, y, 'end', value(ours)),
      text(COLUMN.theirs, y, 'end', value(theirs)),
    )
    if (!Number.isFinite(Math.log10(gain))) continue
    const [end, tone] = [x(Math.log10(gain)), verdict(gain) === 'level' ? 'faint' : gain > 1 ? 'win' : 'loss']
    const [from, length] = [Math.min(end, x(0)), Math.abs(end - x(0))].map((n) => n.toFixed(1))
    body.push(
      `<rect x="${from}" y="${y - 11}" width="${length}" height="14" class="${tone}"/>`,
      text(gain >= 1 ? end + 5 : end - 5, y, gain >= 1 ? tone : `${tone} end`, verdict(gain)),
    )
  }

  const grid: string[] = []
  for (let power = Math.ceil(low); power <= high; power++) {
    const at = x(power).toFixed(1)
    grid.push(
      `<line x1="${at}" x2="${at}" y1="${TOP - 14}" y2="${y + 8}" class="${power === 0 ? 'axis' : 'grid'}"/>`,
      text(x(power), TOP - 22, 'faint middle', `${thousands(10 ** Math.abs(power))}×`),
    )
  }
  const height = y + 24
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" height="${height}" role="img">`,
    '<title>How many times better or worse tabstep is than TanStack DB in each measurement</title>',
    `<style>${STYLE}\n</style>`,
    `<rect width="${WIDTH}" height="${height}" rx="6" class="paper"/>`,
    text(COLUMN.label, 30, 'title', 'tabstep beside TanStack DB'),
    text(COLUMN.label, 50, 'faint', 'Medians of one run. Less is better. The scale is logarithmic.'),
    text(COLUMN.ours, TOP - 22, 'head end', 'tabstep'),
    text(COLUMN.theirs, TOP - 22, 'head end', 'TanStack DB'),
    text(x(0) - 8, TOP - 44, 'head loss end', '← tabstep loses'),
    text(x(0) + 8, TOP - 44, 'head win', 'tabstep wins →'),
    ...grid,
    ...body,
    '</svg>',
  ].join('\n')}\n`
}
