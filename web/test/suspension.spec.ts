// Tabs that are suspended without warning, as Safari does it. fixture/safari.ts is the model.

import { eventually, expect, item, many } from './fixture/index.js'
import { buildEarlierRelease } from './fixture/release.js'
import { locks, neverHidden, show, test } from './fixture/safari.js'
import { allLetGo, mentions } from './fixture/stored.js'
import type { Tab } from './fixture/tab.js'
import { startStoresWith } from './fixture/workers.js'
import { makeWrite } from './fixture/writes.js'

const SERVER = { upload: 'server', others: { drafts: { source: 'local' } } } as const
const LOCAL = { source: 'local' } as const
const LONG = { tag: '@long' }

type Two = [Tab, Tab]
type Three = [Tab, Tab, Tab]

const insert = (tab: Tab, id: number) => makeWrite(tab, (row) => items.insert(row), item(id))

const leads = (tab: Tab, leader = true) => eventually(() => tab.database()).toMatchObject({ leader })

function warningsOf({ page }: Tab): string[] {
  const warnings: string[] = []
  page.on('console', (message) => {
    if (message.type() === 'warning') warnings.push(message.text())
  })
  return warnings
}

test('a leader that was hidden before it was suspended keeps no tab waiting, and catches up', async ({
  table,
  safariTabs,
  suspender,
}) => {
  await table.create(many(2))
  const [first, second] = (await safariTabs(2)) as Two
  const behind = await (await (await show(first)).open(SERVER)).watch()
  await behind.shows(many(2))
  await show(second)
  await allLetGo(second)
  suspender.suspend(first)

  const ahead = await (await second.open(SERVER)).watch()
  expect(await (await insert(second, 3)).confirmed()).toBe('resolved')
  await table.write(item(4))
  await ahead.shows(many(4))

  suspender.resume(first)
  await show(first)
  await behind.shows(many(4))
  expect(await (await insert(first, 5)).confirmed()).toBe('resolved')
  await leads(first)
  expect([...behind.seen, ...ahead.seen].filter(({ error }) => error)).toEqual([])
})

test('a hidden tab saves and uploads what it writes on hiding and later, and lets go each time', async ({
  server,
  table,
  safariTabs,
}) => {
  await table.create(many(1))
  const [tab, elsewhere] = (await safariTabs(2)) as Two
  await (await (await show(tab)).open(SERVER)).once()
  const saved = await tab.page.evaluateHandle((row) => {
    const hidden = new Promise((resolve) => document.addEventListener('visibilitychange', resolve))
    return { draft: hidden.then(() => db.collections.drafts.insert(row)) }
  }, item(7))
  await show(elsewhere)
  await saved.evaluate(async ({ draft }) => void (await draft))
  await allLetGo(elsewhere)

  // While the server has the upload, the tab has no file.
  await server.faultUploads('hold')
  const write = await insert(tab, 2)
  await eventually(() => server.uploads()).toMatchObject([{ held: true }])
  await eventually(() => locks(elsewhere)).toEqual({ held: ['uploader'], pending: [] })
  await server.release()
  expect(await write.accepted()).toBe('resolved')
  await allLetGo(elsewhere)

  expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([item(7)])
  await allLetGo(elsewhere)
  await show(tab)
  expect(await write.confirmed()).toBe('resolved')
})

test(
  'a hidden tab stops uploading at a failure, or after a few writes of a backlog',
  LONG,
  async ({ server, table, safariTabs }) => {
    await table.create([])
    const [tab, elsewhere] = (await safariTabs(2)) as Two
    await (await show(tab)).open({ upload: 'manual' })
    for (const { id } of many(8)) await insert(tab, id)
    await tab.uploaded(1)
    await show(elsewhere)
    await eventually(() => locks(elsewhere)).toEqual({ held: ['uploader'], pending: [] })
    for (let count = 1; count <= 5; count++) {
      await tab.uploaded(count)
      await tab.run(() => uploads.at(-1)?.resolve())
    }
    await eventually(() => tab.database()).toMatchObject({ pendingWrites: 3 })
    await allLetGo(elsewhere)
    await tab.uploaded(5)

    await show(tab)
    await tab.uploaded(6)
    await show(elsewhere)
    await eventually(() => locks(elsewhere)).toEqual({ held: ['uploader'], pending: [] })
    await tab.run(() => uploads.at(-1)?.reject(new Error('offline')))
    await allLetGo(elsewhere)

    await elsewhere.open(SERVER)
    await eventually(() => server.uploads()).toMatchObject(Array(3).fill({ outcome: 'applied' }))
  },
)

test('a tab that is opened hidden reads stored rows, and syncs once it is shown', async ({
  server,
  table,
  safariTabs,
}) => {
  await table.create(many(2))
  const [tab, elsewhere] = (await safariTabs(2)) as Two
  await tab.open(SERVER)
  await makeWrite(tab, (row) => db.collections.drafts.insert(row), item(7))
  const list = await tab.watch()
  await list.answered()
  await allLetGo(elsewhere)
  expect(await server.requests()).toEqual([])
  await show(tab)
  await list.shows(many(2))
})

