// Membership decides who sees a message, all the way from real Postgres through the proxy in workerd.

import { expect } from '../fixture/index.js'
import type { DevServer } from '../fixture/server.js'
import type { Setup, Tab } from '../fixture/tab.js'
import { behindProxy } from '../proxy/postgres.js'
import { bearer } from '../proxy/settings.js'
import { reload } from './fixture/index.js'

const SHAPES = JSON.stringify({
  messages: {
    table: 'messages',
    where: `author = $1
      OR channel_id IN (SELECT channel_id FROM members WHERE user_id = $1)
      OR id IN (SELECT message_id FROM mentions WHERE user_id = $1)`,
    claims: ['sub'],
  },
})

const MESSAGES = [
  { id: 1, channel_id: 1, author: 'bob', body: 'one' },
  { id: 2, channel_id: 1, author: 'ann', body: 'two' },
  { id: 3, channel_id: 2, author: 'bob', body: 'three' },
  { id: 4, channel_id: 3, author: 'bob', body: 'four' },
]
const messages = (...ids: number[]) => MESSAGES.filter(({ id }) => ids.includes(id))

const join = (channel: number) => `INSERT INTO members VALUES (${channel}, 'ann')`
const leave = (channel: number) => `DELETE FROM members WHERE channel_id = ${channel} AND user_id = 'ann'`
const mention = "INSERT INTO mentions VALUES (3, 'ann')"

type Mode = 'eager' | 'on-demand'

interface Own {
  /** How a user's app opens its database. Ann is in channels 1 and 2, and Bob in 1 and 3. */
  setupOf(user: string, mode: Mode): Setup
}

const test = behindProxy(SHAPES).extend<Own>({
  setupOf: async ({ client, proxyUrl }, use) => {
    await client.query(`
      DROP TABLE IF EXISTS members, mentions, messages;
      CREATE TABLE mentions (message_id int4, user_id text);
      CREATE TABLE members (channel_id int4, user_id text, PRIMARY KEY (channel_id, user_id));
      CREATE TABLE messages (id int4 PRIMARY KEY, channel_id int4 NOT NULL, author text NOT NULL, body text NOT NULL);
      INSERT INTO members VALUES (1, 'ann'), (2, 'ann'), (1, 'bob'), (3, 'bob')`)
    await client.query('INSERT INTO messages SELECT * FROM json_populate_recordset(NULL::messages, $1)', [
      JSON.stringify(MESSAGES),
    ])
    await use((user, mode) => ({
      user,
      columns: { id: 'int4', channel_id: 'int4', author: 'text', body: 'text' },
      source: { url: `${proxyUrl}/shapes/messages`, params: {}, headers: bearer({ sub: user }), mode },
    }))
  },
})

/** Waits until a new query, which reads all that is stored, has exactly these messages. */
async function holds(tab: Tab, ...ids: number[]): Promise<void> {
  await (await tab.watch()).shows(messages(...ids))
}

/** Fails if rows were fetched anew, which would hide a move that was missed. */
async function expectNoRefetch(server: DevServer, work: () => Promise<void>): Promise<void> {
  await server.forgetRequests()
  await work()
  const refetches = (await server.requests()).filter(
    ({ handle, query }) => !handle || query.includes('subset__'),
  )
  expect(refetches).toEqual([])
}

