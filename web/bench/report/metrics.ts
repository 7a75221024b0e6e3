// What is measured, in the order of the tables. Less is better in all of them.

import { PARTITIONS } from './partitions.js'
import { UPLOADS } from './uploads.js'

export type Unit = 'ms' | 'bytes' | 'count'

export const VIEWS = {
  newestOpen: 'Newest open issues',
  withAuthors: 'With their authors',
  withCommentCounts: 'With comment counts',
  withLatestComments: 'With latest comments',
  oneIssue: 'One issue and its comments',
}

const time = (label: string) => ({ label, unit: 'ms' as Unit })
const size = (label: string) => ({ label, unit: 'bytes' as Unit })

/** Those that contenders are compared in. */
export const SHARED = {
  'start.rows': time('Warm start offline, to first rows'),
  'start.complete': time('Warm start offline, to complete rows'),
  'tab.rows': time('A second tab, to first rows'),
  'tab.complete': time('A second tab, to complete rows'),
  'first.rows': time('First visit at 10 Mbit/s, to first rows'),
  'first.complete': time('First visit at 10 Mbit/s, to complete rows'),
  'second.rows': time('Second visit at 10 Mbit/s, to first rows'),
  'second.complete': time('Second visit at 10 Mbit/s, to complete rows'),
  'sync.rows': time('First sync, to first rows'),
  'sync.disk': time('First sync until all is on disk'),
  'sync.stall': time('Longest stall in a first sync'),
  'start.stall': time('Longest stall in a warm start'),
  'change.screen': time("Server change to a second tab's screen"),
  'change.disk': time('Server change to screen and disk'),
  'burst.screen': time('Last of 200 changes to screen'),
  'burst.disk': time('Last of 200 changes to screen and disk'),
  'write.idle': time('A write to screen'),
  'write.busy': time('A write to screen in a first sync'),
  'handover.screen': time('Handover, to a change on screen'),
  'related.first': time('A list with authors, counts and latest comments, first load'),
  'related.load': time('That list, loaded again'),
  'related.comment': time('A new comment to that list'),
  'related.update': time('A new title to that list'),
  'related.flat': time('A new title to the same list, flat'),
  'memory.leader': size('Memory of the leader'),
  'memory.second': size('Memory of a second tab, which is ready to lead'),
  requests: { label: 'Requests per change with five tabs', unit: 'count' as Unit },
  download: size('Download with brotli'),
}

const views = Object.entries(VIEWS).flatMap(([view, label]) => [
  [`${view}.load`, time(`Demo view, first load: ${label.toLowerCase()}`)],
  [`${view}.update`, time(`Demo view, update: ${label.toLowerCase()}`)],
])

/** Those of tabstep alone. */
export const OWN = {
  'download.runtime': size('`runtime.wasm` with brotli'),
  'download.store': size('`store.wasm` with brotli'),
  'views.sync': time("First sync of the demo's three tables, with its indexes and search"),
  ...(Object.fromEntries(views) as Record<
    `${keyof typeof VIEWS}.${'load' | 'update'}`,
    ReturnType<typeof time>
  >),
  'related.reads': {
    label: 'Reads of the list with related rows, for 20 unrelated changes',
    unit: 'count' as Unit,
  },
  'group.lone': time('Server change to screen, with a round trip of 40 ms'),
  'group.idle': time('The same in an atomic group, whose other shape is idle'),
  'search.none': time('First sync without `search`'),
  'search.title': time('First sync with `search` of titles'),
  'search.both': time('First sync with `search` of titles and descriptions'),
}

/** Those of long work, and of the writes beside it. */
export const CLIFFS = {
  'cliff.idle': time('A write, with nothing else to do'),
  'cliff.sync': time('A write during a first sync'),
  'cliff.transaction': time('A server transaction that changes half the rows, until it shows'),
  'cliff.transaction.write': time('A write during that'),
  'cliff.sql10': time('A write beside 10 live statements, under traffic'),
  'cliff.sql100': time('A write beside 100'),
  'cliff.search': time('A search for the commonest word, best 20 first'),
  'cliff.search.ordered': time('The same, in the order of an index'),
  'cliff.load': time("A custom source's load"),
  'cliff.load.watched': time('The same beside 100 live queries'),
  'cliff.all': time('`query({})`'),
  'cliff.all.write': time("Another tab's write during that"),
  'cliff.all.commit': time('A commit of 300 rows under that query, until it shows'),
  'cliff.large': time('`query({})` on rows of 1 MB'),
  'cliff.large.write': time("Another tab's write during that"),
  'cliff.large.retitle': time('A new title for one of those rows, until it shows'),
  'cliff.refusal': time('`query({})` on too many of them, until `too-large`'),
}

export const METRICS = { ...SHARED, ...OWN, ...CLIFFS, ...PARTITIONS, ...UPLOADS }

export type Metric = keyof typeof METRICS

/** Two or three digits, which is all that the spread allows. */
export const digits = (n: number) => n.toFixed(Math.abs(n) >= 99.95 ? 0 : Math.abs(n) >= 9.995 ? 1 : 2)

export const thousands = (n: number) => n.toLocaleString('en-US')

/** Prints values in the unit that suits `typical`. */
export function formatter(unit: Unit, typical: number): (value: number, bare?: boolean) => string {
  const withUnit =
    (name: string, print: (value: number) => string) =>
    (value: number, bare = false) =>
      bare ? print(value) : `${print(value)} ${name}`
  if (unit === 'count') return (value) => `${value}`
  if (unit === 'bytes') return withUnit('MB', (value) => digits(value / 1e6))
  if (typical >= 999.5) return withUnit('s', (value) => digits(value / 1000))
  return withUnit('ms', (value) => value.toFixed(typical < 10 ? 1 : 0))
}
