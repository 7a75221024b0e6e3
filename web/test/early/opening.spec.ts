// A database from createDatabase, before it has opened and when it cannot.

import { Panel } from '../devtools/panel.js'
import { eventually, expect, item, many, test } from '../fixture/index.js'
import { allLetGo } from '../fixture/stored.js'
import type { Tab } from '../fixture/tab.js'
import { holdRequests } from '../fixture/workers.js'

const LOCAL = { source: 'local', created: true } as const

/** Takes the lock that a wipe has, which keeps a database from even starting its workers. */
async function actAsWipe(tab: Tab): Promise<() => Promise<void>> {
  const held = await tab.page.evaluateHandle(
    () =>
      new Promise<{ release(): void }>((granted) => {
        navigator.locks.request(
          'tabstep-test/wipe',
          () => new Promise<void>((release) => granted({ release })),
        )
      }),
  )
  return () => held.evaluate(({ release }) => release())
}

test('calls that are made while it opens wait, and keep their order', async ({ visit }) => {
  const tab = await visit()
  const endWipe = await actAsWipe(tab)
  const releaseModules = await holdRequests(tab.page, '**/*.wasm')
  await tab.open(LOCAL)
  const calls = await tab.page.evaluateHandle((row) => {
    const states = [db.status.state]
    db.onStatus(({ state }) => state === states.at(-1) || states.push(state))
    items.query().subscribe(() => reportError('a listener that was stopped has been called'))()
    items.awaitTxId(1, { signal: AbortSignal.abort() }).catch(() => {})
    return { states, made: [items.insert(row), items.update(1, { title: 'second', note: 'second' })] }
  }, item(1))
  const watch = await tab.watch({ limit: 0 })
  await watch.setLimit(5)
  const panel = await Panel.open(tab)

  await endWipe()
  await expect(panel.rows).toContainText('items')
  await calls.evaluate(({ made }) => void made.push(items.update(1, { title: 'third' })))
  expect(await tab.database()).toMatchObject({ state: 'opening' })
  expect(watch.seen).toEqual([])

  releaseModules()
  await tab.run(() => db.ready)
  await calls.evaluate(async ({ made }) => void (await Promise.all(made)))
  await watch.shows([item(1, { title: 'third', note: 'second' })])
  expect(await calls.evaluate(({ states }) => states)).toEqual(['opening', 'open'])
})

test('it shares the workers of an equal open(), and shows the status that they have', async ({
  open,
  table,
}) => {
  await table.create(many(2))
  const tab = await open()
  await tab.reaches({ state: 'ready', connection: 'live', owner: true })
  const first = await tab.page.evaluateHandle(() => db)
  await tab.open({ created: true })
  await tab.run(() => db.ready)
  expect(await tab.status()).toMatchObject({ state: 'ready', connection: 'live', owner: true })
  expect(await tab.database()).toMatchObject({ state: 'open', leader: true })
  expect(tab.page.workers()).toHaveLength(2)

  await first.evaluate((first) => first.close())
  expect(await tab.once()).toEqual(many(2))
  await tab.run(() => db.close())
  await allLetGo(tab)
})

for (const stage of ['a wipe', 'its modules'] as const) {
  test(`closing or aborting it while it waits for ${stage} fails every call`, async ({ visit }) => {
    const tab = await visit()
    const endWipe = stage === 'a wipe' ? await actAsWipe(tab) : undefined
    await holdRequests(tab.page, '**/*.wasm')
    const outcomes = await tab.run(async (waitsForWipe) => {
      const collections = { notes: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
      const outcomes = []
      for (const how of ['close', 'abort']) {
        const controller = new AbortController()
        const db = tabstep.createDatabase({ name: 'test', collections, signal: controller.signal })
        const { notes } = db.collections
        const calls = [db.ready, notes.insert({ id: 1 }), notes.get(1), notes.awaitTxId(1)]
        const settled = Promise.all(calls.map((call) => call.catch((error) => error.code ?? error)))
        if (!waitsForWipe) await new Promise(db.onStatus)
        if (how === 'close') await db.close()
        else controller.abort('my reason')
        outcomes.push([...(await settled), db.status.state, db.status.error])
      }
      return outcomes
    }, !!endWipe)
    expect(outcomes).toEqual([
      ['closed', 'closed', 'closed', 'closed', 'closed', undefined],
      ['my reason', 'closed', 'closed', 'closed', 'closed', undefined],
    ])
    await endWipe?.()
    await allLetGo(tab)
  })
}

test('a failure to open is in ready, the statuses and each result, and an early write is not made', async ({
  open,
  visit,
}) => {
  const newer = await open({ source: 'local', version: 2 })
  const tab = await visit()
  const releaseModules = await holdRequests(tab.page, '**/*.wasm')
  await tab.open({ ...LOCAL, version: 1 })
  const watch = await tab.watch({ initialRows: [item(7)] })
  const write = await tab.page.evaluateHandle(
    (row) => ({ outcome: failure(() => items.insert(row)) }),
    item(1),
  )
  releaseModules()

  const error = expect.stringMatching(/^outdated: /)
  // Until here nothing has looked at `ready`, and the fixture fails the test if its rejection went unhandled.
  await eventually(() => watch.last).toEqual({
    rows: [item(7)],
    complete: false,
    hasMore: false,
    provisional: true,
    error,
  })
  expect(await tab.database()).toMatchObject({ state: 'outdated', error })
  expect(await tab.status()).toMatchObject({ state: 'error', connection: 'stopped', error })
  expect(await tab.run(() => failure(() => db.ready))).toEqual(error)
  expect(await write.evaluate(({ outcome }) => outcome)).toEqual(error)
  expect(await newer.once()).toEqual([])

  const later = await tab.watch({ initialRows: [item(7)] })
  await eventually(() => later.seen).toEqual([watch.last])
  expect(await tab.run(() => failure(() => items.get(1)))).toEqual(error)
})

test('wrong options throw at the call, but a browser that lacks something fails it a moment later', async ({
  visit,
}) => {
  const tab = await visit()
  const outcomes = await tab.run(async () => {
    const collections = { notes: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
    const thrown = await failure(() => void tabstep.createDatabase({ nmae: 'test', collections } as never))
    Reflect.deleteProperty(AbortSignal, 'any')
    const db = tabstep.createDatabase({ name: 'test', collections })
    const result = await new Promise<{ error?: Error | undefined }>(db.collections.notes.query().subscribe)
    return [thrown, result.error?.message, await failure(() => db.ready)]
  })
  const lacks = expect.stringMatching(/^storage-unavailable: this browser lacks AbortSignal.any/)
  expect(outcomes).toEqual([
    'invalid-declaration: createDatabase() has no option "nmae" (did you mean "name"?)',
    lacks,
    lacks,
  ])
})

test('a leader whose store is slow to load does not report itself as stalled, though other tabs report it', async ({
  open,
  visit,
}) => {
  const leader = await visit()
  const releaseStore = await holdRequests(leader.page, '**/store*.wasm')
  await leader.open({ source: 'local', created: true })
  const errors = await leader.page.evaluateHandle(() => {
    const errors: string[] = []
    db.onStatus(({ error }) => error && errors.push(error.code))
    return errors
  })
  await eventually(() => leader.database()).toMatchObject({ leader: true })

  const follower = await open({ source: 'local', created: true })
  await eventually(() => follower.database()).toMatchObject({
    error: expect.stringMatching(/^leader-stalled: /),
  })
  releaseStore()
  await leader.run(() => db.ready)
  expect(await errors.jsonValue()).toEqual([])
})
