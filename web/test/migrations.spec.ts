// A local collection's rows exist nowhere else, so a new declaration keeps them or is refused.

import { eventually, expect, item, test } from './fixture/index.js'
import { EVERY_TYPE, rowsOf } from './fixture/samples.js'

test('added columns apply in place, and every stored value stays as it was', async ({ open }) => {
  const rows = rowsOf('page')
  const old = await open({ source: 'local', columns: EVERY_TYPE })
  await old.run((rows) => db.write((tx) => rows.map((row) => tx.items.insert(row as never))), rows)

  const columns = { added: 'text?', tag: 'uuid', ...EVERY_TYPE, votes: 'int4' }
  const tab = await open({ source: 'local', columns, defaults: { tag: 'uuid', votes: 3, text: 'unused' } })
  const found = await tab.once({ orderBy: { id: 'desc' } })
  expect(found).toEqual(rows.map((row) => ({ ...row, added: null, tag: expect.any(String), votes: 3 })))
  expect(new Set(found.map(({ tag }) => tag)).size).toBe(rows.length)
  await eventually(() => old.database()).toMatchObject({ state: 'outdated' })
})

test('a migration that is missing or fails changes nothing', async ({ open }) => {
  const setup = { source: 'local', version: 1, others: { drafts: { source: 'local' } } } as const
  const old = await open(setup)
  const rows = [item(1), item(2, { note: 'a note' })]
  await old.run(
    (rows) => db.write((tx) => rows.map((row) => [tx.items.insert(row), tx.drafts.insert(row)])),
    rows,
  )

  const refusals = await old.run(async () => {
    const was = { id: 'int4', rank: 'int4', status: 'text', title: 'text', note: 'text?' }
    const renamed = { id: 'int4', name: 'text?' }
    const changes = [
      { columns: renamed },
      { columns: { ...was, votes: 'int4' } },
      { columns: { ...was, note: 'text' } },
      { columns: was, key: 'rank' },
      { columns: was, source() {} },
      { columns: renamed, migrate: (row: { id: number }) => (row.id === 1 ? row : Promise.reject('no')) },
      { columns: renamed, migrate() {} },
      { columns: renamed, migrate: () => ({ id: 5 }) },
      { columns: renamed, migrate: () => ({ id: 'five' }) },
      { columns: renamed, migrate: (row: { title: string }) => ({ ...row, nmae: row.title }) },
      { columns: { ...was, day: 'date' }, defaults: { day: '2026-02-30' } },
    ]
    const refusals = []
    for (const change of changes) {
      // The change to drafts comes first and is sound, and must be undone as well.
      const drafts = { key: 'id', columns: { ...was, added: 'text?' } }
      const collections = { drafts, items: { key: 'id', ...change } }
      refusals.push(await failure(() => tabstep.open({ name: 'test', version: 2, collections } as never)))
    }
    return refusals
  })
  expect(refusals).toEqual(
    [
      /^migration-needed: items .*"\w+" is gone/,
      /^migration-needed: items .*"votes" is not nullable and has no default/,
      /^migration-needed: items .*"note" has changed from text\? to text/,
      /^migration-needed: items .*key has changed/,
      /^invalid-declaration: items is stored as a local collection/,
      /^migration-failed: items .*migrate\(\).*no/,
      /^migration-failed: items .*not undefined/,
      /^migration-failed: .*two rows of items .*5/,
      /^migration-failed: .*items\.id .*"five"/,
      /^migration-failed: .*"nmae".*did you mean "name"/,
      /^migration-failed: .*2026-02-30/,
    ].map((message) => expect.stringMatching(message)),
  )
  expect(await old.once()).toEqual(rows)
  expect(await old.run(() => db.collections.drafts.query().once())).toEqual(rows)
  expect(await old.database()).toMatchObject({ state: 'open', error: undefined })
})

test('migrate makes the new rows, with those that an old tab writes meanwhile', async ({ open }) => {
  const tab = await open({ source: 'local', version: 3 })
  await tab.run(
    (rows) => db.write((tx) => rows.map((row) => tx.items.insert(row))),
    [item(1), item(2, { status: 'closed' })],
  )
  const outcome = await tab.run(async (late) => {
    const versions = new Set<number>()
    let written: Promise<unknown> | undefined
    const renamed = tabstep.collection({
      key: 'name',
      columns: { name: 'text', votes: 'int8' },
      search: ['name'],
      defaults: { votes: 7n },
      async migrate(row, { version }) {
        versions.add(version)
        written ??= items.insert(late)
        await written
        return row.status === 'open' ? { name: `${row.title}` } : null
      },
    })
    const second = await tabstep.open({ name: 'test', version: 4, collections: { items: renamed } })
    const rows = await second.collections.items.query().once()
    const found = await second.collections.items.query({ search: '3' }).once()

    const counted = tabstep.collection({
      key: 'name',
      columns: { name: 'text', votes: 'int4' },
      migrate: (row, { version }) => ({ name: `${row.name}`, votes: Number(row.votes) + version }),
    })
    const third = await tabstep.open({ name: 'test', version: 9, collections: { items: counted } })
    return { versions: [...versions], rows, found, last: await third.collections.items.query().once() }
  }, item(3))
  const named = (votes: unknown) => ['item 1', 'item 3'].map((name) => ({ name, votes }))
  expect(outcome).toEqual({ versions: [3], rows: named(7n), found: named(7n).slice(1), last: named(11) })
})
