import type { CollectionSpec } from '../../bridge/protocol.js'
import type { CollectionStatus } from '../../index.js'
import { badge, code, h, muted, problem, show, type Tone, table } from './dom.js'
import { clip, clock, counted } from './format.js'
import { type Pane, poll } from './pane.js'

const TONES: Record<CollectionStatus['connection'], Tone> = {
  connecting: 'busy',
  syncing: 'busy',
  live: 'good',
  offline: 'warn',
  stopped: 'bad',
  local: 'plain',
}

/** Any other parameter may be a token. */
const PUBLIC = /^(table|where|columns|replica)$/

function source({ electric, local }: CollectionSpec) {
  if (!electric) return muted(local ? 'None' : 'A function')
  const params = Object.entries(electric.params).map(([name, value]) =>
    PUBLIC.test(name) ? `${name}=${clip(value)}` : `${name}=•••`,
  )
  return [code(`${electric.url}\n${params.join(' ')}`), ' ', badge(electric.mode)]
}

function progress({ replacing, received, connection }: CollectionStatus) {
  if (connection === 'local') return ''
  return [
    counted(received, 'change'),
    replacing && h('progress', { 'aria-label': 'A full load is under way' }),
  ]
}

export const collectionsPane: Pane = (view, { db, session }, signal) =>
  poll(signal, () => {
    const rows = Array.from(session.members, ([name, { status, declared }]) => [
      [h('strong', {}, name), problem(status.error?.message)],
      [
        status.connection !== 'local' && badge(status.state, status.state === 'error' ? 'bad' : 'plain'),
        badge(status.connection, TONES[status.connection]),
      ],
      progress(status),
      code(status.position ?? ''),
      status.lastSyncedAt && code(clock(status.lastSyncedAt)),
      source(declared.spec),
    ])
    const headings = ['Collection', 'Status', 'Received', 'Cursor', 'Last synced', 'Source']
    show(view, problem(db.status.error?.message), table(headings, rows))
  })
