// A collection that is fed by Server-Sent Events. server.mjs is the other side.

import { collection, type Row, type SourceContext } from 'tabstep'

const columns = { id: 'int4', text: 'text' } as const

export type Note = Row<typeof columns>

/** One event is one of the server's transactions. */
export interface Update {
  /** Where to resume after this update. */
  cursor: string
  /** Whether `put` holds every note, as it does when the server cannot resume from our cursor. */
  snapshot: boolean
  put: Note[]
  remove: number[]
}

export function notes(url: string) {
  return collection({ key: 'id', columns, source: (ctx) => follow(url, ctx) })
}

function follow(url: string, ctx: SourceContext<typeof columns, 'id'>): Promise<void> {
  const address = new URL(url, location.href)
  if (typeof ctx.cursor === 'string') address.searchParams.set('after', ctx.cursor)
  const events = new EventSource(address)

  const apply = async (update: Update) => {
    const tx = ctx.begin()
    if (update.snapshot) tx.replace()
    for (const note of update.put) tx.upsert(note)
    for (const id of update.remove) tx.delete(id)
    // Commits land in the order of these calls, and none lands after one that failed.
    await tx.commit(update.cursor)
    ctx.markReady()
  }

  // The source runs for as long as this promise is pending.
  return new Promise<void>((resolve, reject) => {
    ctx.signal.addEventListener('abort', () => resolve())
    events.onmessage = ({ data }) => {
      Promise.resolve(data).then(JSON.parse).then(apply).catch(reject)
    }
    // After a lost connection EventSource tries again by itself. It gives up only on a refusal.
    events.onerror = () => {
      if (events.readyState === EventSource.CLOSED) reject(new Error(`${url} refused the stream`))
    }
  }).finally(() => events.close())
}
