// The end of a channel, which grows as messages come and marks them as read.

import { useEffect, useEffectEvent, useState, useSyncExternalStore } from 'react'
import { useChat, useQuery } from './context.js'
import { MessageView, messagesOf, NoMessages, PAGE } from './message.js'

export function Latest({ channelId }: { channelId: number }) {
  const [limit, setLimit] = useState(PAGE)
  const result = useQuery((db) => db.collections.messages.query({ ...messagesOf(channelId), limit }))
  useMarkRead(channelId, Math.max(0, ...result.rows.map(({ number }) => number ?? 0)))

  return (
    <div className="messages from-end">
      <div>
        {result.hasMore && (
          <button type="button" className="more" onClick={() => setLimit(limit + PAGE)}>
            Show older messages
          </button>
        )}
        {result.rows.toReversed().map((message) => (
          <MessageView key={message.id} message={message} />
        ))}
      </div>
      {result.rows.length === 0 && <NoMessages result={result} />}
    </div>
  )
}

/** Moves the user's read mark up to the message of that number, once this tab is in view. */
function useMarkRead(channel_id: number, number: number): void {
  const { db, session, setFailure } = useChat()
  const key = { channel_id, user_id: session.user }
  const { rows, complete } = useQuery((db) => db.collections.read_marks.query({ where: key }))
  const isVisible = useSyncExternalStore(onVisibilityChange, () => !document.hidden)

  // The effect does not depend on the stored mark. If it did, a rejected write would be made again for ever.
  const markRead = useEffectEvent((number: number) => {
    if (number <= (rows[0]?.number ?? 0)) return
    db.collections.read_marks
      .upsert({ ...key, number }, { meta: 'Your place in a channel' })
      .catch(setFailure)
  })
  useEffect(() => {
    if (complete && isVisible) markRead(number)
  }, [complete, isVisible, number])
}

function onVisibilityChange(listener: () => void) {
  document.addEventListener('visibilitychange', listener)
  return () => document.removeEventListener('visibilitychange', listener)
}
