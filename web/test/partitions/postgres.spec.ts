// Channels all the way from real Postgres, through the proxy in workerd.

import { expect } from '../fixture/index.js'
import { mentions } from '../fixture/stored.js'
import type { Tab } from '../fixture/tab.js'
import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import { behindProxy } from '../proxy/postgres.js'
import { token } from '../proxy/settings.js'
import {
  Counter,
  eventually,
  inChannel,
  load,
  MESSAGE_COLUMNS,
  MODES,
  message,
  messagesOf,
  polledChannels,
  storedChannels,
  wordOf,
} from './fixture.js'

const SHAPES = JSON.stringify({
  by_claim: { table: 'messages', partitions: { channel: { column: 'channel_id', claim: 'channels' } } },
  by_membership: {
    table: 'messages',
    where: 'channel_id IN (SELECT channel_id FROM members WHERE user_id = $1)',
    claims: ['sub'],
    partitions: { channel: { column: 'channel_id' } },
  },
})

type Shape = 'by_claim' | 'by_membership'

const tokenFor = (...channels: number[]) => token({ sub: 'ann', channels })

/** Every tab sends the token that was last given to any. */
const signIn = (tab: Tab, jwt: string) => tab.run((jwt) => localStorage.setItem('token', jwt), jwt)

interface Own {
  /** Opens Ann's database in a tab. She is a member of the channels 1 to 3. */
  openChat(tab: Tab, shape: Shape, mode: (typeof MODES)[number]): Promise<Tab>
}

const test = behindProxy(SHAPES).extend<Own>({
  openChat: async ({ client, proxyUrl }, use) => {
    await client.query(`
      DROP TABLE IF EXISTS members, messages;
      CREATE TABLE members (channel_id int4, user_id text, PRIMARY KEY (channel_id, user_id));
      CREATE TABLE messages (id int4 PRIMARY KEY, channel_id int4 NOT NULL, unread bool NOT NULL, body text NOT NULL);
      INSERT INTO members VALUES (1, 'ann'), (2, 'ann'), (3, 'ann')`)
    await client.query('INSERT INTO messages SELECT * FROM json_populate_recordset(NULL::messages, $1)', [
      JSON.stringify(messagesOf(1, 2, 3)),
    ])
    await use(async (tab, shape, mode) => {
      await tab.run(
        async ({ url, mode, columns, jwt }) => {
          localStorage.token ??= jwt
          const source = tabstep.electric({
            url,
            mode,
            headers: () => ({ authorization: `Bearer ${localStorage.token}` }),
            partitionBy: ['channel_id'],
            partitionParams: ({ channel_id }) => ({ channel: channel_id }),
            onForbidden: 'evict',
          })
          const collections = {
            messages: tabstep.collection({ key: 'id', columns, search: ['body'], source }),
          }
          const db = await tabstep.open({ name: 'test', user: 'ann', collections, upload: uploaders.server })
          Object.assign(globalThis, { db, items: db.collections.messages })
        },
        { url: `${proxyUrl}/shapes/${shape}`, mode, columns: MESSAGE_COLUMNS, jwt: tokenFor(1, 2, 3) },
      )
      return tab
    })
  },
})

/** What a tab has on screen of one channel. */
async function showChannel(tab: Tab, channel_id: number) {
  const list = await tab.watch(inChannel(channel_id))
  const unread = await Counter.in(tab, { where: { channel_id, unread: true } })
  const found = await tab.watch({ ...inChannel(channel_id), search: 'hello', orderBy: { id: 'asc' } })
  return {
    list,
    async shows(rows: ReturnType<typeof message>[]) {
      await list.shows(rows)
      await unread.shows(rows.filter((row) => row.unread).length)
      await found.shows(rows.filter((row) => row.body.includes('hello')))
    },
    async isRefused() {
      const error = expect.stringContaining('403')
      await eventually(() => list.last).toMatchObject({ rows: [], error })
      await eventually(() => unread.current()).toMatchObject({ count: 0, error })
      await eventually(() => found.last).toMatchObject({ rows: [], error })
    },
  }
}

const insert = (id: number, body: string) =>
  `INSERT INTO messages VALUES (${id}, ${message(id).channel_id}, true, '${body}')`

