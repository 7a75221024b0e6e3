// Two releases of tabstep on one site.

import { eventually, expect, item, many, test, top } from './fixture/index.js'
import { buildEarlierRelease, buildNextRelease } from './fixture/release.js'
import { cacheRecords, provisionalRows, untilSaved } from './fixture/remembered.js'
import { allLetGo, storedFiles } from './fixture/stored.js'
import type { Setup } from './fixture/tab.js'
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
  // A file takes the latest format only once it needs that, as it does for a key that the server sets.
  const others: Setup['others'] = { tasks: { source: 'manual', serverSet: ['id'] } }
  const setup = { source: 'local', fallback: 'memory', others } as const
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

  test('the unsent writes of a file of format 1 are uploaded unchanged, and joined by no later one', async ({
    server,
    table,
    visit,
    open,
  }) => {
    await table.create(many(2))
    const old = await (await visit(EARLIER)).open(SETUP)
    await old.once()
    await server.faultUploads('drop', { times: 0 })
    await old.run(async (row) => {
      await items.insert(row, { meta: { by: 'Ann' } })
      await items.delete(2)
      await items.update(1, { title: 'old' })
    }, item(3))
    const bodies = (await old.writes()).map(({ id, meta, ops }) => JSON.stringify({ v: 1, id, meta, ops }))
    await old.close()

    const present = await open({ upload: 'manual' })
    await makeWrite(present, () => items.update(1, { title: 'new' }, { coalesce: true }))
    for (const [i, body] of bodies.entries()) {
      await present.uploaded(i + 1)
      expect(await present.run((i) => JSON.stringify(uploads[i]?.body), i)).toBe(body)
      await present.run((i) => uploads[i]?.resolve(), i)
    }
    await present.uploaded(4)
    expect(await present.run(() => uploads[3]?.body)).toMatchObject({
      v: 1,
      ops: [{ values: { title: 'new' } }],
    })
  })

  for (const [need, more] of Object.entries({
    'a relative change': {},
    'a key that the server sets': { serverSet: ['id'] },
  })) {
    test(`it is outdated by a file that has ${need}`, async ({ table, visit, open }) => {
      await table.create(many(1))
      const present = await open({ upload: 'manual', ...more })
      await present.once()
      if ('serverSet' in more) await makeWrite(present, (row) => items.insert(row), item(-1))
      else await makeWrite(present, () => items.update(1, { rank: tabstep.increment(1) }))
      const writes = await present.writes()
      await present.run(() => db.close())

      const old = await visit(EARLIER)
      await expect(old.open(SETUP)).rejects.toThrow(/outdated: .*\(format 2; this one reads 1\)/)
      await allLetGo(old)
      await present.open({ upload: 'manual', ...more })
      expect(await present.writes()).toEqual(writes)
    })
  }
})
