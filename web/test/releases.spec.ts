// Two releases of tabstep on one site.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import { buildEarlierRelease, buildNextRelease } from './fixture/release.js'
import { cacheRecords, provisionalRows, untilSaved } from './fixture/remembered.js'
import { allLetGo, storedFiles } from './fixture/stored.js'
import { makeWrite } from './fixture/writes.js'

const NEXT = '/apps/next/'
const SETUP = { upload: 'server' } as const
const NEWER_TAB = /outdated: another tab runs a newer release/

test.beforeAll(({ project }) => buildNextRelease(project.site, NEXT))

test('the older release is outdated, whichever opens first', { tag: '@long' }, async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(3))
  const [old, follower] = [await open(SETUP), await open(SETUP)]
  await old.once()
  await server.faultUploads('drop', { times: 0 })
  const write = await makeWrite(old, (row) => items.insert(row), item(0, { status: 'closed' }))

  const next = await (await visit(NEXT)).open(SETUP)
  const outdated = { state: 'outdated', leader: false, error: expect.stringMatching(NEWER_TAB) }
  for (const tab of [old, follower]) await eventually(() => tab.database()).toMatchObject(outdated)
  const list = await next.watch(top(5))

  await expect(old.open(SETUP)).rejects.toThrow(NEWER_TAB)
  await table.write(item(4))
  await list.shows(table.top(5))
  await eventually(() => next.database()).toEqual({
    state: 'open',
    storage: 'opfs',
    leader: true,
    pendingWrites: 1,
    failingWrite: expect.objectContaining({ id: write.id }),
  })
  expect(await server.snapshots()).toBe(1)

  await server.release()
  await next.run(() => db.retry())
  await eventually(() => next.writes()).toEqual([])
  expect((await server.uploads()).filter(({ outcome }) => outcome)).toMatchObject([{ id: write.id }])
})

test('a file of a newer format is refused by name, and left byte for byte', { tag: '@long' }, async ({
  visit,
}) => {
  const setup = { source: 'local', fallback: 'memory' } as const
  const next = await (await visit(NEXT)).open(setup)
  await makeWrite(next, (row) => items.insert(row), item(1))
  await next.run(() => db.close())
  const before = await storedFiles(next)

  const old = await visit()
  const refusal = /outdated: .*newer release of tabstep \(format \d+; this one reads \d+\)/
  await expect(old.open(setup)).rejects.toThrow(refusal)
  expect(await old.run(() => failure(() => tabstep.wipe({ name: 'test' })))).toMatch(refusal)
  await allLetGo(old)
  const after = await storedFiles(old)
  expect(Object.keys(after).sort()).toEqual(Object.keys(before).sort())
  expect(Object.keys(before).filter((path) => before[path] !== after[path])).toEqual([])
  expect(await (await next.open(setup)).once()).toEqual([item(1)])
})

test.describe('beside a tab whose messages are of version 1', { tag: '@long' }, () => {
  const EARLIER = '/apps/first/'
  test.beforeAll(({ project }) => buildEarlierRelease(project.site, EARLIER))

  test('its wipe, which knows of no cache, makes remembered results void', async ({ open, table, visit }) => {
    await table.create(many(1))
    const tab = await open({ created: true })
    await tab.watch()
    await untilSaved(tab, 'item 1')
    await tab.close()
    const old = await visit(EARLIER)
    await old.run(() => tabstep.wipe({ name: 'test' }))
    expect(await cacheRecords(old)).toHaveLength(1)
    expect(await provisionalRows(await visit(), {})).toEqual([])
  })

  test('the unsent writes of both reach the server, once each and in order', async ({
    server,
    table,
    visit,
    open,
  }) => {
    await table.create(many(1))
    const setup = { ...SETUP, others: { drafts: { source: 'local' } } } as const
    const old = await (await visit(EARLIER)).open(setup)
    await old.once()
    await server.faultUploads('drop', { times: 0 })
    const first = await makeWrite(old, (row) => items.insert(row), item(2))
    // In that release, this took three seqs.
    const writeBoth = (row: ReturnType<typeof item>) =>
      db.write((tx) => {
        tx.items.insert(row)
        tx.drafts.insert(row)
      })
    const second = await makeWrite(old, writeBoth, item(3))

    const present = await open(setup)
    const third = await makeWrite(present, writeBoth, item(4))
    const outdated = { state: 'outdated', leader: false, error: expect.stringMatching(NEWER_TAB) }
    await eventually(() => old.database()).toMatchObject(outdated)
    expect(await old.run((row) => failure(() => items.insert(row)), item(5))).toMatch(NEWER_TAB)
    await expect(old.open(setup)).rejects.toThrow(NEWER_TAB)
    expect(await present.once()).toEqual(many(4))
    expect(await present.run(() => db.collections.drafts.query().once())).toEqual([item(3), item(4)])

    // The file's format is the same, so a deploy that is taken back loses nothing either.
    await present.run(() => db.close())
    await old.open(setup)
    const fourth = await makeWrite(old, (row) => items.insert(row), item(5))
    await present.open(setup)
    await server.release()
    await present.run(() => db.retry())
    await eventually(() => present.writes()).toEqual([])
    const applied = (await server.uploads()).filter(({ outcome }) => outcome)
    expect(applied.map(({ id }) => id)).toEqual([first.id, second.id, third.id, fourth.id])
    expect(await present.once()).toEqual(many(5))
  })
})
