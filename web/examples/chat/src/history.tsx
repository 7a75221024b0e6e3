// A page of messages on each side of a moment. The tab holds only those, however long the channel is.

import { useQuery } from './context.js'
import { type Message, MessageView, messagesOf, NoMessages, PAGE } from './message.js'
import { linkTo } from './route.js'

// A bound need not be a real row. The greatest key puts the messages of that very moment on its newer side.
const LAST_ID = 'ffffffff-ffff-ffff-ffff-ffffffffffff'

const scrollTo = (element: HTMLElement | null) => element?.scrollIntoView({ block: 'center' })

export function History({ channelId, at }: { channelId: number; at: string }) {
  const page = { ...messagesOf(channelId), limit: PAGE }
  const bound = { sent_at: at, id: LAST_ID }
  // The order is newest first, so older messages come `after` the bound.
  const older = useQuery((db) => db.collections.messages.query({ ...page, after: bound }))
  const newer = useQuery((db) => db.collections.messages.query({ ...page, before: bound }))

  // Until a page is complete, its rows may be from far away.
  const unfinished = [older, newer].find(({ complete }) => !complete)
  const show = (message: Message) => <MessageView key={message.id} message={message} />
  const linkAround = (message?: Message) => linkTo({ channel: channelId, at: message?.sent_at })

  return (
    <>
      <div className="messages">
        {unfinished ? (
          <NoMessages result={unfinished} />
        ) : (
          <>
            {older.hasMore && (
              <a className="more" href={linkAround(older.rows.at(-1))}>
                Older messages
              </a>
            )}
            {older.rows.toReversed().map(show)}
            <p className="moment" ref={scrollTo}>
              {new Date(at).toLocaleDateString(undefined, { dateStyle: 'full' })}
            </p>
            {newer.rows.toReversed().map(show)}
            {newer.hasMore && (
              <a className="more" href={linkAround(newer.rows[0])}>
                Newer messages
              </a>
            )}
          </>
        )}
      </div>
      <a className="to-latest" href={linkTo({ channel: channelId })}>
        Back to the latest messages
      </a>
    </>
  )
}
