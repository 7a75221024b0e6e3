// What wipe() refuses, and what it meets on its way. users.spec.ts has a whole logout.

import { eventually, expect, item, many, test } from './fixture/index.js'
import { freeze, test as natural } from './fixture/natural.js'
import { allLetGo, mentions } from './fixture/stored.js'
import type { Tab } from './fixture/tab.js'
import { startStoresWith } from './fixture/workers.js'
import { awaitWriteStates, makeWrite } from './fixture/writes.js'

const ALICE = { user: 'alice', upload: 'server' } as const
const LOCAL = { user: 'alice', source: 'local' } as const
const DONE = 'no failure'
const WIPED = { state: 'closed', leader: false, error: expect.stringMatching(/^wiped: /) }

function wipe(tab: Tab, discardWrites = false): Promise<string> {
  const settings = { name: 'test', user: 'alice', discardWrites }
  return tab.run((settings) => failure(() => tabstep.wipe(settings)), settings)
}

// A file that was cleared after an earlier test could keep its directory from being removed.
test.beforeEach(({ profile }) => profile.quit())

test('wipe refuses while a write is unsent, with a tab open or none', async ({ server, table, open }) => {
  await table.create(many(1))
  await server.faultUploads('drop', { times: 0 })
  const tab = await open({ ...ALICE, version: 4 })
  await makeWrite(tab, (row) => items.insert(row), item(2))
  expect(await wipe(tab)).toMatch(/^unsent-writes: .* 1 /)
  await makeWrite(tab, (row) => items.insert(row), item(3))
  await tab.run(() => db.close())
  expect(await wipe(tab)).toMatch(/^unsent-writes: .* 2 /)
  await allLetGo(tab)

  await server.release()
  await awaitWriteStates(await tab.open({ ...ALICE, version: 4 }))
  expect(await tab.once()).toEqual(many(3))
  await tab.run(() => db.close())
  expect(await wipe(tab)).toBe(DONE)
  expect(await mentions(tab, 'alice')).toEqual([])
  expect(await wipe(tab), 'with nothing to wipe').toBe(DONE)
  await allLetGo(tab)
})

test('open during a wipe or straight after it, and after two at once, gives an empty database', {
  tag: '@long',
}, async ({ visit, open }) => {
  const [leader, tab] = [await open(LOCAL), await visit()]
  const outcomes = await tab.run(async () => {
    const name = { name: 'test', user: 'alice' }
    const collections = { notes: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
    const outcomes = []
    let last = await tabstep.open({ ...name, collections })
    for (const [id, discardWrites] of [false, true, false].entries()) {
      await last.collections.notes.insert({ id })
      const wiping = tabstep.wipe({ ...name, discardWrites })
      if (id === 2) await wiping
      const next = await tabstep.open({ ...name, collections })
      await wiping
      outcomes.push([last.status.error?.code, await next.collections.notes.query().once(), next.status.error])
      last = next
    }
    return outcomes
  })
  expect(outcomes).toEqual(Array(3).fill(['wiped', [], undefined]))
  expect(await leader.database()).toMatchObject(WIPED)

  await makeWrite(await leader.open(LOCAL), (row) => items.insert(row), item(1))
  expect(await Promise.all([wipe(leader), wipe(tab)])).toEqual([DONE, DONE])
  expect(await mentions(tab, 'alice')).toEqual([])
  await allLetGo(tab)
})

test('a database whose file was once cleared under its leader can be wiped', { tag: '@long' }, async ({
  profile,
  open,
}) => {
  const tab = await open(LOCAL)
  await makeWrite(tab, (row) => items.insert(row), item(1))
  await profile.clearFiles(tab.origin)
  await eventually(() => tab.database()).toMatchObject({ error: expect.stringMatching(/^store-lost: /) })
  await makeWrite(tab, (row) => items.insert(row), item(2))

  expect(await wipe(tab)).toBe(DONE)
  expect((await mentions(tab, 'alice')).filter((path) => !path.endsWith('/'))).toEqual([])
  expect(await (await tab.open(LOCAL)).once()).toEqual([])
})

natural('a frozen tab that missed the announcement makes no new file', async ({ table, visit }) => {
  await table.create(many(2))
  const [sleeper, other] = [await visit(), await visit()]
  // Chromium keeps a frozen page's messages for it, but no browser has to.
  await sleeper.run(() => Object.defineProperty(BroadcastChannel.prototype, 'onmessage', { set() {} }))
  expect(await wipe(other), 'a wipe from before it opened is none of its business').toBe(DONE)
  const list = await (await sleeper.open(ALICE)).watch()
  await (await freeze(sleeper))()
  await table.write(item(3))
  await list.shows(many(3))

  const wake = await freeze(sleeper)
  expect(await wipe(other)).toBe(DONE)
  await wake()
  await eventually(() => sleeper.database()).toMatchObject(WIPED)
  await eventually(() => list.last?.rows).toEqual([])
  await allLetGo(other)
  expect(await mentions(other, 'alice')).toEqual([])
})

test('a database in memory is wiped alike', async ({ visit }) => {
  const setup = { user: 'alice', source: 'manual', upload: 'manual', fallback: 'memory' } as const
  const deny = () => {
    navigator.storage.getDirectory = () => Promise.reject(new DOMException('denied', 'SecurityError'))
  }
  const [leader, follower] = [await visit(), await visit()]
  for (const tab of [leader, follower]) {
    await startStoresWith(tab, `(${deny})()`)
    await tab.run(deny)
    await tab.open(setup)
  }
  await makeWrite(follower, (row) => items.insert(row), item(1))
  expect(await follower.database()).toMatchObject({ storage: 'memory' })
  expect(await wipe(follower)).toMatch(/^unsent-writes: /)
  expect(await wipe(follower, true)).toBe(DONE)
  for (const tab of [follower, leader]) expect(await tab.database()).toMatchObject(WIPED)
  expect(await leader.run(() => uploads.map(({ signal }) => signal.aborted))).toEqual([true])

  const list = await (await follower.open(setup)).watch()
  expect((await list.answered()).rows).toEqual([])
  expect(await follower.database()).toEqual({
    state: 'open',
    storage: 'memory',
    leader: true,
    pendingWrites: 0,
  })
})

test('a wipe also takes the rows off the screen of a tab that is outdated', async ({ open }) => {
  const old = await open(LOCAL)
  await makeWrite(old, (row) => items.insert(row), item(1))
  const list = await old.watch()
  await list.shows(many(1))
  const next = await open({ ...LOCAL, version: 1 })
  await eventually(() => list.last).toMatchObject({
    rows: many(1),
    error: expect.stringMatching(/^outdated: /),
  })
  expect(await wipe(next)).toBe(DONE)
  await eventually(() => list.last).toMatchObject({ rows: [], error: expect.stringMatching(/^wiped: /) })
})
