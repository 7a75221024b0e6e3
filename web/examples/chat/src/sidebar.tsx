// The user's workspaces, each with its channels, their unread counts, and its members.

import { type SubmitEvent, useState } from 'react'
import type { IncludeOf, RowOf } from 'tabstep'
import type { Collections } from './collections.js'
import { useChat, useQuery } from './context.js'
import { linkTo, useRoute } from './route.js'

// Nothing here is related to messages, so the list syncs no channel's partition.
const include = {
  channels: { orderBy: { name: 'asc' }, include: { readMark: true } },
  memberships: { orderBy: { role: 'asc' }, include: { user: true } },
} as const satisfies IncludeOf<Collections, 'workspaces'>

type Workspace = RowOf<Collections, 'workspaces', typeof include>

export function Sidebar() {
  const { rows, complete } = useQuery((db) =>
    db.collections.workspaces.query({ orderBy: { name: 'asc' }, include }),
  )
  return (
    <nav>
      {rows.map((workspace) => (
        <section key={workspace.id} aria-label={workspace.name}>
          <h2>{workspace.name}</h2>
          <Channels workspace={workspace} />
          <NewChannel workspace={workspace} />
          <Members workspace={workspace} />
        </section>
      ))}
      {rows.length === 0 && <p className="empty">{complete ? 'You are in no workspace.' : 'Loading…'}</p>}
    </nav>
  )
}

function Channels({ workspace }: { workspace: Workspace }) {
  const { db } = useChat()
  const route = useRoute()
  return workspace.channels.map((channel) => {
    const unread = channel.message_count - (channel.readMark?.number ?? 0)
    return (
      <a
        key={db.collections.channels.renderKey(channel)}
        href={linkTo({ channel: channel.id })}
        aria-current={channel.id === route.channel}
      >
        <span># {channel.name}</span> {unread > 0 && <b title="Unread messages">{unread}</b>}
      </a>
    )
  })
}

function NewChannel({ workspace }: { workspace: Workspace }) {
  const { db, setFailure } = useChat()
  const [name, setName] = useState('')

  async function create(event: SubmitEvent) {
    event.preventDefault()
    setName('')
    const channel = { workspace_id: workspace.id, name: name.trim() }
    const { key } = await db.collections.channels.insert(channel, { meta: `The channel #${channel.name}` })
    // The key is a temporary one, which works as a real one does, offline too.
    location.hash = linkTo({ channel: key })
  }

  return (
    <form onSubmit={(event) => create(event).catch(setFailure)}>
      <input
        aria-label="New channel"
        placeholder="+ New channel"
        required
        pattern=".*\S.*"
        maxLength={40}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
    </form>
  )
}

function Members({ workspace: { memberships } }: { workspace: Workspace }) {
  const { db, session, setFailure } = useChat()
  // This only hides the buttons. server/rules.mjs is what refuses other members.
  const isAdmin = memberships.some(({ user_id, role }) => user_id === session.user && role === 'admin')

  function remove({ workspace_id, user_id, user }: Workspace['memberships'][number]) {
    const meta = `The removal of ${user?.name}`
    db.collections.memberships.delete({ workspace_id, user_id }, { meta }).catch(setFailure)
  }

  return (
    <details className="members">
      <summary>Members ({memberships.length})</summary>
      {memberships.map((member) => (
        <p key={member.user_id}>
          <span>{member.user?.name}</span>
          {member.role === 'admin' && <small>admin</small>}
          {isAdmin && member.user_id !== session.user && (
            <button type="button" aria-label={`Remove ${member.user?.name}`} onClick={() => remove(member)}>
              Remove
            </button>
          )}
        </p>
      ))}
    </details>
  )
}
