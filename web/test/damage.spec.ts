// Files that are left half written, damaged or cut short. The oracle and internal/store try every place.

import { damage, presentFile, sizes } from './fixture/files.js'
import { eventually, expect, item, many, test } from './fixture/index.js'
import type { Setup, Tab } from './fixture/tab.js'
import { workerOf } from './fixture/workers.js'
import { makeWrite } from './fixture/writes.js'

const MIB = 1 << 20

/** Inserts 100 rows in one commit, which is large enough to be copied from the WAL to the database. */
function insertLarge(tab: Tab, round: number): Promise<void> {
  return tab.run(async (round) => {
    const note = 'x'.repeat(45_000)
    await db.write((tx) => {
      for (let rank = 0; rank < 100; rank++) {
        tx.items.insert({ id: 100 * round + rank, rank, status: 'open', title: '', note })
      }
    })
  }, round)
}

test('a store that ends within a large commit opens before or after it, and the WAL stays bounded', async ({
  open,
}) => {
  const tab = await open({ source: 'local' })
  const counts = await tab.page.evaluateHandle(() => {
    const counts: unknown[] = []
    items.count().subscribe(({ count, error }) => counts.push(error?.code ?? count))
    return counts
  })
  // A commit writes some 300 pages to the WAL, each after a header, flushes, and then copies them.
  const stops = [
    { method: 'write', after: 200 },
    { method: 'flush', after: 200 },
    { method: 'write', after: 700 },
  ]
  for (const [round, stop] of stops.entries()) {
    const store = await workerOf(tab, 'store')
    await store.evaluate(({ method, after }) => {
      const files = Reflect.get(self, 'FileSystemSyncAccessHandle').prototype
      let [writes, ended] = [0, false]
      for (const name of ['write', 'flush', 'truncate']) {
        const real = files[name]
        files[name] = function (...args: unknown[]) {
          if (name === 'write') writes++
          ended ||= name === method && writes > after
          if (!ended) return real.apply(this, args)
          // A worker runs to the end of its task, but from here on nothing that it does has effect.
          Object.assign(Reflect.get(self, 'tabstepWorker'), { post() {}, fail() {} })
          close()
          throw new Error('ended')
        }
      }
    }, stop)
    await insertLarge(tab, round)
    await workerOf(tab, 'store', store)
  }
  await eventually(() => counts.evaluate((counts) => [...new Set(counts)])).toEqual([0, 100, 200, 300])
  expect(await tab.database()).toMatchObject({ state: 'open', error: undefined })
  // The last copying was cut short. The next commit does it again, and the one after begins the WAL anew.
  for (const rank of [1, 2]) await makeWrite(tab, (rank) => items.update(0, { rank }), rank)
  const files = await sizes(tab)
  expect(files[await presentFile(tab)]).toBeGreaterThan(12 * MIB)
  expect(files[`${await presentFile(tab)}-wal`]).toBeLessThanOrEqual(8 * MIB)
})

test('a damaged file is replaced, what exists only there is saved, and any loss is named', {
  tag: '@long',
}, async ({ server, table, open }) => {
  const setup: Setup = { others: { drafts: { source: 'local' } }, upload: 'server' }
  // So much does not stay in the WAL.
  await table.create(many(100).map((row) => ({ ...row, note: `note ${row.id} ${'x'.repeat(45_000)}` })))
  const tab = await open(setup)
  await server.faultUploads('drop', { times: 0 })
  const settle = () => eventually(() => tab.run(() => items.count().once())).toBe(101)
  await tab.reaches({ state: 'ready' })
  const unsent = [
    await makeWrite(tab, (row) => items.insert(row), item(101)),
    await makeWrite(tab, () => items.update(101, { title: 'edited' })),
  ]
  await makeWrite(tab, (row) => db.collections.drafts.insert(row), item(1))
  const reopen = async (harm: (name: string) => Promise<void>) => {
    await settle()
    await tab.run(() => db.close())
    const name = await presentFile(tab)
    await harm(name)
    await tab.open(setup)
    return name
  }
  const recovers = async (damaged: string, account: RegExp) => {
    const notes = await tab.once({ where: { id: { in: [7, 90] } } })
    expect(notes).toEqual([table.all()[6], table.all()[89]])
    expect(await tab.database()).toMatchObject({ state: 'open', error: expect.stringMatching(account) })
    const kept = Object.keys(await sizes(tab)).filter((name) => name.endsWith('.sqlite'))
    expect(kept).toEqual([damaged, expect.any(String)])
    await tab.run(() => db.retry())
    await eventually(() => tab.database()).toMatchObject({ error: undefined })
  }
  const whole = /^storage-damaged: .*Saved: 2 unsent writes and 1 local rows?\. Nothing was lost/

  await test.step('a changed row is met by a query', async () => {
    const name = await reopen((name) => damage(tab, name, { text: 'note 7 ' }))
    expect(await tab.database()).toMatchObject({ error: undefined })
    await recovers(name, whole)
  })
  await test.step('a changed header is met at open', async () => {
    await recovers(await reopen((name) => damage(tab, name, { text: 'SQLite format 3' })), whole)
  })
  await test.step('a file that was cut short is met at open', async () => {
    await recovers(await reopen((name) => damage(tab, name, { size: MIB })), whole)
  })
  await test.step('a file is cut short while it is open', async () => {
    const name = await reopen(async () => {})
    await (await workerOf(tab, 'store')).evaluate((size) => {
      const files = Reflect.get(self, 'FileSystemSyncAccessHandle').prototype
      const { read } = files
      files.read = function (buffer: Uint8Array, options: { at: number }) {
        // Only the database is read in whole pages, and the WAL's have headers between them.
        if (options.at % buffer.length === 0 && this.getSize() > size) this.truncate(size)
        return read.call(this, buffer, options)
      }
    }, MIB)
    await recovers(name, whole)
  })
  expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([item(1)])
  expect(await tab.once({ where: { id: 101 } })).toEqual([item(101, { title: 'edited' })])
  await server.releaseUploads()
  await tab.run(() => db.retry())
  await eventually(async () => (await server.uploads()).filter(({ outcome }) => outcome)).toMatchObject(
    unsent.map(({ id }) => ({ id, outcome: 'applied' })),
  )

  await test.step('nothing can be read', async () => {
    const empty = async (name: string) => {
      for (const file of [name, `${name}-wal`]) await damage(tab, file, { size: 0 })
    }
    await recovers(await reopen(empty), /^storage-damaged: .*Lost: .*local collections.*unsent writes/)
  })
})
