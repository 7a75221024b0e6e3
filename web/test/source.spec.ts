// The contract of a custom source. Each test plays the source's part, step by step.

import { expect, item, many, test } from './fixture/index.js'
import type { Item } from './fixture/items.js'
import type { Tab } from './fixture/tab.js'

const MANUAL = { source: 'manual' } as const

async function load(tab: Tab, rows: Item[], cursor = 'loaded'): Promise<void> {
  await tab.run(
    async ({ rows, cursor }) => {
      const tx = latest().begin()
      for (const row of rows) tx.upsert(row)
      await tx.commit(cursor)
      latest().markReady()
    },
    { rows, cursor },
  )
}

test('transactions reach every tab whole, and the next owner resumes from the last', async ({ open }) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  await owner.started()
  const list = await follower.watch()
  await list.answered()
  expect(await owner.run(() => latest().cursor)).toBeUndefined()
  await load(owner, many(3))
  await list.shows(many(3))
  await follower.reaches({ state: 'ready', connection: 'live', owner: false })

  const refusals = await owner.run(async () => {
    const dropped = latest().begin()
    dropped.delete(1)
    dropped.abandon()
    const tx = latest().begin()
    tx.update(2, { note: 'patched' })
    tx.update(9, { title: 'an update creates no row' })
    tx.delete(3)
    const refusals = [
      () => dropped.commit(),
      () => tx.upsert({ id: 4 } as never),
      () => tx.update(2, { id: 5 }),
      () => tx.commit(1n as never),
    ].map(failure)
    await tx.commit({ page: [2] })
    return Promise.all([...refusals, failure(() => tx.delete(1))])
  })
  const messages = [
    /^aborted: .*abandoned/,
    /^invalid-value: .*lacks its column "rank"/,
    /key column/,
    /cursor/,
    /committed/,
  ]
  expect(refusals).toEqual(messages.map((message) => expect.stringMatching(message)))
  const edited = [item(1), item(2, { note: 'patched' })]
  await list.shows(edited)

  expect(await follower.run(() => runs.length)).toBe(0)
  await owner.run(() => db.close())
  expect(await owner.run(() => latest().signal.reason.code)).toBe('closed')
  await follower.started()
  expect(await follower.run(() => Promise.all([latest().cursor, latest().baseline()]))).toEqual([
    { page: [2] },
    edited,
  ])
  await follower.run((row) => {
    latest().markReady()
    const tx = latest().begin()
    tx.replace()
    tx.upsert(row)
    return tx.commit()
  }, item(7))
  await list.shows([item(7)])
  const whole = list.seen.filter((result) => result.complete).map((result) => result.rows)
  expect(whole).toEqual([many(3), edited, [item(7)]])
})

for (const ending of ['commit', 'abandon'] as const) {
  test(`a reservation holds back its own tab's reads until ${ending} (T1, T5, T9)`, async ({ open }) => {
    const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
    await owner.started()
    await load(owner, many(2))
    const held = await owner.page.evaluateHandle(async () => {
      const earlier = latest().baseline()
      const tx = latest().begin()
      tx.reserve()
      tx.delete(1)
      const held = { tx, earlier, refusal: await failure(latest().baseline), answered: false }
      const rows = items.query().once()
      rows.then(() => Object.assign(held, { answered: true }))
      // The store answers in order, so a read that had started would be answered before this is.
      await latest().begin().commit('later')
      await latest().begin().commit('later still')
      return Object.assign(held, { rows })
    })
    expect(await follower.once()).toEqual(many(2))
    expect(await held.evaluate(({ refusal, answered }) => ({ refusal, answered }))).toEqual({
      refusal: expect.stringMatching(/^turn-held: /),
      answered: false,
    })

    const rows = ending === 'commit' ? [item(2)] : many(2)
    await held.evaluate(({ tx }, ending) => tx[ending](), ending)
    expect(await held.evaluate(({ rows, earlier }) => Promise.all([rows, earlier]))).toEqual([rows, rows])
  })
}

