// A message with its replies.

import { Composer } from './composer.js'
import { useQuery } from './context.js'
import { include, MessageView, NoMessages } from './message.js'
import { linkTo, useRoute } from './route.js'

export function Thread({ channelId, parentId }: { channelId: number; parentId: string }) {
  const { at } = useRoute()
  const result = useQuery((db) =>
    db.collections.messages.query({
      // The channel names the partition to sync. The keys alone would not.
      where: { channel_id: channelId, OR: [{ id: parentId }, { parent_id: parentId }] },
      orderBy: { sent_at: 'asc' },
      include,
    }),
  )
  const parent = result.rows.find(({ id }) => id === parentId)
  const replies = result.rows.filter((message) => message !== parent)

  return (
    <aside aria-label="Thread">
      <header>
        <h2>Thread</h2>
        <a href={linkTo({ channel: channelId, at })}>Close</a>
      </header>
      <div className="messages">
        {parent ? <MessageView message={parent} inThread /> : <NoMessages result={result} />}
        {replies.map((message) => (
          <MessageView key={message.id} message={message} inThread />
        ))}
      </div>
      {parent && <Composer channelId={channelId} parentId={parentId} label="Reply" />}
    </aside>
  )
}
