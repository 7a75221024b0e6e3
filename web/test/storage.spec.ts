// Storage that is cleared, denied or full.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import type { Setup, Tab } from './fixture/tab.js'
import { startStoresWith, workerOf } from './fixture/workers.js'
import { makeWrite, watchAll } from './fixture/writes.js'

const SETUP: Setup = { others: { drafts: { source: 'local' } }, upload: 'server' }

const reports = (tab: Tab, error: RegExp | undefined, rest: object = {}) =>
  eventually(() => tab.database()).toMatchObject({
    state: 'open',
    error: error && expect.stringMatching(error),
    ...rest,
  })

test('site data that is cleared under a leader is synced afresh, and every tab is told until retry()', async ({
  profile,
  server,
  table,
  open,
}) => {
  await table.create(many(3))
  const [leader, follower] = [await open(SETUP), await open(SETUP)]
  const [list, drafts] = [await watchAll(follower), await watchAll(follower, 'drafts')]
  await list.shows(table.all())
  await server.faultUploads('drop', { times: 0 })
  const unsent = await makeWrite(follower, (row) => items.insert(row), item(8))
  const fate = unsent.accepted()
  await makeWrite(leader, () => items.delete(1))
  await makeWrite(leader, (row) => db.collections.drafts.insert(row), item(1))
  await reports(follower, undefined, { pendingWrites: 2 })

  await profile.clearFiles(leader.origin, 'all')
  await table.write(2, item(4))
  const lost = /^store-lost: .*2 unsent writes and the rows of local collections/
  for (const tab of [leader, follower]) await reports(tab, lost, { pendingWrites: 0 })
  expect(await fate).toMatch(/^store-lost: /)
  await Promise.all([list.shows(table.all()), drafts.shows([])])
  expect(await server.snapshots()).toBe(2)

  await test.step('the report outlives a runtime', async () => {
    const runtime = await workerOf(follower, 'runtime')
    await runtime.evaluate(() => postMessage({ how: 'crashed' }))
    await workerOf(follower, 'runtime', runtime)
    await follower.once()
    await reports(follower, lost)
  })
  await server.releaseUploads()
  await leader.run(() => db.retry())
  for (const tab of [leader, follower]) await reports(tab, undefined)
  expect(await (await makeWrite(follower, (row) => items.insert(row), item(9))).confirmed()).toBe('resolved')
})

const DENY = `navigator.storage.getDirectory = async () => { throw new DOMException('denied', 'SecurityError') }`

test('without a file system open fails, or tabs share a store in memory if the app allows it', async ({
  server,
  table,
  visit,
}) => {
  await table.create(many(3))
  const [first, second] = [await visit(), await visit()]
  for (const tab of [first, second]) {
    await startStoresWith(tab, DENY)
    await tab.run(`${DENY}; 0`)
  }
  await expect(first.open(SETUP)).rejects.toThrow(/storage-unavailable: .*private window/)
  await first.open({ ...SETUP, fallback: 'memory' })
  await expect(second.open(SETUP)).rejects.toThrow(/storage-unavailable: .*fallback: 'memory'/)
  await second.open({ ...SETUP, fallback: 'memory' })
  const list = await watchAll(second)
  expect(await (await makeWrite(first, (row) => items.insert(row), item(4))).confirmed()).toBe('resolved')
  await list.shows(many(4))
  await server.faultUploads('drop', { times: 0 })
  await makeWrite(second, () => items.delete(1))
  for (const tab of [first, second]) await reports(tab, undefined, { storage: 'memory', pendingWrites: 1 })

  await first.close()
  await reports(second, /^store-lost: .*memory of a tab.*1 unsent write/, { storage: 'memory', leader: true })
  await list.shows(many(4))
})

test('at the quota, writes and sync fail as storage-full, reads work, and all resumes with room', async ({
  table,
  open,
}) => {
  await table.create(many(3))
  const [leader, tab] = [await open(SETUP), await open(SETUP)]
  const list = await tab.watch(top(2))
  await list.shows(table.top(2))
  const devtools = await tab.page.context().newCDPSession(tab.page)
  const { origin } = tab
  await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1 })

  // Chromium has lent each file some room in advance.
  const note = 'x'.repeat(3 << 20)
  const write = () => tab.run((row) => failure(() => db.collections.drafts.insert(row)), item(1, { note }))
  expect(await write()).toMatch(/^storage-full: /)
  await table.write(item(0, { note, status: 'done' }), item(4))
  await tab.reaches({ state: 'ready', error: expect.stringMatching(/^storage-full: /) })
  expect(await tab.once()).toEqual(many(3))

  await test.step('the next leader, and a new tab, open the full file', async () => {
    await leader.close()
    expect(await (await open(SETUP)).once()).toEqual(many(3))
    expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([])
  })

  await devtools.send('Storage.overrideQuotaForOrigin', { origin })
  await list.shows(table.top(2))
  await tab.reaches({ connection: 'live', error: undefined })
  expect(await write()).toBe('no failure')
  table.judge(list, 2)
})

test("usage() and persist() give the browser's word", async ({ open }) => {
  const tab = await open({ source: 'local' })
  // Left to itself, Chromium decides by how much the earlier tests have used the site.
  const devtools = await tab.page.context().newCDPSession(tab.page)
  const permit = (setting: 'granted' | 'denied') =>
    devtools.send('Browser.setPermission', {
      origin: tab.origin,
      permission: { name: 'persistent-storage' },
      setting,
    })
  await permit('denied')
  const before = await tab.run(() => db.usage())
  await tab.run((row) => items.insert(row).then(() => {}), item(1, { note: 'x'.repeat(3 << 20) }))
  const { usage = 0, quota = 0, persisted } = await tab.run(() => db.usage())
  expect(usage - (before.usage ?? Number.NaN)).toBeGreaterThan(2 << 20)
  expect(quota).toBeGreaterThan(usage)
  expect([persisted, await tab.run(() => db.persist())]).toEqual([false, false])

  await permit('granted')
  expect(await tab.run(() => db.persist())).toBe(true)
  expect(await tab.run(() => db.usage())).toMatchObject({ persisted: true })
  await devtools.send('Browser.resetPermissions')
})

test('a tab that opens after all site data was cleared works beside the older ones', async ({
  profile,
  table,
  open,
}) => {
  await table.create(many(2))
  const setup = { upload: 'server' } as const
  const older = await open(setup)
  const before = await watchAll(older)
  await before.shows(many(2))
  await profile.clearFiles(older.origin, 'all')
  await table.write(item(3))
  await reports(older, /^store-lost: /)

  // Chromium need not give it the same Web Locks as the older tab.
  const newer = await open(setup)
  const after = await watchAll(newer)
  await newer.run(async (row) => (await items.insert(row)).confirmed, item(4))
  await Promise.all([before.shows(many(4)), after.shows(many(4))])
  await older.close()
  await newer.run(async (row) => (await items.insert(row)).confirmed, item(5))
  await after.shows(many(5))
  expect(await newer.run(() => failure(() => tabstep.wipe({ name: 'test' })))).toBe('no failure')
})
