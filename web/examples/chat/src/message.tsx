// One message, with its author, attachment, reactions, claps and number of replies.

import { type IncludeOf, increment, isPending, type Result, type RowOf } from 'tabstep'
import { type Attachment, type Collections, EMOJI } from './collections.js'
import { useChat } from './context.js'
import { downloadFile } from './files.js'
import { linkTo, useRoute } from './route.js'
import { headersOf } from './session.js'

export const PAGE = 30

export const include = {
  author: true,
  reactions: true,
  replies: { count: true },
} as const satisfies IncludeOf<Collections, 'messages'>

export type Message = RowOf<Collections, 'messages', typeof include>

/** The options of a query for a channel's messages, newest first and without replies. */
export const messagesOf = (channel_id: number) =>
  ({ where: { channel_id, parent_id: null }, orderBy: { sent_at: 'desc' }, include }) as const

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' })

export function MessageView({ message, inThread }: { message: Message; inThread?: boolean }) {
  const { session } = useChat()
  const { at } = useRoute()
  const { channel_id: channel, replies } = message
  return (
    <article>
      <header>
        <strong>{message.author?.name ?? message.author_id}</strong>
        <a href={linkTo({ channel, at: message.sent_at })}>{TIME.format(new Date(message.sent_at))}</a>
        {message.author_id === session.user && isPending(message) && <small>Sending…</small>}
      </header>
      <p className="body">{message.body}</p>
      {message.attachment && <File message={message} attachment={message.attachment} />}
      <footer className="actions">
        {EMOJI.map((emoji) => (
          <Reaction key={emoji} message={message} emoji={emoji} />
        ))}
        <Claps message={message} />
        {!inThread && (
          <a className={replies ? '' : 'unused'} href={linkTo({ channel, at, thread: message.id })}>
            {replies === 0 ? 'Reply' : `${replies} ${replies === 1 ? 'reply' : 'replies'}`}
          </a>
        )}
      </footer>
    </article>
  )
}

/** Each user's reaction is a row, so a user can give it once and take it back. */
function Reaction({ message, emoji }: { message: Message; emoji: (typeof EMOJI)[number] }) {
  const { db, session, setFailure } = useChat()
  const given = message.reactions.filter((reaction) => reaction.emoji === emoji)
  const isMine = given.some(({ user_id }) => user_id === session.user)

  function toggle() {
    const { reactions } = db.collections
    const key = { message_id: message.id, user_id: session.user, emoji }
    const options = { meta: `Your ${emoji}` }
    // Unlike an insert, an upsert succeeds if the user has reacted on another device meanwhile.
    const write = isMine
      ? reactions.delete(key, options)
      : reactions.upsert({ ...key, channel_id: message.channel_id }, options)
    write.catch(setFailure)
  }

  return (
    <button type="button" className={given.length ? '' : 'unused'} aria-pressed={isMine} onClick={toggle}>
      {emoji} {given.length || ''}
    </button>
  )
}

/** Claps are a counter. Postgres adds each increment to the value that it has, so none is lost. */
function Claps({ message: { id, claps } }: { message: Message }) {
  const { db, setFailure } = useChat()
  const clap = () => db.collections.messages.update(id, { claps: increment(1) }, { meta: 'Your clap' })
  return (
    <button type="button" className={claps ? '' : 'unused'} onClick={() => clap().catch(setFailure)}>
      👏 {claps || ''}
    </button>
  )
}

function File({ message, attachment: { name, size } }: { message: Message; attachment: Attachment }) {
  const { session, setFailure } = useChat()
  const download = () => downloadFile(message.id, name, headersOf(session)).catch(setFailure)
  return (
    <button type="button" className="file" disabled={!message.file_arrived} onClick={download}>
      {name} <small>{message.file_arrived ? `${Math.ceil(size / 1024)} KB` : 'Not uploaded yet'}</small>
    </button>
  )
}

/** Says why a list has no message to show. */
export function NoMessages({ result: { complete, error } }: { result: Result<Message> }) {
  if (complete) return <p className="empty">No messages yet.</p>
  if (error?.code === 'network') return <p className="empty">These messages will load when you are online.</p>
  return <p className="empty">{error?.message ?? 'Loading…'}</p>
}
