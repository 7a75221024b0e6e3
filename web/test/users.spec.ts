// Each user has a database of their own, and a logout leaves nothing for the next.

import { eventually, expect, item, test } from './fixture/index.js'
import { freeze, test as natural } from './fixture/natural.js'
import { allLetGo, mentions } from './fixture/stored.js'
import { makeWrite } from './fixture/writes.js'

// A file that was cleared after an earlier test could keep its directory from being removed.
test.beforeEach(({ profile }) => profile.quit())

test('names and users that look alike are databases apart', async ({ visit }) => {
  const names = [
    { name: 'a' },
    { name: 'a', user: 'b' },
    { name: 'a', user: 'B' },
    { name: 'a@b' },
    { name: 'a', user: 'b/leader' },
    { name: '..', user: `\0\\ %${'😀'.repeat(124)}` },
  ]
  const tab = await visit()
  const found = await tab.run(async (names) => {
    const collections = { seen: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
    const all = await Promise.all(names.map((name) => tabstep.open({ ...name, collections })))
    for (const [id, one] of all.entries()) await one.collections.seen.insert({ id })
    await tabstep.wipe({ name: 'a', user: 'b' })
    const read = async (one: (typeof all)[0]) => one.collections.seen.query().once()
    return Promise.all(all.map((one) => read(one).catch((error) => error.code)))
  }, names)
  expect(found).toEqual(names.map((_, id) => (id === 1 ? 'wiped' : [{ id }])))
})

natural(
  'a logout in one of three tabs, one frozen, leaves nothing for the next user',
  async ({ server, table, open }) => {
    const as = (user: string) =>
      ({
        user,
        upload: 'server',
        source: { headers: { authorization: user } },
        others: { drafts: { source: 'local' } },
      }) as const
    await table.create([item(1, { title: 'alice wrote this' })])
    const tabs = [await open(as('alice')), await open(as('alice')), await open(as('alice'))] as const
    const [leader, sleeper, leaving] = tabs
    const lists = await Promise.all(tabs.map((tab) => tab.watch()))
    for (const list of lists) await list.shows(table.all())
    await server.faultUploads('hold')
    const write = await makeWrite(
      leaving,
      (row) => items.insert(row),
      item(2, { title: 'alice queued this' }),
    )
    await makeWrite(
      leaving,
      (row) => db.collections.drafts.insert(row),
      item(3, { title: 'alice drafted this' }),
    )
    await eventually(() => server.uploads()).toMatchObject([{ held: true }])
    await server.reached('live')
    const wake = await freeze(sleeper)

    await leaving.run(() => tabstep.wipe({ name: 'test', user: 'alice', discardWrites: true }))
    expect(await mentions(leaving, 'alice')).toEqual([])
    expect(await write.accepted()).toMatch(/^wiped: /)
    await eventually(() => server.waiting()).toEqual([])
    await eventually(() => server.uploads()).toMatchObject([{ held: false, outcome: '' }])

    // Bob asks for the same address, whose answer to Alice the server let browsers cache.
    await table.create([item(5)])
    await server.forgetRequests()
    await server.release()
    const list = await (await leaving.open(as('bob'))).watch()
    await wake()
    await list.shows([item(5)])
    const error = expect.stringMatching(/^wiped: /)
    for (const tab of [leader, sleeper]) {
      await eventually(() => tab.database()).toMatchObject({ state: 'closed', leader: false, error })
    }
    for (const old of lists) await eventually(() => old.last).toMatchObject({ rows: [], error })
    expect(JSON.stringify(list.seen)).not.toContain('alice')
    expect(await leaving.run(() => db.collections.drafts.query().once())).toEqual([])
    expect(await leaving.writes()).toEqual([])
    const requests = await server.requests()
    expect(requests[0]).toMatchObject({ offset: '-1', handle: '' })
    expect(requests.filter(({ authorization }) => authorization !== 'bob')).toEqual([])
    expect(await server.uploads()).toEqual([])

    await leaving.run(() => db.close())
    await allLetGo(leaving)
    expect(await mentions(leaving, 'alice')).toEqual([])
    expect(await mentions(leaving, 'item 5')).not.toEqual([])
  },
)
