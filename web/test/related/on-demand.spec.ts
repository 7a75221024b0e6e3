// What nested queries and bounds ask of the server, and what they keep for offline use.

import type { CountResult } from 'tabstep'
import { requests, subsets } from '../electric/fixture/requests.js'
import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import {
  AUTHOR_AND_REACTIONS,
  chat,
  commit,
  eventually,
  expect,
  message,
  newest,
  range,
  reaction,
  shown,
  TABLES,
  test,
  user,
} from './fixture.js'

const ON_DEMAND = chat('on-demand')

/** The tables of the subsets that were asked for, sorted. It forgets them. */
async function takeSubsets(server: DevServer): Promise<(string | null)[]> {
  const asked = (await requests(server)).filter(({ subset }) => subset)
  await server.forgetRequests()
  return asked.map(({ query }) => new URLSearchParams(query).get('table')).sort()
}

async function reloadOffline(tab: Tab, server: DevServer): Promise<void> {
  for (const table of Object.keys(TABLES)) await server.fault(table, 'drop', { times: 0 })
  await tab.page.reload()
  await tab.open(ON_DEMAND)
}

const descending = (from: number, to: number) => range(to, from).reverse()

test('a page costs one request for each level, and a new message fetches only its own children', async ({
  seed,
  server,
  open,
}) => {
  await seed(500)
  await open(ON_DEMAND)
  const watch = await (await open(ON_DEMAND)).watch(newest(50))
  const page = descending(500, 451).map(shown)
  await watch.shows(page)
  expect(await takeSubsets(server)).toEqual(['messages', 'reactions', 'users'])

  await commit(server, ['messages', 'insert', message(501, { author_id: 25 })])
  const added = { ...message(501, { author_id: 25 }), author: user(25), reactions: [] }
  await watch.shows([added, ...page.slice(0, -1)])
  const values = (await subsets(server)).map(({ params }) => Object.values(params).join())
  expect(values.sort()).toEqual(['25', '501'])
  await server.forgetRequests()

  await commit(server, ['reactions', 'insert', reaction(501, 1)])
  await watch.shows([{ ...added, reactions: [reaction(501, 1)] }, ...page.slice(0, -1)])
  expect(await takeSubsets(server)).toEqual([])
})

test('a row that the user inserts needs no fetch, before or after it is confirmed', async ({
  seed,
  server,
  open,
}) => {
  await seed(60)
  const tab = await open(ON_DEMAND)
  const watch = await tab.watch(newest(30))
  await watch.shows(descending(60, 31).map(shown))
  await server.forgetRequests()
  const before = watch.seen.length

  await tab.run(async (row) => (await items.insert(row as never)).confirmed, message(63))
  await commit(server, ['messages', 'update', { id: 63, body: 'edited' }])
  await watch.shows([{ ...shown(63), body: 'edited' }, ...descending(60, 32).map(shown)])
  expect(watch.seen.slice(before).filter(({ complete }) => !complete)).toEqual([])
  expect(await takeSubsets(server)).toEqual([])
})

test('with foreignKey: false, the rows that the server has for a new row are fetched', async ({
  seed,
  server,
  open,
}) => {
  await seed(1)
  await commit(server, ['reactions', 'insert', reaction(4, 1)])
  const reactions = { ...TABLES.messages.relations.reactions, foreignKey: false }
  const tab = await open({ ...ON_DEMAND, relations: { reactions } })
  const watch = await tab.watch(newest(1, { reactions: true }))
  await watch.shows([{ ...message(1), reactions: [reaction(1, 1)] }])
  await tab.run(async (row) => (await items.insert(row as never)).confirmed, message(4))
  await watch.shows([{ ...message(4), reactions: [reaction(4, 1)] }])
})

test('junctions, counts and filters on related rows load in batches', async ({ seed, server, open }) => {
  await seed(300)
  const tab = await open(ON_DEMAND)
  const include = { reaction_count: { count: true }, reactors: { orderBy: { name: 'desc' }, limit: 1 } }
  const where = { channel: 'general', reactors: { some: { name: 'user 2' } } }
  const rows = await tab.once({ ...newest(20, include), where })
  const expected = descending(300, 1)
    .filter((id) => id % 3 === 2)
    .slice(0, 20)
  expect(rows).toEqual(expected.map((id) => ({ ...message(id), reaction_count: 2, reactors: [user(2)] })))
  expect((await takeSubsets(server)).length).toBeLessThan(15)
})

test('what has been shown stays complete offline, however many rows were looked up since', async ({
  seed,
  server,
  open,
}) => {
  await seed(700)
  const tab = await open(ON_DEMAND)
  const page = descending(700, 651).map(shown)
  expect(await tab.once(newest(50))).toEqual(page)
  const lookUp = (ids: number[], include: object) =>
    tab.run(([ids, include]) => Promise.all(ids.map((id) => items.get(id, { include }))), [
      ids,
      include,
    ] as const)
  const looksUpAll = async () => {
    expect(await lookUp(range(1, 300), {})).toEqual(range(1, 300).map((id) => message(id)))
    expect(await lookUp(range(1, 10), AUTHOR_AND_REACTIONS)).toEqual(range(1, 10).map(shown))
  }
  await looksUpAll()

  await reloadOffline(tab, server)
  expect(await tab.once(newest(50))).toEqual(page)
  await looksUpAll()
})

test('a level that cannot load leaves the result incomplete, and says why', async ({
  seed,
  server,
  open,
}) => {
  await seed(5)
  await server.fault('reactions', 'status', { status: 403, times: 0 })
  const tab = await open(ON_DEMAND)
  const watch = await tab.watch(newest(1))
  await eventually(() => watch.last).toMatchObject({
    rows: [{ ...shown(5), reactions: [] }],
    complete: false,
    error: expect.stringMatching(/^unauthorized: the rows of reactions cannot be loaded: .*403/),
  })
  await server.release()
  await tab.run(() => db.retry())
  await watch.shows([shown(5)])

  const search = await tab.run(() =>
    failure(() => items.query({ search: '5', include: { author: true } } as object).once()),
  )
  expect(search).toContain('incomplete: messages is on demand, so a search or a count of it')
})

for (const mode of ['eager', 'on-demand'] as const) {
  test(`${mode}: a history can be entered in the middle, and scrolled both ways`, async ({
    seed,
    server,
    open,
  }) => {
    await seed(400)
    const tab = await open(chat(mode))
    const read = (bound: object) => tab.once({ ...newest(25), ...bound })
    const middle = await read({ after: { sent: 201, id: 201 } })
    expect(middle).toEqual(descending(200, 176).map(shown))
    expect(await read({ after: middle.at(-1) })).toEqual(descending(175, 151).map(shown))
    expect(await read({ before: middle[0] })).toEqual(descending(225, 201).map(shown))

    const { include, ...flat } = newest(3)
    const ahead = await tab.watch({ ...flat, before: message(397) })
    await ahead.shows(descending(400, 398).map((id) => message(id)))
    await commit(server, ['messages', 'delete', { id: 399 }])
    await ahead.shows([message(400), message(398)])
    expect(ahead.last?.hasMore).toBe(false)
    if (mode === 'eager') return

    const stored = await tab.run(async () => {
      const { count } = await new Promise<CountResult>(items.count().subscribe)
      return count
    })
    expect(stored).toBeLessThan(200)
    await reloadOffline(tab, server)
    const across = await tab.once({ ...newest(70), after: message(223) })
    expect(across).toEqual(descending(222, 153).map(shown))
  })
}
