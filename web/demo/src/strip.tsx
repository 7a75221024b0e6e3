// This tab's roles, the connection and the position.

import type { ReactNode } from 'react'
import type { CollectionStatus } from 'tabstep'
import { useStatus } from './database.js'
import { moment } from './format.js'

const CONNECTIONS: Record<CollectionStatus['connection'], string> = {
  connecting: 'Connecting',
  syncing: 'Syncing',
  live: 'Live',
  offline: 'Offline',
  stopped: 'Stopped',
  local: 'Local',
}

export function Strip({ children }: { children: ReactNode }) {
  const { state, leader } = useStatus()
  const issues = useStatus('issues')
  const { connection, owner, position } = issues
  const open = state === 'open'

  return (
    <dl id="strip" data-connection={connection}>
      <div>
        <dt>This tab</dt>
        <dd id="roles">
          {leader && <span title="Hosts the SQLite file for every tab">Leader</span>}
          {owner && <span title="Holds the one connection to the server">Owner</span>}
          {open && !leader && !owner && (
            <span id="follower" title="Is served by another tab, and takes over if that closes">
              Follower
            </span>
          )}
        </dd>
      </div>
      <div>
        <dt>Connection</dt>
        <dd id="connection" aria-live="polite">
          {open ? CONNECTIONS[connection] : 'Starting'}
        </dd>
      </div>
      <div>
        <dt>Position</dt>
        <dd id="position" title="How far the server's log has been read">
          {position ?? 'none'}
        </dd>
      </div>
      <div className="note">
        <dt className="unseen">Note</dt>
        <dd>{open && note(issues, leader)}</dd>
      </div>
      <div className="queue">
        <dt className="unseen">Panels</dt>
        <dd>{children}</dd>
      </div>
    </dl>
  )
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
