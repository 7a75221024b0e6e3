// Each partition that is stored or in use, with its state, size and age.

import type { Cell, CollectionSpec, StatusSpec } from '../../bridge/protocol.js'
import type { RuntimeClient } from '../../bridge/runtime-client.js'
import { TONES } from './collections.js'
import { badge, type Child, code, errorBox, h, muted, note, render, table } from './dom.js'
import { bytesText, clip, countText, durationText } from './format.js'
import { type Pane, poll } from './pane.js'

const MAX_SHOWN = 300

/** To measure the partitions, the store reads all of their rows. */
const REFRESH_MS = 2000

type Values = Record<string, Cell>

/** What runtime/internal/live/inspect.go answers with. */
type Answer = [
  stored: [values: Values, isLoaded: boolean, rows: number, bytes: number, usedAt: number][],
  inUse: [values: Values, statusInThisTab: StatusSpec | null][],
]

interface Partition {
  collection: string
  name: string
  stored?: { isLoaded: boolean; rows: number; bytes: number; usedAt: number }
  /** It is null if only other tabs use the partition, and undefined if none does. */
  status?: StatusSpec | null
}

async function listPartitions(runtime: RuntimeClient, spec: CollectionSpec, signal: AbortSignal) {
  const collection = spec.name
  const { rows } = await runtime.call((id) => ({ type: 'partitions', id, collection }), signal)
  const [stored, inUse] = rows as unknown as Answer
  const byName = new Map<string, Partition>()
  const find = (values: Values) => {
    const name = Object.entries(values)
      .map(([column, cell]) => `${column} = ${JSON.stringify(cell)}`)
      .join(', ')
    const partition = byName.get(name) ?? { collection, name }
    byName.set(name, partition)
    return partition
  }
  for (const [values, isLoaded, rows, bytes, usedAt] of stored) {
    find(values).stored = { isLoaded, rows, bytes, usedAt }
  }
  for (const [values, status] of inUse) find(values).status = status
  return [...byName.values()]
}

function stateCell({ status, stored }: Partition): Child[] {
  if (status) return [badge(status.connection, TONES[status.connection]), errorBox(status.error?.message)]
  if (status === null) return [badge('used by another tab', 'good')]
  return [stored?.isLoaded ? badge('stored') : badge('not loaded', 'warn')]
}

/** A long error in the same table would otherwise squeeze a short text onto two lines. */
const unbroken = (child: Child) => h('span', { class: 'unbroken' }, child)

function toRow(partition: Partition): Child[][] {
  const { collection, name, stored, status } = partition
  const age = stored && `${durationText(Date.now() - stored.usedAt)} ago`
  return [
    [h('strong', {}, collection)],
    [h('div', { class: 'partition' }, code(clip(name)))],
    stateCell(partition),
    [unbroken(stored ? countText(stored.rows, 'row') : muted('Nothing yet'))],
    [unbroken(stored && bytesText(stored.bytes))],
    [unbroken(status === undefined ? age : 'Now')],
  ]
}

/** Those in use come first, and then the others from the last that was used. */
function byLastUse(a: Partition, b: Partition): number {
  const lastUse = ({ status, stored }: Partition) =>
    (status === undefined && stored?.usedAt) || Number.MAX_SAFE_INTEGER
  return lastUse(b) - lastUse(a) || a.name.localeCompare(b.name, 'en', { numeric: true })
}

export const partitionsPane: Pane = (container, { db, session }, signal) => {
  const specs = Array.from(session.collectionHosts.values(), ({ declared }) => declared.spec)
  const partitioned = specs.filter(({ partitionBy }) => partitionBy)
  const refresh = async () => {
    if (db.status.state === 'opening') return
    const lists = await Promise.all(partitioned.map((spec) => listPartitions(session.runtime, spec, signal)))
    const all = lists.flat().sort(byLastUse)
    const headings = ['Collection', 'Partition', 'State', 'Rows', 'Size', 'Last used']
    render(
      container,
      all.length > 0
        ? table(headings, all.slice(0, MAX_SHOWN).map(toRow))
        : note('No partition is stored or in use.'),
      all.length > MAX_SHOWN &&
        note(`These are the latest ${MAX_SHOWN} of ${countText(all.length, 'partition')}.`),
    )
  }
  poll(signal, refresh, REFRESH_MS)
}
