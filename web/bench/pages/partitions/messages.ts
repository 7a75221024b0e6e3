// What the page of `partitions` and the benchmark agree on.

export type CollectionName = 'partitioned' | 'plain'

export const MESSAGE_COLUMNS = {
  id: 'int4',
  channel_id: 'int4',
  body: 'text',
  sent_at: 'timestamptz',
} as const

/** How many of a channel's messages are shown. */
export const LATEST = 50
