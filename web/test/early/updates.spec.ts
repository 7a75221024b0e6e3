// Law E4: from a lone update until it resolves, this tab's queries never show an older value.

import { eventually, expect, item, many, test, top } from '../fixture/index.js'
import type { Watch } from '../fixture/watch.js'
import { keepBusy } from '../fixture/workers.js'
import { pending } from '../fixture/writes.js'

const SYNCED = { created: true, upload: 'manual' } as const

/** Each title that a row has had in a watch, without repeats. */
function titlesOf({ seen }: Watch, id: number): unknown[] {
  const titles = seen.flatMap(({ rows }) => rows.filter((row) => row.id === id).map(({ title }) => title))
  return titles.filter((title, i) => title !== titles[i - 1])
}

test('values show in every query before the call returns, and place and membership follow', async ({
  open,
  table,
}) => {
  await table.create(many(3))
  const tab = await open(SYNCED)
  const ranked = await tab.watch(top(2), { marks: true })
  await ranked.shows([item(3), item(2)])
  // The update goes through a second database of the page, which has a query of its own.
  await tab.open(SYNCED)
  const all = await tab.watch()
  await all.shows(many(3))
  const releaseStore = await keepBusy(tab.page, 'store')

  const atOnce = await tab.run(
    ([ranked, all]) => {
      const before = ranked.query.current.rows
      let otherAtFirstCall: unknown
      let armed = false
      ranked.query.subscribe(() => {
        if (armed) otherAtFirstCall ??= all.query.current.rows[2]?.rank
      })
      armed = true
      void items.update(3, { rank: 0, note: 'demoted' })
      const { rows, complete } = ranked.query.current
      return {
        rows,
        complete,
        otherAtFirstCall,
        keepsOtherRow: rows[1] === before[1],
        frozen: rows.every(Object.isFrozen),
      }
    },
    [ranked.handle, all.handle] as const,
  )
  const demoted = item(3, { rank: 0, note: 'demoted' })
  expect(atOnce).toEqual({
    rows: [demoted, item(2)],
    complete: true,
    otherAtFirstCall: 0,
    keepsOtherRow: true,
    frozen: true,
  })
  await ranked.shows([pending(demoted), item(2)])

  releaseStore()
  await ranked.shows([item(2), item(1)])
  await all.shows([item(1), item(2), demoted])
})

test('a burst of updates never shows an older value, while the server changes the same row', async ({
  open,
  table,
}) => {
  await table.create(many(2))
  const [other, tab] = [await open({ upload: 'server' }), await open({ created: true, upload: 'server' })]
  const [watch, elsewhere] = [await tab.watch(), await other.watch()]
  await watch.shows(many(2))
  const titles = Array.from({ length: 60 }, (_, i) => `typed ${i}`)
  const typing = tab.run(async (titles) => {
    const writes = []
    for (const [i, title] of titles.entries()) {
      writes.push(items.update(1, { title }))
      // Some come together, and some while earlier ones are being answered.
      if (i % 3 === 0) await new Promise((resolve) => setTimeout(resolve, i % 7))
    }
    await (await Promise.all(writes)).at(-1)?.confirmed
  }, titles)
  await other.run(async () => {
    for (let rank = 1; rank <= 10; rank++) await items.update(1, { rank })
  })
  await typing
  for (const one of [watch, elsewhere]) await one.shows([item(1, { title: 'typed 59', rank: 10 }), item(2)])
  expect(titlesOf(watch, 1)).toEqual(['item 1', ...titles])
})

test('a refused update is taken back before it rejects, and leaves the others', async ({ open, table }) => {
  await table.create(many(1))
  const tab = await open(SYNCED)
  const watch = await tab.watch()
  await watch.shows(many(1))
  const outcome = await watch.handle.evaluate(async ({ query }) => {
    const shown = () => query.current.rows.map(({ title, note }) => [title, note])
    const invalid = await failure(() => items.update(1, { title: 'never', rank: 0.5 }))
    const tooLarge = failure(() => items.update(1, { title: 'refused' }, { meta: 'x'.repeat(17 * 2 ** 20) }))
    const kept = items.update(1, { note: 'kept' })
    const both = shown()
    const refusal = await tooLarge
    const afterRefusal = shown()
    await kept
    return { invalid, both, refusal, afterRefusal }
  })
  expect(outcome).toEqual({
    invalid: expect.stringMatching(/^invalid-value: /),
    both: [['refused', 'kept']],
    refusal: expect.stringMatching(/^too-large: /),
    afterRefusal: [['item 1', 'kept']],
  })
  expect(titlesOf(watch, 1)).not.toContain('never')
})