test('a tab that comes back offline opens its store without the network', async ({ safariTabs }) => {
  const [tab, elsewhere] = (await safariTabs(2)) as Two
  await insert(await (await show(tab)).open(LOCAL), 1)
  await tab.page.context().route('**/*', (route) => route.abort())
  for (const id of [2, 3]) {
    await show(elsewhere)
    await allLetGo(elsewhere)
    await insert(await show(tab), id)
  }
  expect(await tab.once()).toEqual(many(3))
  await tab.run(() => db.close())
  await eventually(() => tab.page.workers()).toEqual([])
})

test('a hidden tab that never stops writing makes way for the visible one', LONG, async ({ safariTabs }) => {
  const [busy, visible] = (await safariTabs(2)) as Two
  await (await show(busy)).open(LOCAL)
  const writer = await busy.page.evaluateHandle((row) => {
    const state = { written: 0, stopped: false }
    const loop = async () => {
      for (; !state.stopped; state.written++) await items.insert({ ...row, id: state.written })
    }
    return { state, done: loop() }
  }, item(0))
  await (await show(visible)).open(LOCAL)
  await leads(visible)
  const written = await writer.evaluate(async ({ state, done }) => {
    state.stopped = true
    await done
    return state.written
  })
  expect(await visible.once()).toHaveLength(written)
})

test('in memory a hidden leader stays, and no second store opens beside it', LONG, async ({ safariTabs }) => {
  const setup = { ...LOCAL, fallback: 'memory' } as const
  const [leader, other] = (await safariTabs(2)) as Two
  for (const tab of [leader, other]) {
    await startStoresWith(tab, 'navigator.storage.getDirectory = () => Promise.reject(new Error("denied"))')
  }
  await insert(await leader.open(setup), 1)
  await (await show(other)).open(setup)
  await insert(other, 2)
  expect(await leader.database()).toMatchObject({ leader: true, storage: 'memory' })

  // The leader's lock is stolen, and its store does not hear of that.
  await leader.run(() => Object.assign(Worker.prototype, { postMessage() {}, terminate() {} }))
  await other.run(() => navigator.locks.request('tabstep-test/leader', { steal: true }, () => {}))
  await leads(other)
  await eventually(async () => (await locks(other)).pending).toContain('memory')
  await insert(other, 3)
  expect(await other.once()).toEqual(many(3))
  expect(await other.database()).toMatchObject({ error: undefined })
})

test('the lock is taken from a tab that won it in its sleep, and so are its other roles', async ({
  server,
  table,
  safariTabs,
  suspender,
}) => {
  await table.create(many(2))
  const [leader, sleeper, third] = (await safariTabs(3)) as Three
  await (await (await neverHidden(leader)).open(SERVER)).once()
  const behind = await (await (await neverHidden(sleeper)).open(SERVER)).watch()
  await third.open(SERVER)
  await behind.shows(many(2))
  suspender.suspend(sleeper)
  await suspender.close(leader)

  await leads(third)
  expect(await (await insert(third, 3)).confirmed()).toBe('resolved')

  // It wakes to a grant and a theft of each lock.
  suspender.resume(sleeper)
  await behind.shows(many(3))
  expect(await (await insert(sleeper, 4)).confirmed()).toBe('resolved')
  await leads(sleeper, false)
  await suspender.close(third)
  expect(await (await insert(sleeper, 5)).confirmed()).toBe('resolved')
  await behind.shows(many(5))
  expect((await server.uploads()).filter(({ outcome }) => outcome === 'applied')).toHaveLength(3)
})

test(
  'a hidden tab with a call takes the lock from a sleeper too, in any browser',
  LONG,
  async ({ visit, suspender }) => {
    const [leader, sleeper, third] = [await visit(), await suspender.adopt(await visit()), await visit()]
    for (const tab of [leader, sleeper, third]) await tab.open(LOCAL)
    await visit()
    suspender.suspend(sleeper)
    await leader.close()
    await leads(third, false)
    const writing = insert(third, 1)
    await leads(third)
    await writing
  },
)

test('open warns of a leader that was suspended with the file, waits for it, and takes a signal', async ({
  safariTabs,
  suspender,
}) => {
  const [leader, other] = (await safariTabs(2)) as Two
  await insert(await (await neverHidden(leader)).open(LOCAL), 1)
  suspender.suspend(leader)
  const warnings = warningsOf(other)
  const attempt = await other.page.evaluateHandle(() => {
    const controller = new AbortController()
    const opening = tabstep.open({ name: 'test', collections: {}, signal: controller.signal })
    return { controller, outcome: opening.then(() => 'opened', String) }
  })
  await eventually(() => warnings.join()).toMatch(/leader-stalled: /)
  const outcome = await attempt.evaluate(({ controller, outcome }) => {
    controller.abort('gave up')
    return outcome
  })
  expect(outcome).toBe('gave up')
  await eventually(() => other.page.workers()).toEqual([])

  const opening = other.open(LOCAL)
  await eventually(async () => (await locks(other)).pending).toContain('leader')
  suspender.resume(leader)
  expect(await (await opening).once()).toEqual(many(1))
  // Its lock would not have freed the file, so that was left alone.
  expect(await leader.database()).toMatchObject({ leader: true })
})

