// A write that is wrong is refused by name, and nothing of it is kept.

import { expect, item, many, test } from './fixture/index.js'
import { showedOnly, watchAll } from './fixture/writes.js'

const DRAFTS = { drafts: { source: 'local' } } as const

test('each mistake fails the whole write', async ({ table, open }) => {
  await table.create(many(2))
  const tab = await open({ upload: 'manual', others: DRAFTS })
  const [list, drafts] = [await watchAll(tab), await watchAll(tab, 'drafts')]
  await Promise.all([list.shows(many(2)), drafts.shows([])])

  const messages = await tab.run(async (row) => {
    type Tx = Parameters<Parameters<typeof db.write>[0]>[0]
    const mistakes: Record<string, (tx: Tx) => unknown> = {
      type: (tx) => tx.items.insert({ ...row, rank: '1' as never }),
      null: (tx) => tx.items.update(1, { title: null as never }),
      keyType: (tx) => tx.items.delete('1' as never),
      missing: (tx) => tx.items.insert({ ...row, title: undefined as never }),
      unknown: (tx) => tx.items.insert({ ...row, titel: 'a' } as never),
      unknownInPatch: (tx) => tx.items.update(1, { nite: 'a' } as never),
      noRow: (tx) => tx.items.insert(null as never),
      duplicate: (tx) => tx.items.insert({ ...row, id: 1 }),
      duplicateWithin: (tx) => tx.drafts.insert(row),
      upsert: (tx) => tx.items.upsert({ ...row, title: undefined as never }),
      absent: (tx) => tx.items.update(8, { rank: 1 }),
      deleted: (tx) => tx.items.update(2, { rank: 1 }),
      moved: (tx) => tx.items.update(1, { id: 8 }),
      async: async (tx) => {
        await null
        tx.items.insert(row)
      },
      many(tx) {
        for (let id = 0; id < 10_000; id++) tx.items.delete(id)
      },
      thrown() {
        throw new RangeError('mine')
      },
    }
    const messages: Record<string, string> = {}
    for (const [name, mistake] of Object.entries(mistakes)) {
      messages[name] = await failure(() =>
        db.write((tx) => {
          tx.drafts.insert(row)
          tx.items.delete(2)
          return mistake(tx)
        }),
      )
    }
    let escaped: Tx | undefined
    await db.write((tx) => {
      // This changes nothing, so there is nothing to upload.
      tx.items.update(1, { id: 1, note: undefined })
      escaped = tx
    })
    return {
      ...messages,
      late: await failure(() => escaped?.items.delete(1)),
      noFunction: await failure(() => db.write([] as never)),
      meta: await failure(() => items.delete(1, { meta: 1n as never })),
      option: await failure(() => items.delete(1, { mata: 1 } as never)),
      id: await failure(() => db.writes.discard({} as never)),
    }
  }, item(3))

  const expected = {
    type: /^invalid-value: items\.rank is declared as int4 .*not "1"/,
    null: /^invalid-value: items\.title .*not null/,
    keyType: /^invalid-value: items\.id /,
    missing: /^invalid-value: .*lacks its column "title"/,
    unknown: /^unknown-column: .*"titel".*"title"/,
    unknownInPatch: /^unknown-column: .*"nite".*"note"/,
    noRow: /^invalid-value: a row of items is an object/,
    duplicate: /^duplicate-key: items .*1/,
    duplicateWithin: /^duplicate-key: drafts .*3/,
    upsert: /^invalid-value: .*lacks its column "title"/,
    absent: /^missing-row: items .*8/,
    deleted: /^missing-row: items .*2/,
    moved: /^invalid-value: .*key column items\.id/,
    async: /^invalid-value: .*cannot be async/,
    many: /^too-large: .*10000 ops/,
    thrown: /^not a TabstepError: RangeError: mine/,
    late: /^aborted: .*made already/,
    noFunction: /^invalid-value: db\.write\(\) takes a function/,
    meta: /^invalid-value: meta /,
    option: /^invalid-value: .*"mata".*"meta"/,
    id: /^invalid-value: .*named by its id/,
  }
  expect(messages).toEqual(
    Object.fromEntries(
      Object.entries(expected).map(([name, message]) => [name, expect.stringMatching(message)]),
    ),
  )
  expect(await tab.writes()).toEqual([])
  expect(await tab.once()).toEqual(many(2))
  expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([])
  await showedOnly(list, many(2))
  await showedOnly(drafts, [])
  expect(await tab.run(() => uploads.length)).toBe(0)
})

test('without upload, only local collections can be written', async ({ table, open }) => {
  await table.create([])
  const tab = await open({ others: DRAFTS })
  const message = await tab.run(async (row) => {
    await db.collections.drafts.insert(row)
    return failure(() =>
      db.write((tx) => {
        tx.drafts.delete(row.id)
        tx.items.insert(row)
      }),
    )
  }, item(1))
  expect(message).toMatch(/^read-only: items .*upload/)
  expect(await tab.once()).toEqual([])
  expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([item(1)])
})

test('an upsert that is refused as one op too many leaves its row alone', async ({ table, open }) => {
  await table.create([])
  const tab = await open({ others: DRAFTS })
  const kept = await tab.run(async (row) => {
    const { drafts } = db.collections
    await drafts.insert(row)
    await db.write((tx) => {
      for (let id = 100; id < 10_100; id++) tx.drafts.delete(id)
      try {
        tx.drafts.upsert({ ...row, title: 'later' })
      } catch {
        // The app carries on without that edit.
      }
    })
    return (await drafts.get(row.id))?.title
  }, item(1))
  expect(kept).toBe(item(1).title)
})
