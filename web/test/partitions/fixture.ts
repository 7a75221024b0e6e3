// A team chat whose messages are synced a channel at a time.

import type { JSHandle } from '@playwright/test'
import type { ElectricOptions } from 'tabstep'
import { type Request, requests } from '../electric/fixture/requests.js'
import { test as base, eventually } from '../fixture/index.js'
import type { DevServer } from '../fixture/server.js'
import type { Setup, Tab } from '../fixture/tab.js'

export { eventually, expect } from '../fixture/index.js'

export const MODES = ['eager', 'on-demand', 'progressive'] as const

export const MESSAGE_COLUMNS = { id: 'int4', channel_id: 'int4', unread: 'bool', body: 'text' } as const

export const CHANNELS = {
  columns: { id: 'int4', name: 'text' },
  relations: {
    latest: { many: 'messages', on: { id: 'channel_id' } },
    unread: { many: 'messages', on: { id: 'channel_id' } },
  },
}

export const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => from + i)

/** The hundreds of its id are its first channel. The word in its body is found nowhere else in a file. */
export function message(id: number, changes: object = {}) {
  const channel_id = Math.floor(id / 100)
  return { id, channel_id, unread: id % 100 > 1, body: `hello ${wordOf(channel_id)}`, ...changes }
}

/** Each begins with a letter of its own, since a search index leaves out what a word shares with the one before. */
export const wordOf = (channel: number) => `${'zqxj'[channel % 4]}topic${channel}w`

/** What some channels have at first: three messages each, of which two are unread. */
export const messagesOf = (...channels: number[]) =>
  channels.flatMap((channel) => range(1, 3).map((n) => message(channel * 100 + n)))

export const inChannel = (channel_id: number | number[]) => ({
  where: { channel_id: Array.isArray(channel_id) ? { in: channel_id } : channel_id },
})

/** The database, whose first collection is `messages`. */
export function chat(source: Partial<ElectricOptions> = {}, more: Setup = {}): Setup {
  return {
    collection: 'messages',
    columns: MESSAGE_COLUMNS,
    search: ['body'],
    source: { params: { table: 'messages' }, partitionBy: ['channel_id'], ...source },
    upload: 'server',
    ...more,
  }
}

/** Fills the development server with these messages, and with the channels 1 to 3. */
export async function seed(server: DevServer, messages: object[] = messagesOf(1, 2, 3)): Promise<void> {
  await server.table('messages', ['id'], MESSAGE_COLUMNS, messages)
  const channels = range(1, 3).map((id) => ({ id, name: `channel ${id}` }))
  await server.table('channels', ['id'], CHANNELS.columns, channels)
}

export const test = base.extend<{ seeded: undefined }>({
  seeded: [
    async ({ server }, use) => {
      await seed(server)
      await use(undefined)
    },
    { auto: true },
  ],
})

/** The server's record of the requests for messages, each with the channel that its last parameter names. */
export async function channelRequests(server: DevServer): Promise<(Request & { channel: number })[]> {
  return (await requests(server)).flatMap((request) => {
    const query = new URLSearchParams(request.query)
    const channel = Number([...query].findLast(([name]) => name.startsWith('params['))?.[1])
    return query.get('table') === 'messages' ? [{ ...request, channel }] : []
  })
}

/** The channel of each long poll that is waiting, in order. */
export async function polledChannels(server: DevServer): Promise<number[]> {
  const polls = (await channelRequests(server)).filter(
    ({ live, status, closed }) => live && !status && !closed,
  )
  return polls.map(({ channel }) => channel).sort((a, b) => a - b)
}

/** The channels that have rows in the store. Reading them with SQL starts no partition. */
export function storedChannels(tab: Tab): Promise<unknown[]> {
  return tab.run(
    () =>
      new Promise<unknown[]>((resolve, reject) => {
        const query = db.sql`select distinct channel_id from messages order by 1`
        const stop = query.subscribe(({ rows, provisional, error }) => {
          if (provisional) return
          stop()
          if (error) reject(error)
          else resolve(rows.map(({ channel_id }) => channel_id))
        })
      }),
  )
}

/** Waits for a whole channel, and leaves no query open. */
export const load = (tab: Tab, channel: number | number[]) => tab.once(inChannel(channel))

/** A live count of the first collection, in some tab. */
export class Counter {
  private constructor(readonly handle: JSHandle<ReturnType<typeof items.count>>) {}

  static async in(tab: Tab, options: object): Promise<Counter> {
    const handle = await tab.page.evaluateHandle((options) => {
      const count = items.count(options)
      count.subscribe(() => {})
      return count
    }, options)
    return new Counter(handle)
  }

  /** The latest result, with the message of its error. */
  current() {
    return this.handle.evaluate(({ current: { count, complete, error } }) => ({
      count,
      complete,
      error: error?.message,
    }))
  }

  async shows(count: number): Promise<void> {
    await eventually(() => this.current()).toEqual({ count, complete: true })
  }
}

/** Pins a channel in a tab. */
export async function pin(tab: Tab, channel_id: number) {
  const handle = await tab.page.evaluateHandle((values) => items.sync(values as never), { channel_id })
  return {
    handle,
    /** Resolves with `'no failure'`, or with the message of the error. */
    ready: () => handle.evaluate(({ ready }) => failure(() => ready)),
    status: () => handle.evaluate(({ status }) => ({ ...status, error: status.error?.message })),
    stop: () => handle.evaluate(({ stop }) => stop()),
  }
}
