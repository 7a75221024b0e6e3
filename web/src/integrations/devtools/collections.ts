import type { CollectionSpec } from '../../bridge/protocol.js'
import type { CollectionStatus } from '../../index.js'
import { badge, code, errorBox, h, muted, render, type Tone, table } from './dom.js'
import { clip, countText, timeText } from './format.js'
import { type Pane, poll } from './pane.js'

export const TONES: Record<CollectionStatus['connection'], Tone> = {
  connecting: 'busy',
  syncing: 'busy',
  live: 'good',
  offline: 'warn',
  stopped: 'bad',
  local: 'plain',
}

/** Any other parameter's value is hidden, since it may be a token. */
const SHOWN_PARAMS = /^(table|where|columns|replica)$/

function sourceCell({ source, local }: CollectionSpec) {
  if (!source) return muted(local ? 'None' : 'A function')
  const electric = source.settings
  const params = Object.entries(electric.params).map(([name, value]) =>
    SHOWN_PARAMS.test(name) ? `${name}=${clip(value)}` : `${name}=•••`,
  )
  return [code(`${electric.url}\n${params.join(' ')}`), ' ', badge(electric.mode)]
}

function connectionBadge({ partitionBy }: CollectionSpec, { connection, error }: CollectionStatus) {
  const usesNoPartition = partitionBy && connection === 'stopped' && !error
  return usesNoPartition ? badge('no partition in use') : badge(connection, TONES[connection])
}

function progressCell({ replacing, received, connection }: CollectionStatus) {
  if (connection === 'local') return ''
  return [
    countText(received, 'change'),
    replacing && h('progress', { 'aria-label': 'A full load is under way' }),
  ]
}

export const collectionsPane: Pane = (container, { db, session }, signal) =>
  poll(signal, () => {
    const rows = Array.from(session.collectionHosts, ([name, { status, declared }]) => [
      [h('strong', {}, name), errorBox(status.error?.message)],
      [
        status.connection !== 'local' && badge(status.state, status.state === 'error' ? 'bad' : 'plain'),
        connectionBadge(declared.spec, status),
      ],
      progressCell(status),
      code(status.position ?? ''),
      status.lastSyncedAt && code(timeText(status.lastSyncedAt)),
      sourceCell(declared.spec),
    ])
    const headings = ['Collection', 'Status', 'Received', 'Cursor', 'Last synced', 'Source']
    render(container, errorBox(db.status.error?.message), table(headings, rows))
  })