for (const mode of MODES) {
  const tag = mode === 'eager' ? [] : '@long'

  test(`${mode}: three tabs follow their own channels, offline too, until a member is removed`, {
    tag,
  }, async ({ client, server, visit, openChat }) => {
    const rows = [messagesOf(1), messagesOf(2), messagesOf(3)] as const
    const tabs = [await visit(), await visit(), await visit()] as const
    const [first, second, third] = tabs
    const openAll = async () => {
      for (const tab of tabs) await openChat(tab, 'by_claim', mode)
      return [await showChannel(first, 1), await showChannel(second, 2), await showChannel(third, 3)] as const
    }
    let screens = await openAll()
    const allShowTheirRows = async () => {
      for (const i of [0, 1, 2] as const) await screens[i].shows(rows[i])
    }

    await test.step('each follows its own', async () => {
      await allShowTheirRows()
      await client.query(
        `${insert(104, 'hello again')}; ${insert(204, 'goodbye')}; ${insert(404, 'not hers')}`,
      )
      await client.query('UPDATE messages SET unread = false WHERE id = 303')
      rows[0].push(message(104, { body: 'hello again' }))
      rows[1].push(message(204, { body: 'goodbye' }))
      rows[2][2] = message(303, { unread: false })
      await allShowTheirRows()
      await eventually(() => polledChannels(server)).toEqual([1, 2, 3])
      expect(await storedChannels(first)).toEqual([1, 2, 3])
    })

    await test.step('offline, and after a reload', async () => {
      await server.fault('messages', 'drop', { times: 0 })
      for (const tab of tabs) await tab.reaches({ connection: 'offline' })
      await allShowTheirRows()
      await client.query(insert(205, 'hello meanwhile'))
      for (const tab of tabs) await tab.page.reload()
      screens = await openAll()
      await allShowTheirRows()

      await server.release()
      await first.run(() => db.retry())
      rows[1].push(message(205, { body: 'hello meanwhile' }))
      await allShowTheirRows()
    })

    await test.step('a token that is no longer good evicts nothing', async () => {
      await signIn(first, token({ sub: 'ann', channels: [1, 2, 3] }, 'another key'))
      // The proxy looks at the token of each new poll, and a change ends those that are waiting.
      await client.query('UPDATE messages SET unread = true WHERE id % 100 = 1')
      for (const ofChannel of rows) Object.assign(ofChannel[0] as object, { unread: true })
      for (const { list } of screens) await eventually(() => list.last?.error).toContain('401')
      expect(await storedChannels(first)).toEqual([1, 2, 3])

      await signIn(first, tokenFor(1, 2, 3))
      await first.run(() => db.retry())
      await allShowTheirRows()
    })

    await test.step('a token without the channel takes its rows from every tab, and from the file', async () => {
      const alsoInThird = await showChannel(third, 2)
      await alsoInThird.shows(rows[1])
      expect(await mentions(first, wordOf(2))).not.toEqual([])
      const before = [screens[0], screens[2]].map(({ list }) => list.seen.length)

      await signIn(first, tokenFor(1, 3))
      await client.query(insert(206, 'the last that she hears'))
      await screens[1].isRefused()
      await alsoInThird.isRefused()
      expect(await storedChannels(first)).toEqual([1, 3])
      await eventually(() => mentions(first, wordOf(2))).toEqual([])
      expect(await mentions(first, wordOf(1))).not.toEqual([])

      await client.query(insert(105, 'hello still'))
      await screens[0].shows([...rows[0], message(105, { body: 'hello still' })])
      await screens[2].shows(rows[2])
      const since = [screens[0], screens[2]].flatMap(({ list }, i) => list.seen.slice(before[i]))
      expect(since.filter(({ rows, complete, error }) => error || !complete || rows.length < 3)).toEqual([])
    })

    await test.step('a member who is let back in has them again', async () => {
      await signIn(first, tokenFor(1, 2, 3))
      await second.run(() => db.retry())
      await screens[1].shows([...rows[1], message(206, { body: 'the last that she hears' })])
    })
  })

  test(`${mode}: a membership that ends takes a channel's rows from every tab, and from the file`, {
    tag,
  }, async ({ client, visit, openChat }) => {
    const first = await openChat(await visit(), 'by_membership', mode)
    const second = await openChat(await visit(), 'by_membership', mode)
    const kept = await showChannel(first, 1)
    const lost = [await showChannel(first, 2), await showChannel(second, 2)]
    await kept.shows(messagesOf(1))
    for (const screen of lost) await screen.shows(messagesOf(2))
    expect(await mentions(first, wordOf(2))).not.toEqual([])

    await client.query('DELETE FROM members WHERE channel_id = 2')
    for (const screen of lost) await screen.shows([])
    await kept.shows(messagesOf(1))
    expect(await storedChannels(second)).toEqual([1])
    await eventually(() => mentions(first, wordOf(2))).toEqual([])

    await client.query("INSERT INTO members VALUES (2, 'ann')")
    for (const screen of lost) await screen.shows(messagesOf(2))
  })

  test(`${mode}: rows move between channels, and a write needs no open channel`, {
    tag: mode === 'on-demand' ? [] : '@long',
  }, async ({ client, visit, openChat }) => {
    const first = await openChat(await visit(), 'by_claim', mode)
    const second = await openChat(await visit(), 'by_claim', mode)
    const [one, two] = [await showChannel(first, 1), await showChannel(second, 2)]
    const moved = (id: number, channel_id: number) => message(id, { channel_id })
    await one.shows(messagesOf(1))
    await two.shows(messagesOf(2))

    await test.step('by the server', async () => {
      await client.query('UPDATE messages SET channel_id = 3 - channel_id WHERE id IN (101, 203)')
      await one.shows([message(102), message(103), moved(203, 1)])
      await two.shows([moved(101, 2), message(201), message(202)])
    })

    await test.step('by a write', async () => {
      const write = await makeWrite(second, (patch) => items.update(102, patch as never), { channel_id: 2 })
      const before = two.list.seen.length
      expect(await write.confirmed()).toBe('resolved')
      await one.shows([message(103), moved(203, 1)])
      await two.shows([moved(101, 2), moved(102, 2), message(201), message(202)])
      expect(two.list.seen.slice(before).filter(({ rows }) => rows.length !== 4)).toEqual([])
    })

    await test.step('into a channel that is not open', async () => {
      const writes = [
        await makeWrite(second, (row) => items.insert(row as never), message(304)),
        await makeWrite(first, (patch) => items.update(103, patch as never), { channel_id: 3 }),
      ]
      for (const write of writes) expect(await write.confirmed()).toBe('resolved')
      await awaitWriteStates(first)
      await one.shows([moved(203, 1)])
      const { rows } = await client.query('SELECT id FROM messages WHERE channel_id = 3 ORDER BY id')
      expect(rows.map(({ id }) => Number(id))).toEqual([103, 301, 302, 303, 304])
      expect(await load(first, 3)).toEqual([moved(103, 3), ...messagesOf(3), message(304)])
    })
  })
}