test(
  'a wipe gets past sleepers that hold its locks, and they make no new file',
  LONG,
  async ({ safariTabs, suspender }) => {
    const setup = { ...LOCAL, user: 'alice' }
    const [rested, inLine, sharer, tab] = (await safariTabs(4)) as [...Three, Tab]
    // No browser has to keep messages for a page that is not running.
    await rested.run(() => Object.defineProperty(BroadcastChannel.prototype, 'onmessage', { set() {} }))
    await insert(await tab.open(setup), 1)
    await rested.open(setup)
    await (await neverHidden(inLine)).open(setup)
    // A page shares this lock for a moment as it opens or wakes.
    await sharer.run(() => {
      navigator.locks
        .request('tabstep-test@alice/wipe', { mode: 'shared' }, () => new Promise(() => {}))
        .catch(String)
    })
    await eventually(async () => (await locks(tab)).held).toContain('wipe')
    for (const sleeper of [rested, inLine, sharer]) suspender.suspend(sleeper)

    const wiping = tab.run(() => failure(() => tabstep.wipe({ name: 'test', user: 'alice' })))
    await eventually(() => mentions(tab, 'alice').catch(String)).toEqual([])
    expect(await wiping).toBe('no failure')
    suspender.resumeAll()
    await show(rested)
    for (const sleeper of [rested, inLine]) {
      await eventually(() => sleeper.database()).toMatchObject({ error: expect.stringMatching(/^wiped: /) })
    }
    await allLetGo(tab)
    expect(await mentions(tab, 'alice')).toEqual([])
  },
)

test('open says that it waits for a wipe that does not end, and can be aborted', LONG, async ({ visit }) => {
  const [wiper, tab] = [await visit(), await visit()]
  await wiper.run(() => void navigator.locks.request('tabstep-test/wipe', () => new Promise(() => {})))
  await eventually(() => locks(tab)).toMatchObject({ held: ['wipe'] })
  const warnings = warningsOf(tab)
  const attempt = await tab.page.evaluateHandle(() => {
    const controller = new AbortController()
    const opening = tabstep.open({ name: 'test', collections: {}, signal: controller.signal })
    return { controller, outcome: opening.then(() => 'opened', String) }
  })
  await eventually(() => warnings.join()).toMatch(/leader-stalled: wipe\(\)/)
  await attempt.evaluate(({ controller }) => controller.abort('gave up'))
  expect(await attempt.evaluate(({ outcome }) => outcome)).toBe('gave up')
  expect(await locks(tab)).toEqual({ held: ['wipe'], pending: [] })
})

test(
  'a tab syncs although a sleeper holds every connection slot',
  LONG,
  async ({ server, table, safariTabs, suspender }) => {
    await table.create(many(1))
    const [sleeper, tab] = (await safariTabs(2)) as Two
    await sleeper.run(async (origin) => {
      for (const slot of ['live 0', 'live 1', 'live 2', 'brief 0', 'brief 1']) {
        await new Promise((held) =>
          navigator.locks.request(`tabstep ${origin} ${slot}`, () => new Promise(held)),
        )
      }
    }, new URL(server.url).origin)
    suspender.suspend(sleeper)
    const list = await (await tab.open(SERVER)).watch()
    await list.shows(many(1))
    await table.write(item(2))
    await list.shows(many(2))
  },
)

test(
  'a tab of an earlier release that sleeps in line is got past',
  LONG,
  async ({ project, table, safariTabs, suspender }) => {
    test.slow()
    await buildEarlierRelease(project.site, '/apps/earlier/')
    await table.create(many(1))
    // That release would not find a directory under any other name.
    const setup = { ...SERVER, user: '漢'.repeat(30) }
    const [first, sleeper] = (await safariTabs(2, '/apps/earlier/')) as Two
    const [present] = (await safariTabs(1)) as [Tab]
    await (await (await show(first)).open(setup)).once()
    await (await (await show(sleeper)).open(setup)).once()
    suspender.suspend(sleeper)
    await first.run(() => db.close())

    await (await show(present)).open(setup)
    expect(await (await insert(present, 2)).confirmed()).toBe('resolved')
    suspender.resume(sleeper)
    await eventually(() => sleeper.database()).toMatchObject({ state: 'outdated', leader: false })
    expect(await present.once()).toEqual(many(2))
  },
)
