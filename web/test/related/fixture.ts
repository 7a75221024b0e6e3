// A team chat: the app that related rows are tested on.

import type { Database, ElectricOptions } from 'tabstep'
import { test as base } from '../fixture/index.js'
import type { DevServer } from '../fixture/server.js'
import type { Declared, Setup } from '../fixture/tab.js'

export { eventually, expect } from '../fixture/index.js'

export const TABLES = {
  messages: {
    key: ['id'],
    columns: {
      id: 'int4',
      channel: 'text',
      author_id: 'int4?',
      reply_to: 'int4?',
      sent: 'int4',
      body: 'text',
    },
    indexes: [['channel', 'sent'], ['reply_to']],
    search: ['body'],
    relations: {
      author: { one: 'users', on: { author_id: 'id' } },
      reactions: { many: 'reactions', on: { id: 'message_id' }, cascade: true },
      reaction_count: { many: 'reactions', on: { id: 'message_id' } },
      replies: { many: 'messages', on: { id: 'reply_to' }, cascade: true },
      reactors: { many: 'users', through: 'reactions', on: { id: 'message_id' }, to: { user_id: 'id' } },
      membership: { one: 'members', on: { channel: 'channel', author_id: 'user_id' } },
    },
  },
  users: { key: ['id'], columns: { id: 'int8', name: 'text' } },
  reactions: {
    key: ['message_id', 'user_id', 'emoji'],
    columns: { message_id: 'int4', user_id: 'int4', emoji: 'text' },
    relations: { user: { one: 'users', on: { user_id: 'id' } } },
  },
  members: { key: ['channel', 'user_id'], columns: { channel: 'text', user_id: 'int4', role: 'text' } },
} as const

/** The type of the page's `db`. */
export type Chat = Database<typeof TABLES>

type Name = keyof typeof TABLES

export const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => from + i)

export const user = (id: number) => ({ id: BigInt(id), name: `user ${id}` })

export const reaction = (message_id: number, user_id: number, emoji = '+1') => ({
  message_id,
  user_id,
  emoji,
})

export const message = (id: number, changes: object = {}) => ({
  id,
  channel: 'general',
  author_id: 1 + (id % 20),
  reply_to: null,
  sent: id,
  body: `message ${id}`,
  ...changes,
})

/** A message has as many reactions as its id leaves when divided by three. */
export const reactionsOf = (id: number) => range(1, id % 3).map((by) => reaction(id, by))

/** A message of the seed, as `include: AUTHOR_AND_REACTIONS` gives it. */
export const shown = (id: number) => ({
  ...message(id),
  author: user(1 + (id % 20)),
  reactions: reactionsOf(id),
})

export const AUTHOR_AND_REACTIONS = { author: true, reactions: true }

export const newest = (limit: number, include: object = AUTHOR_AND_REACTIONS) => ({
  where: { channel: 'general' },
  orderBy: { sent: 'desc' },
  limit,
  include,
})

/** The database, whose first collection is `messages`. */
export function chat(mode: ElectricOptions['mode'] | 'local' = 'eager', more: Setup = {}): Setup {
  const declare = (table: Name): Declared => ({
    ...(TABLES[table] as object),
    source: mode === 'local' ? mode : { params: { table }, mode },
  })
  const others = { users: declare('users'), reactions: declare('reactions'), members: declare('members') }
  return { ...declare('messages'), collection: 'messages', others, upload: 'server', ...more }
}

async function seed(server: DevServer, count: number): Promise<void> {
  const rows: Record<Name, object[]> = {
    messages: range(1, count).map((id) => message(id)),
    users: range(1, 30).map((id) => ({ ...user(id), id })),
    reactions: range(1, count).flatMap(reactionsOf),
    members: [{ channel: 'general', user_id: 1, role: 'admin' }],
  }
  for (const [name, { key, columns }] of Object.entries(TABLES)) {
    await server.table(name, [...key], columns, rows[name as Name])
  }
}

export const test = base.extend<{ seed(messages: number): Promise<void> }>({
  seed: ({ server }, use) => use((count) => seed(server, count)),
})

/** Commits one transaction to several tables. */
export function commit(
  server: DevServer,
  ...changes: [table: string, op: string, row: object][]
): Promise<void> {
  return server.call('POST', 'changes', { changes: changes.map(([table, op, row]) => ({ table, op, row })) })
}
