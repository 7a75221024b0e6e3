// Workers and tabs that end without warning.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import type { Setup, Tab } from './fixture/tab.js'
import { endAfterWrite, ON_PURPOSE, takeIntervals, workerOf } from './fixture/workers.js'
import { awaitWriteStates, makeWrite } from './fixture/writes.js'

const SETUP: Setup = { others: { drafts: { source: 'local' } }, upload: 'server' }

/** Were either write made twice, it would fail as a duplicate. */
function insert(tab: Tab, collection: 'items' | 'drafts', id: number) {
  const what = { collection, row: item(id) }
  return makeWrite(tab, ({ collection, row }) => db.collections[collection].insert(row), what)
}

for (const kind of ['runtime', 'store'] as const) {
  test(`the ${kind}'s worker is replaced after a throw, a close and a panic, but not for ever`, async ({
    profile,
    server,
    table,
    visit,
  }) => {
    await table.create(many(3))
    const tab = await visit()
    const beat = await takeIntervals(tab)
    await tab.open(SETUP)
    const list = await tab.watch(top(1))
    await list.setLimit(2)
    await list.shows(table.top(2))
    const before = list.seen.length
    const told = await tab.page.evaluateHandle(() => {
      const told = { counts: [] as unknown[], states: new Set<string>() }
      db.sql`select count(*) as n from drafts`.subscribe(({ rows, error }) =>
        told.counts.push(error?.code ?? rows[0]?.n),
      )
      db.onStatus(({ state, error }) =>
        told.states.add(`${state} ${items.status.state} ${error?.code ?? ''}`.trim()),
      )
      return told
    })
    await server.faultUploads('hold', { times: 0 })
    const early = await insert(tab, 'items', 4)
    const fate = early.confirmed()
    await eventually(() => server.uploads()).toMatchObject([{ held: true }])

    const writes = { throw: ['drafts', 1], close: ['drafts', 2], panic: ['items', 5] } as const
    const made = [early]
    for (const how of ['throw', 'close', 'panic'] as const) {
      await test.step(how, async () => {
        const worker = await endAfterWrite(tab, kind, how)
        const writing = insert(tab, writes[how][0], writes[how][1])
        await new Promise((resolve) => worker.once('close', resolve))
        // Only its silence shows that a runtime has closed itself.
        if (kind === 'runtime' && how === 'close') for (let i = 0; i < 7; i++) await beat()
        made.push(await writing)
      })
    }
    await server.releaseUploads()
    expect(await fate).toBe('resolved')
    for (const write of made) expect(await write.confirmed()).toBe('resolved')
    await table.write(item(6))
    await list.shows([item(6), item(5)])
    const shown = list.seen
      .slice(before)
      .map(({ rows, complete }) => `${rows.map(({ id }) => id)} ${complete}`)
    expect([...new Set(shown)]).toEqual(['4,3 true', '5,4 true', '6,5 true'])
    const { counts, states } = await told.evaluate(({ counts, states }) => ({ counts, states: [...states] }))
    expect(counts.filter((n, i) => n !== counts[i - 1])).toEqual([0, 1, 2])
    expect(states).toEqual(['open ready'])
    const applied = (await server.uploads()).filter(({ outcome }) => outcome === 'applied')
    expect(applied.map(({ id }) => id)).toEqual([early.id, made[3]?.id])

    await endAfterWrite(tab, kind, 'panic')
    const crashed = new RegExp(`^internal: .*${kind}.* crashed`)
    expect(await tab.run(() => failure(() => db.collections.drafts.delete(1)))).toMatch(crashed)
    expect(await tab.database()).toMatchObject({ state: 'closed', error: expect.stringMatching(crashed) })
    await eventually(() => tab.run(() => navigator.locks.query())).toEqual({ held: [], pending: [] })
    const errors = profile.errors.splice(0)
    expect(errors.filter((error) => error.startsWith('panic: '))).toHaveLength(2)
    expect(errors.filter((error) => !error.includes(ON_PURPOSE))).toEqual([])
  })
}

test("a new runtime starts the app's source and upload again, and takes no answer that was for the old one", async ({
  table,
  visit,
}) => {
  await table.create([])
  const tab = await visit()
  const beat = await takeIntervals(tab)
  await tab.open({ source: 'manual', upload: 'manual' })
  await tab.started()
  const first = await workerOf(tab, 'runtime')
  for (let i = 0; i < 8; i++) await beat().then(() => tab.writes())
  expect(await workerOf(tab, 'runtime'), 'a runtime that answers is kept').toBe(first)
  const write = await insert(tab, 'items', 1)
  await tab.uploaded(1)
  const open = await tab.page.evaluateHandle(() => latest().begin())

  await first.evaluate(() => void setTimeout(close))
  await new Promise((resolve) => first.once('close', resolve))
  for (let i = 0; i < 7; i++) await beat()
  await Promise.all([tab.uploaded(2), tab.started(2)])
  expect(await open.evaluate((tx) => failure(() => tx.commit()))).toMatch(/^aborted: .*crashed/)
  expect(await tab.run(() => uploads.map(({ body, signal }) => [body.id, signal.aborted]))).toEqual([
    [write.id, true],
    [write.id, false],
  ])
  await tab.run(() => uploads[0]?.reject(new tabstep.WriteRejected('too late')))
  await tab.run(() => uploads[1]?.resolve())
  expect(await write.accepted()).toBe('resolved')
  await awaitWriteStates(tab, 'accepted')
})

test("writes that are in flight when their leader's tab closes take effect once", async ({
  server,
  table,
  open,
}) => {
  await table.create([])
  const [leader, writer] = [await open(SETUP), await open(SETUP)]
  await writer.once()
  const store = await endAfterWrite(leader, 'store', 'mute')
  // The first two reach the store, and the last waits its turn.
  const writing = [insert(writer, 'items', 1), insert(writer, 'drafts', 1), insert(writer, 'items', 2)]
  await eventually(() => store.evaluate('tabstepWorker.post.name')).toBe('muted')
  await leader.close()
  for (const write of await Promise.all(writing)) expect(await write.confirmed()).toBe('resolved')
  expect(await writer.once()).toEqual(many(2))
  expect(await writer.run(() => db.collections.drafts.query().once())).toEqual(many(1))
  expect(await server.uploads()).toMatchObject([{ outcome: 'applied' }, { outcome: 'applied' }])
})
