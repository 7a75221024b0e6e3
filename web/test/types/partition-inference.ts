// What the published types allow of partitions. Nothing runs this: `tsc -p web/test` checks it.

import { collection, electric, open, type PartitionValue, type Pin, type SourceStatus, wipe } from 'tabstep'
import { exactly } from './exactly.js'

const url = '/v1/shape'
const columns = { id: 'int4', team: 'text', channel_id: 'int8', body: 'text' } as const

const messages = collection({
  key: 'id',
  columns,
  source: electric({
    url,
    partitionBy: ['team', 'channel_id'],
    partitionParams(values) {
      exactly<Record<'team' | 'channel_id', PartitionValue>>()(values, true)
      return { channel: values.channel_id, where: 'team = $1', params: [values.team] }
    },
    keepFor: 3600_000,
    onForbidden: 'evict',
  }),
})

// @ts-expect-error: a column that is not of partitionBy
electric({ url, partitionBy: ['team'], partitionParams: ({ channel_id }) => ({ channel: channel_id }) })
// @ts-expect-error: parameters that come later
electric({ url, partitionBy: ['team'], partitionParams: async ({ team }) => ({ team }) })
// @ts-expect-error: one name, and not a list
electric({ url, partitionBy: 'team' })
// @ts-expect-error: no number of milliseconds
electric({ url, partitionBy: ['team'], keepFor: '7d' })
// @ts-expect-error: no such choice
electric({ url, partitionBy: ['team'], onForbidden: 'delete' })

const db = await open({ name: 'test', collections: { messages } })

const pin = db.collections.messages.sync({ team: 'a', channel_id: 7n })
exactly<Pin>()(pin, true)
exactly<Promise<void>>()(pin.ready, true)
exactly<SourceStatus>()(pin.status, true)
pin.onStatus((status) => exactly<SourceStatus>()(status, true))
pin.stop()
// @ts-expect-error: a value of another type
db.collections.messages.sync({ team: 7, channel_id: 7n })
// @ts-expect-error: no such column
db.collections.messages.sync({ channel: 7n })

exactly<Promise<void>>()(db.collections.messages.evict(), true)
await db.collections.messages.evict({ where: { team: 'a', channel_id: { in: [7n, 8n] } } })
// @ts-expect-error: a value of another type
await db.collections.messages.evict({ where: { team: 7 } })
// @ts-expect-error: a filter that is not under `where`
await db.collections.messages.evict({ team: 'a' })

await wipe({ user: 'alice', all: true, discardWrites: true })
// @ts-expect-error: all of nobody's
await wipe({ all: true })
// @ts-expect-error: a name and all
await wipe({ name: 'test', user: 'alice', all: true })