for (const mode of ['eager', 'on-demand'] as const) {
  test(`${mode}: every tab loses a channel's rows with the membership, and gains another's`, async ({
    client,
    open,
    server,
    setupOf,
  }) => {
    const owner = await (await open(setupOf('ann', mode))).watch()
    const follower = await open(setupOf('ann', mode))
    const third = await follower.watch({ where: { channel_id: 3 } })
    const bob = await (await open(setupOf('bob', mode))).watch()
    await owner.shows(messages(1, 2, 3))
    await third.shows([])
    await bob.shows(MESSAGES)

    await expectNoRefetch(server, async () => {
      await client.query(`${leave(1)}; UPDATE messages SET body = 'secret' WHERE id = 1`)
      // Ann keeps the message that she wrote.
      await owner.shows(messages(2, 3))
      await bob.shows([{ ...MESSAGES[0], body: 'secret' }, ...messages(2, 3, 4)])

      await client.query(join(3))
      await owner.shows(messages(2, 3, 4))
      await third.shows(messages(4))
    })
    await holds(follower, 2, 3, 4)
    expect(JSON.stringify(owner.seen)).not.toContain('secret')
  })

  test(`${mode}: a membership that changed while no tab was open counts at the next start`, async ({
    client,
    open,
    server,
    setupOf,
  }) => {
    const setup = setupOf('ann', mode)
    const first = await open(setup)
    await holds(first, 1, 2, 3)
    await first.close()

    await client.query(leave(1))
    await client.query(join(3))
    await expectNoRefetch(server, async () => holds(await open(setup), 2, 3, 4))
  })

  test(`${mode}: a member who is removed after a reload loses the rows for good`, async ({
    client,
    open,
    server,
    setupOf,
  }) => {
    const setup = setupOf('ann', mode)
    const tab = await open(setup)
    await holds(tab, 1, 2, 3)

    await expectNoRefetch(server, async () => {
      await reload(tab, setup)
      await holds(tab, 1, 2, 3)
      await client.query(leave(2))
      await holds(tab, 1, 2)
    })

    await server.fault('messages', 'drop', { times: 0 })
    await reload(tab, setup)
    expect((await (await tab.watch()).answered()).rows).toEqual(messages(1, 2))
  })

  test(`${mode}: emptying the members' table takes their rows too`, async ({ client, open, setupOf }) => {
    const tab = await open(setupOf('ann', mode))
    await holds(tab, 1, 2, 3)
    await client.query('TRUNCATE members')
    await holds(tab, 2)
  })
}

test('on demand, a subset that was read before a removal does not bring the rows back', async ({
  client,
  open,
  server,
  setupOf,
}) => {
  const tab = await open(setupOf('ann', 'on-demand'))
  const second = await tab.watch({ where: { channel_id: 2 } })
  await second.shows(messages(3))

  await server.fault('messages', 'hold-response', { subset: true })
  const first = await tab.watch({ where: { channel_id: 1 } })
  await expect.poll(() => server.waiting()).toContainEqual(expect.objectContaining({ held: true }))
  await client.query(`${leave(1)}; ${leave(2)}`)
  await second.shows([])
  await server.release()

  await first.shows(messages(2))
  expect(first.seen.flatMap(({ rows }) => rows)).not.toContainEqual(MESSAGES[0])
})

// In each history the tab has message 3, and then loads all messages while its log is held back.
const SUBSETS_AHEAD = {
  'a row has changed channels': {
    before: ['UPDATE messages SET channel_id = 1 WHERE id = 3'],
    after: leave(2),
    third: { channel_id: 1 },
  },
  'a row has moved out and in, and then changed': {
    before: [leave(2), join(2), "UPDATE messages SET body = 'edited' WHERE id = 3"],
    after: '',
    third: { body: 'edited' },
  },
  'a row has entered a channel that had moved out and in': {
    before: [leave(1), join(1), 'UPDATE messages SET channel_id = 1 WHERE id = 3'],
    after: '',
    third: { channel_id: 1 },
  },
  'a row has had one reason to stay after another': {
    before: [mention, 'DELETE FROM mentions', mention, leave(2)],
    after: '',
    third: {},
  },
}

for (const [name, { before, after, third }] of Object.entries(SUBSETS_AHEAD)) {
  test(`on demand, a subset may be ahead of the log when ${name}`, async ({
    client,
    open,
    server,
    setupOf,
  }) => {
    const tab = await open(setupOf('ann', 'on-demand'))
    await (await tab.watch({ where: { channel_id: 2 } })).shows(messages(3))

    // Any change ends the poll that is already waiting, and the next one is held.
    await server.reached('live')
    await server.fault('messages', 'hold', { live: true, times: 0 })
    await client.query('UPDATE messages SET body = body WHERE id = 3')
    await server.reached('held')
    for (const sql of before) await client.query(sql)

    const rows = [...messages(1, 2), { ...MESSAGES[2], ...third }]
    const all = await tab.watch()
    await all.shows(rows)
    await server.release()
    await client.query(after)
    await client.query(join(3))
    await all.shows([...rows, ...messages(4)])
  })
}
