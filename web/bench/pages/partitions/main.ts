// A chat's messages from the server's `table`, a channel at a time. With `plain`, one eager shape has them too.

import { collection, electric, open } from 'tabstep'
import { now, params, record } from '../probe.js'
import { type CollectionName, LATEST, MESSAGE_COLUMNS } from './messages.js'

/** With the partitions that linger, these fit in the six connections that HTTP/1.1 has. */
const LOADS_AT_ONCE = 3

interface Counts {
  messages: number
  channels: number
}

function declareMessages(partitioning: { partitionBy?: ['channel_id'] }) {
  return collection({
    key: 'id',
    columns: MESSAGE_COLUMNS,
    indexes: [['channel_id', 'sent_at']],
    source: electric({ url: '/v1/shape', params: { table: params.get('table') ?? '' }, ...partitioning }),
  })
}

async function openChat() {
  const collections: Record<string, ReturnType<typeof declareMessages>> = {
    partitioned: declareMessages({ partitionBy: ['channel_id'] }),
    ...(params.has('plain') && { plain: declareMessages({}) }),
  }
  const db = await open({ name: 'chat', collections, remember: false })
  const messagesOf = (name: CollectionName) => {
    const messages = db.collections[name]
    if (!messages) throw new Error(`the page has no collection named ${name}`)
    return messages
  }
  let unsubscribe = () => {}

  return {
    /** Shows a channel in place of the last, once its rows are complete. Returns when it was asked for. */
    show(name: CollectionName, channel: number): number {
      unsubscribe()
      const asked = now()
      unsubscribe = messagesOf(name)
        .query({ where: { channel_id: channel }, orderBy: { sent_at: 'desc' }, limit: LATEST })
        .subscribe(({ rows, complete, error }) => {
          if (complete) record.show(rows.map(({ id, body }) => ({ id: `${id}`, title: body })))
          else if (error) record.fail(error)
        })
      return asked
    },

    close: () => unsubscribe(),

    /** Stores the channels numbered from 0, and leaves none of them in use. */
    async store(channels: number): Promise<void> {
      let next = 0
      const loadInTurn = async () => {
        while (next < channels) {
          const pin = messagesOf('partitioned').sync({ channel_id: next++ })
          await pin.ready
          pin.stop()
        }
      }
      await Promise.all(Array.from({ length: LOADS_AT_ONCE }, loadInTurn))
    },

    /** Resolves once the collection, or each of its partitions in use, is loaded and follows the server. */
    live(name: CollectionName): Promise<void> {
      const messages = messagesOf(name)
      return new Promise((resolve, reject) => {
        const check = () => {
          const { state, connection, error } = messages.status
          if (state === 'error') reject(error)
          if (state !== 'ready' || connection !== 'live') return
          stopListening()
          resolve()
        }
        const stopListening = messages.onStatus(check)
        check()
      })
    },

    /** Counts the stored rows of the partitioned collection, and their channels. */
    stored(): Promise<Counts> {
      const counts = db.sql<Counts>`select count(*) messages, count(distinct channel_id) channels from partitioned`
      // SQL on partitions is never complete, so `once` would reject.
      return new Promise((resolve, reject) => {
        const stopListening = counts.subscribe(({ rows: [row], error }) => {
          if (!row && !error) return
          queueMicrotask(() => stopListening())
          if (row) resolve(row)
          else reject(error)
        })
      })
    },
  }
}

declare global {
  var chat: ReturnType<typeof openChat>
}

globalThis.chat = openChat()
record.start(async () => {
  const app = await chat
  if (params.has('channel')) app.show('partitioned', Number(params.get('channel')))
  return { count: async () => (await app.stored()).messages }
})