test('a query that loses its subscribers does not keep a value that may yet be refused', async ({
  open,
  table,
}) => {
  await table.create(many(1))
  const watch = await (await open(SYNCED)).watch()
  await watch.shows(many(1))
  const titles = await watch.handle.evaluate(async ({ query, stop }) => {
    const refused = failure(() => items.update(1, { title: 'refused' }, { meta: 'x'.repeat(17 * 2 ** 20) }))
    const before = query.current.rows[0]?.title
    stop()
    await refused
    return [before, query.current.rows[0]?.title]
  })
  expect(titles).toEqual(['refused', 'item 1'])
})

test('an update that is under way when the database closes is taken back', async ({ open, table }) => {
  await table.create(many(1))
  const tab = await open(SYNCED)
  const watch = await tab.watch()
  await watch.shows(many(1))
  const outcome = await tab.run(() => {
    const outcome = failure(() => items.update(1, { title: 'unsure' }))
    void db.close()
    return outcome
  })
  expect(outcome).toMatch(/^closed: /)
  await eventually(() => watch.last).toMatchObject({ rows: many(1), error: outcome })
  expect(titlesOf(watch, 1)).toEqual(['item 1', 'unsure', 'item 1'])
})

test('an update from one listener is not undone by the result that another has yet to get', async ({
  open,
}) => {
  const tab = await open({ created: true, source: 'local' })
  const [first, second] = [await tab.watch(), await tab.watch({ limit: 5 })]
  await second.shows([])
  await first.handle.evaluate(async ({ query }, row) => {
    const updated = new Promise((resolve) => {
      query.subscribe(({ rows }) => {
        if (rows[0]?.title === row.title) resolve(items.update(1, { title: 'corrected' }))
      })
    })
    await items.insert(row)
    await updated
  }, item(1))
  await second.shows([item(1, { title: 'corrected' })])
  expect(titlesOf(second, 1)).toEqual(['corrected'])
})

test('a key finds its row however it is spelled', async ({ open }) => {
  const columns = { uid: 'uuid', amount: 'numeric', bytes: 'bytea', big: 'int8', title: 'text' }
  const key = ['uid', 'amount', 'bytes', 'big']
  const tab = await open({ created: true, source: 'local', key, columns })
  const shown = await tab.run(async () => {
    const row = {
      uid: 'a'.repeat(32),
      amount: '1.50',
      bytes: new Uint8Array([1, 2]),
      big: 2n ** 60n,
      title: 'old',
    }
    for (const big of [row.big, row.big + 1n]) await items.insert({ ...row, big } as never)
    const query = items.query()
    await new Promise(query.subscribe)
    const write = items.update(['A'.repeat(32), 1.5, new Uint8Array([1, 2]), `${row.big}`] as never, {
      title: 'new',
    })
    const early = query.current.rows
    const isPending = early.some(tabstep.isPending)
    await write
    return {
      early: early.map((one) => [one.title, Reflect.get(one, 'amount')]),
      isPending,
      stored: query.current.rows.map(({ title }) => title),
    }
  })
  expect(shown).toEqual({
    early: [
      ['new', '1.50'],
      ['old', '1.50'],
    ],
    isPending: false,
    stored: ['new', 'old'],
  })
})

test('no other write shows early, nor does any in a database from open(), in a search or to another user', async ({
  open,
}) => {
  const LOCAL = { source: 'local', search: ['title'] as string[] } as const
  const tab = await open({ ...LOCAL, created: true, user: 'other' })
  const fill = () => tab.run((rows) => db.write((tx) => rows.map(tx.items.insert)).then(() => {}), many(2))
  await fill()
  const unaffected = [await tab.watch()]
  await tab.open(LOCAL)
  await fill()
  unaffected.push(await tab.watch())
  const opened = await tab.page.evaluateHandle(() => items)
  await tab.open({ ...LOCAL, created: true })
  unaffected.push(await tab.watch({ search: 'item', orderBy: { id: 'asc' } }))
  const own = await tab.watch()
  for (const watch of [...unaffected, own]) await watch.shows(many(2))

  const shown = await tab.run(
    async ([opened, handles]) => {
      const writes = [
        items.update(1, { note: 'early' }),
        opened.update(1, { rank: 9 }),
        db.write((tx) => tx.items.update(1, { title: 'item in a group' })),
        items.delete(2),
      ]
      const shown = handles.map(({ query }) => query.current.rows)
      await Promise.all(writes)
      return shown
    },
    [opened, [...unaffected, own].map(({ handle }) => handle)] as const,
  )
  expect(shown).toEqual([many(2), many(2), many(2), [item(1, { note: 'early' }), item(2)]])
})
