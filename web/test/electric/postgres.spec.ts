// Postgres is the judge of every settled query. SEED=n plays other queries and writes, or those of
// a failure again; how the writers interleave is up to Postgres. QUERIES=n asks more lone queries.

import { Dice } from '../fixture/dice.js'
import { expect } from '../fixture/index.js'
import { test as base } from '../fixture/postgres.js'
import { requests } from './fixture/requests.js'
import { DECLARATION } from './judge/columns.js'
import { Judge } from './judge/judge.js'
import { overlapping, question, toOptions, toSql } from './judge/questions.js'
import { Reader } from './judge/reader.js'
import { transfer } from './judge/transfer.js'
import { insert, whileWriting } from './judge/writers.js'

const SEED = Number(process.env.SEED ?? 1)
const params = { table: 'things' }

const test = base.extend<{ judge: Judge }>({
  judge: async ({ postgres }, use) => {
    const judge = await Judge.create(postgres)
    await judge.client.query(insert(new Dice(SEED), 300))
    await use(judge)
    await judge.client.end()
  },
})

const SOURCES = [{ mode: 'eager' }, { mode: 'on-demand', liveSse: true }, { mode: 'progressive' }] as const

for (const [n, source] of SOURCES.entries()) {
  const liveSse = 'liveSse' in source
  const title = `${source.mode}${liveSse ? ' with SSE' : ''}: two tabs settle on Postgres's answers (seed ${SEED})`

  test(title, { tag: liveSse ? [] : '@long' }, async ({ postgres, server, judge, open }) => {
    const dice = new Dice(SEED * 1000 + n)
    const setup = { ...DECLARATION, source: { params, ...source } }
    // Without this, a progressive load of so few rows would be over before any subset.
    if (source.mode === 'progressive') await server.fault('things', 'hold', { offset: '-1', times: 0 })
    const [first, second] = [new Reader(await open(setup), setup), new Reader(await open(setup), setup)]
    const expire = () => server.call<void>('POST', 'expire', params)
    const rounds: Record<string, () => Promise<void>> = {
      'the first load': async () => {},
      'a reload of the owner': () => first.reload(),
      'an expired handle': expire,
      'the whole log, if it was held': () => server.release(),
      'an expired handle and a reload at once': () => expire().then(() => second.reload()),
    }

    const sizes: number[] = []
    for (const [name, upset] of Object.entries(rounds)) {
      await test.step(name, async () => {
        await whileWriting(postgres, dice.below(2 ** 30), async () => {
          for (let i = 0; i < 2; i++) {
            const asked = question(dice)
            await first.ask(asked)
            await second.ask(overlapping(dice, asked))
          }
          await upset()
          await Promise.all([first.completes(), second.completes()])
          await dice.pick([first, second]).setLimits(() => 1 + dice.below(60))
        })
        for (const reader of [first, second]) {
          sizes.push(...(await reader.agrees(judge)))
          await reader.keep(2)
        }
      })
    }

    expect(sizes.filter((size) => size > 0).length).toBeGreaterThan(sizes.length / 2)
    const made = await requests(server)
    const subsets = made.filter((request) => request.subset && request.status === 200).length
    if (source.mode === 'eager') expect(subsets).toBe(0)
    else expect(subsets).toBeGreaterThan(4)
    expect(made.some((request) => request.sse && request.changes > 0)).toBe(liveSse)
    if (source.mode === 'progressive')
      expect(made).toContainEqual(expect.objectContaining({ offset: '-1', status: 200 }))
  })
}

// Among overlapping queries, one's rows can hide that another's subset was wrong.
test(`a query that is alone gets all its rows from its own subsets (seed ${SEED})`, async ({
  server,
  judge,
  open,
}) => {
  const [dice, count] = [new Dice(SEED), Number(process.env.QUERIES ?? 40)]
  const tab = await open({ ...DECLARATION, source: { params, mode: 'on-demand' } })
  let filled = 0
  for (let i = 0; i < count; i++) {
    const asked = question(dice)
    // The longer page starts from the sort key that the first one reached.
    for (const limit of asked.limit ? [asked.limit, 70] : [undefined]) {
      const [page, sql] = [{ ...asked, limit }, toSql({ ...asked, limit })]
      const rows = await judge.answer(page)
      const got = await tab.page.evaluateHandle((o) => items.query(o).once().catch(String), toOptions(page))
      expect.soft(await transfer(got), sql).toEqual(rows)
      if (limit === asked.limit && rows.length > 0) filled++
    }
    await tab.run(() => items.resync())
  }
  expect(filled).toBeGreaterThan(count / 2)
  const made = await requests(server)
  expect(made.filter((request) => request.subset).length).toBeGreaterThan(filled)
  expect(made.filter((request) => request.query.includes('subset__limit')).length).toBeGreaterThan(0)
})

test('ilike folds every alphabet, even where the column is collated by bytes', async ({ judge, open }) => {
  const tab = await open({ ...DECLARATION, source: { params, mode: 'on-demand' } })
  for (const negated of [false, true]) {
    const [where, sql] = [{ code: { ilike: 'é' } }, "code IN ('é', 'É')"]
    const filter = negated ? { where: { NOT: where }, sql: `NOT ${sql}` } : { where, sql }
    const asked = { filter, order: [], limit: undefined }
    const got = await tab.page.evaluateHandle((options) => items.query(options).once(), toOptions(asked))
    expect(await transfer(got)).toEqual(await judge.answer(asked))
    await tab.run(() => items.resync())
  }
})
