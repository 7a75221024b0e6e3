// What the browser keeps. server/schema.sql has the tables, and server/shapes.mjs says which rows a user gets.

import { collection, type Database, electric, enumOf, jsonb, nullable, type Row, uuid } from 'tabstep'

export const EMOJI = ['👍', '❤️', '😄'] as const

export interface Attachment {
  name: string
  size: number
}

/** `headers` has one user's token, so a database can never sync with another user's. */
export function declareCollections(headers: Record<string, string>) {
  const whole = (shape: string) => electric({ url: `/shapes/${shape}`, headers })

  // A channel is synced while a tab shows it. Its newest page comes first, and then the rest, for use offline.
  const byChannel = (shape: string) =>
    electric({
      url: `/shapes/${shape}`,
      headers,
      mode: 'progressive',
      partitionBy: ['channel_id'],
      partitionParams: ({ channel_id }) => ({ channel: channel_id }),
    })

  return {
    workspaces: collection({
      key: 'id',
      columns: { id: 'text', name: 'text' },
      relations: {
        channels: { many: 'channels', on: { id: 'workspace_id' } },
        memberships: { many: 'memberships', on: { id: 'workspace_id' } },
      },
      source: whole('workspaces'),
    }),

    memberships: collection({
      key: ['workspace_id', 'user_id'],
      columns: { workspace_id: 'text', user_id: 'text', role: enumOf('admin', 'member') },
      relations: { user: { one: 'users', on: { user_id: 'id' } } },
      source: whole('memberships'),
    }),

    users: collection({ key: 'id', columns: { id: 'text', name: 'text' }, source: whole('users') }),

    channels: collection({
      key: 'id',
      columns: { id: 'int4', workspace_id: 'text', name: 'text', topic: 'text', message_count: 'int4' },
      defaults: { topic: '', message_count: 0 },
      // A new channel has a temporary key until Postgres has given it a serial one. tabstep then replaces it
      // in each column that a relation ties to it, which is why every `channel_id` below has a relation.
      serverSet: ['id', 'message_count'],
      indexes: [['workspace_id', 'name']],
      relations: { readMark: { one: 'read_marks', on: { id: 'channel_id' } } },
      source: whole('channels'),
    }),

    read_marks: collection({
      key: ['channel_id', 'user_id'],
      columns: { channel_id: 'int4', user_id: 'text', number: 'int4' },
      source: whole('read_marks'),
    }),

    messages: collection({
      key: 'id',
      columns: {
        id: 'uuid',
        channel_id: 'int4',
        parent_id: 'uuid?',
        author_id: 'text',
        body: 'text',
        claps: 'int4',
        attachment: nullable(jsonb<Attachment>()),
        file_arrived: 'bool',
        number: 'int4?',
        sent_at: 'timestamptz',
      },
      defaults: { id: uuid, claps: 0, file_arrived: false, sent_at: () => new Date() },
      serverSet: ['file_arrived', 'number', 'sent_at'],
      indexes: [['channel_id', 'parent_id', 'sent_at']],
      relations: {
        channel: { one: 'channels', on: { channel_id: 'id' } },
        author: { one: 'users', on: { author_id: 'id' } },
        // A relation to a partitioned collection pairs `channel_id` too, so that it names a partition.
        replies: { many: 'messages', on: { channel_id: 'channel_id', id: 'parent_id' } },
        reactions: { many: 'reactions', on: { channel_id: 'channel_id', id: 'message_id' } },
      },
      source: byChannel('messages'),
    }),

    reactions: collection({
      key: ['message_id', 'user_id', 'emoji'],
      columns: { message_id: 'uuid', user_id: 'text', emoji: enumOf(...EMOJI), channel_id: 'int4' },
      relations: { channel: { one: 'channels', on: { channel_id: 'id' } } },
      source: byChannel('reactions'),
    }),

    // With no source, this is local. It keeps each attachment's bytes until files.ts has sent them.
    unsent_files: collection({
      key: 'message_id',
      columns: { message_id: 'uuid', channel_id: 'int4', bytes: 'bytea', added_at: 'timestamptz' },
      defaults: { added_at: () => new Date() },
      relations: {
        channel: { one: 'channels', on: { channel_id: 'id' } },
        message: { one: 'messages', on: { channel_id: 'channel_id', message_id: 'id' } },
      },
    }),
  }
}

export type Collections = ReturnType<typeof declareCollections>
export type ChatDatabase = Database<Collections>
export type Channel = Row<Collections['channels']['columns']>
