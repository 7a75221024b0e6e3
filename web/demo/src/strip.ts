// This tab's roles, the connection and the position.

import type { CollectionStatus } from 'tabstep'
import { find, setText } from './dom.js'
import { moment } from './format.js'
import type { Tracker } from './schema.js'

const CONNECTIONS: Record<CollectionStatus['connection'], string> = {
  connecting: 'Connecting',
  syncing: 'Syncing',
  live: 'Live',
  offline: 'Offline',
  stopped: 'Stopped',
  local: 'Local',
}

export function watchStrip(db: Tracker): void {
  const render = () => {
    const { leader, state } = db.status
    const { status } = db.collections.issues
    const open = state === 'open'
    const connection = open ? status.connection : 'stopped'

    find('#leader').hidden = !leader
    find('#owner').hidden = !open || !status.owner
    find('#follower').hidden = !open || leader || status.owner
    find('#strip').dataset.connection = connection
    setText(find('#connection'), CONNECTIONS[connection])
    setText(find('#position'), status.position ?? 'none')
    setText(find('#note'), open ? note(status, leader) : '')
  }
  db.onStatus(render)
  render()
}

function note({ connection, state, lastSyncedAt, owner }: CollectionStatus, leader: boolean): string {
  if (connection === 'offline') {
    if (state !== 'ready') return 'The first sync will carry on when the server is back'
    return `Working from disk${lastSyncedAt ? `, as of ${moment(lastSyncedAt)}` : ''}`
  }
  if (leader && owner) return 'Hosts the database and the connection for every tab'
  if (leader) return 'Hosts the database for every tab'
  if (owner) return 'Holds the connection for every tab'
  return 'Close the leader, and another tab takes over'
}