test('a throw ends the open transaction and stops the source until retry (T7)', async ({ open }) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  await owner.started()
  const tx = await owner.page.evaluateHandle(async (row) => {
    await latest().begin().commit('kept')
    const tx = latest().begin()
    tx.reserve()
    tx.upsert(row)
    runs[0]?.reject(new Error('the socket broke'))
    return tx
  }, item(9))
  const error = expect.stringMatching(/^source-failed: .*items.*the socket broke/)
  for (const tab of [owner, follower]) {
    await tab.reaches({ state: 'error', connection: 'stopped', error })
    expect(await tab.run(() => failure(() => items.get(9)))).toEqual(error)
  }
  expect(await tx.evaluate((tx) => failure(() => tx.commit('lost')))).toEqual(error)
  expect(await owner.run(() => [runs.length, latest().signal.aborted])).toEqual([1, true])

  await follower.run(() => db.retry())
  await owner.started(2)
  expect(await owner.run(() => latest().cursor)).toBe('kept')

  await test.step('returning marks the source ready, and ends it', async () => {
    await owner.run(async (row) => {
      const tx = latest().begin()
      tx.upsert(row)
      await tx.commit()
      runs[1]?.resolve()
    }, item(1))
    await follower.reaches({ state: 'ready', connection: 'stopped', error: undefined })
    expect(await follower.once()).toEqual([item(1)])
    expect(await owner.run(() => failure(() => latest().begin().commit()))).toMatch(/^aborted: .*returned/)
  })
})

test('resync aborts the open transaction, and the next run replaces the rows (T8)', async ({ open }) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  await owner.started()
  await load(owner, many(3))
  const list = await owner.watch()
  await list.shows(many(3))
  const tx = await owner.page.evaluateHandle(() => {
    const tx = latest().begin()
    tx.reserve()
    tx.delete(1)
    return tx
  })

  await follower.run(() => items.resync())
  await owner.started(2)
  expect(await tx.evaluate((tx) => failure(() => tx.commit('old')))).toMatch(/^aborted: .*reset/)
  expect(await owner.run(() => Promise.all([latest().cursor, latest().baseline()]))).toEqual([undefined, []])
  expect(await (await follower.watch()).answered()).toMatchObject({ rows: many(3), complete: false })
  await load(owner, [item(4)])
  await list.shows([item(4)])
  expect(list.seen.map((result) => result.rows)).toEqual([many(3), [item(4)]])
})

test('a transaction that is staged on disk is seen whole or not at all', async ({ open }) => {
  const [owner, follower] = [await open(MANUAL), await open(MANUAL)]
  await owner.started()
  await load(owner, many(2))
  const list = await follower.watch({ where: { id: { in: [1, 2, 3, 10_000] } } })
  await list.shows(many(2))
  const stage = (title: string, replace: boolean) =>
    owner.page.evaluateHandle(
      async ({ title, replace }) => {
        const tx = latest().begin()
        if (replace) tx.replace()
        // This is more than two slices. The read is answered after they are written.
        for (let id = 2; id <= 10_000; id++) tx.upsert({ id, rank: id, status: 'open', title })
        await items.get(1)
        return tx
      },
      { title, replace },
    )
  const staged = (title: string) => [2, 3, 10_000].map((id) => item(id, { title }))

  await (await stage('abandoned', true)).evaluate((tx) => tx.abandon())
  const adding = await stage('added', false)
  expect(await follower.once()).toEqual(many(2))
  await adding.evaluate((tx) => tx.commit())
  await list.shows([item(1), ...staged('added')])

  const replacing = await stage('replaced', true)
  expect(await follower.once({ where: { title: 'replaced' } })).toEqual([])
  await replacing.evaluate((tx) => tx.commit())
  await list.shows(staged('replaced'))
  expect(list.seen).toHaveLength(3)
  expect(await follower.run(async () => (await items.query().once()).length)).toBe(9999)
})
