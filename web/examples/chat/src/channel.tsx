// One channel: its topic, its messages, and the thread that is open beside them.

import { useEffect } from 'react'
import type { Channel } from './collections.js'
import { Composer } from './composer.js'
import { useChat, useQuery } from './context.js'
import { History } from './history.js'
import { Latest } from './latest.js'
import { linkTo, useRoute } from './route.js'
import { Thread } from './thread.js'

export function ChannelView({ id }: { id: number }) {
  const { db } = useChat()
  const { thread, at } = useRoute()
  const { rows, complete } = useQuery((db) => db.collections.channels.query({ where: { id } }))
  const [channel] = rows

  // The query follows a temporary key to the real one. Only the real one is of use in a shared link.
  useEffect(() => {
    if (channel && channel.id !== id) location.replace(linkTo({ channel: channel.id, thread, at }))
  }, [channel, id, thread, at])

  if (!channel) {
    return (
      <main>
        <div className="empty">
          <p>{complete ? 'There is no such channel in your workspaces.' : 'Loading…'}</p>
          <a href={linkTo({})}>All channels</a>
        </div>
      </main>
    )
  }

  return (
    <>
      {/* With `renderKey`, a half-typed message outlives the change of key. */}
      <main key={db.collections.channels.renderKey(channel)}>
        <header>
          <a className="back" href={linkTo({})} aria-label="All channels">
            ‹
          </a>
          <h1># {channel.name}</h1>
          <Topic channel={channel} />
          <JumpToDate channelId={channel.id} />
        </header>
        {at ? <History key={at} channelId={channel.id} at={at} /> : <Latest channelId={channel.id} />}
        {!at && <Composer channelId={channel.id} label={`Message #${channel.name}`} />}
      </main>
      {thread && <Thread key={thread} channelId={channel.id} parentId={thread} />}
    </>
  )
}

/** The field has no state of its own: `update` shows in this tab's queries before it returns. */
function Topic({ channel }: { channel: Channel }) {
  const { db, setFailure } = useChat()

  function save(topic: string) {
    // Keystrokes that have not been sent yet become one write.
    const options = { coalesce: true, meta: `The topic of #${channel.name}` }
    db.collections.channels.update(channel.id, { topic }, options).catch(setFailure)
  }

  return (
    <input
      className="topic"
      aria-label="Topic"
      placeholder="Add a topic"
      maxLength={200}
      value={channel.topic}
      onChange={(event) => save(event.target.value)}
    />
  )
}

function JumpToDate({ channelId }: { channelId: number }) {
  function jump(day: string) {
    if (day) location.hash = linkTo({ channel: channelId, at: new Date(`${day}T00:00`).toJSON() })
  }

  return (
    <label className="jump">
      <span>Jump to</span>
      <input type="date" max="9999-12-31" onChange={(event) => jump(event.target.value)} />
    </label>
  )
}
