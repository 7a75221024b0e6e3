// Postgres is the judge of nested queries. SEED=n plays other questions and writes.

import type { JSHandle } from '@playwright/test'
import type { Client } from 'pg'
import { requests } from '../electric/fixture/requests.js'
import { whileWriting } from '../electric/judge/writers.js'
import { Dice } from '../fixture/dice.js'
import { expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import type { Setup, Tab } from '../fixture/tab.js'
import { createForum, declarationOf, FORUM, forumQuestion, forumTransaction, type Question } from './forum.js'

const SEED = Number(process.env.SEED ?? 1)
const MODES = ['eager', 'on-demand', 'progressive'] as const

function forum(mode: (typeof MODES)[number]): Setup {
  const declare = (table: string) => ({ ...declarationOf(table), source: { params: { table }, mode } })
  const others = { people: declare('people'), tags: declare('tags'), post_tags: declare('post_tags') }
  return { ...declare('posts'), collection: 'posts', others }
}

/** A live query in some tab. */
class Asked {
  private constructor(
    readonly question: Question,
    readonly handle: JSHandle<{ query: ReturnType<typeof items.query>; results(): number; stop(): void }>,
  ) {}

  static async in(tab: Tab, question: Question): Promise<Asked> {
    const handle = await tab.page.evaluateHandle(({ collection, options }) => {
      const query = db.collections[collection as 'items'].query(options)
      let results = 0
      return { query, results: () => results, stop: query.subscribe(() => results++) }
    }, question)
    return new Asked(question, handle)
  }

  #poll(read: () => Promise<unknown>) {
    const { collection, options } = this.question
    return expect.poll(read, {
      message: `${collection} ${JSON.stringify(options)}`,
      intervals: [20, 50, 100],
    })
  }

  /**
   * Waits until the result has followed the writers for a while. On demand, it need not be complete
   * meanwhile, since they keep bringing rows whose related rows must be fetched.
   */
  async follows(): Promise<void> {
    const hasFollowed = () =>
      this.handle.evaluate(
        ({ query: { current }, results }) => current.error?.message ?? (current.complete || results() > 5),
      )
    await this.#poll(hasFollowed).toBe(true)
  }

  /** Waits until the result is complete and is Postgres's answer, and returns the answer's size. */
  async agrees(client: Client): Promise<number> {
    const answer = await client.query(this.question.sql)
    const rows = JSON.parse(answer.rows[0].answer)
    const current = () =>
      this.handle.evaluate(({ query }) => JSON.stringify({ ...query.current, hasMore: undefined }))
    await this.#poll(() => current().then(JSON.parse)).toEqual({ rows, complete: true })
    return rows.length
  }
}

for (const [n, mode] of MODES.entries()) {
  test(`${mode}: nested queries in two tabs settle on Postgres's answers (seed ${SEED})`, {
    tag: mode === 'on-demand' ? [] : '@long',
  }, async ({ postgres, client, server, open }) => {
    const dice = new Dice(SEED * 1000 + n)
    await client.query(createForum(dice))
    // Without this, a progressive load of so few rows would be over before any subset. To hold two
    // tables would take both of the connections that subsets use.
    if (mode === 'progressive') await server.fault('posts', 'hold', { offset: '-1', times: 0 })
    const tabs = [await open(forum(mode)), await open(forum(mode))] as const
    const asked = new Map(tabs.map((tab) => [tab, [] as Asked[]]))
    const expire = (table: string) => server.call<void>('POST', 'expire', { table })
    const reloadOwner = async () => {
      await tabs[0].page.reload()
      await tabs[0].open(forum(mode))
      asked.set(tabs[0], [])
    }
    const upsets: Record<string, () => Promise<unknown>> = {
      'the first load': async () => {},
      'a reload of the owner': reloadOwner,
      'an expired junction': () => expire('post_tags'),
      'the whole log, if it was held': () => server.release(),
      'every handle expired': () => Promise.all(Object.keys(FORUM).map(expire)),
    }

    const sizes: number[] = []
    const all = () => [...asked.values()].flat()
    for (const [name, upset] of Object.entries(upsets)) {
      await test.step(name, async () => {
        const ask = async () => {
          await upset()
          for (const tab of [...tabs, ...tabs]) asked.get(tab)?.push(await Asked.in(tab, forumQuestion(dice)))
          for (const each of all()) await each.follows()
        }
        await whileWriting(postgres, dice.below(2 ** 30), ask, forumTransaction)
        for (const each of all()) sizes.push(await each.agrees(client))
        const oldest = [...asked.values()].flatMap((ofTab) => ofTab.splice(0, ofTab.length - 2))
        for (const { handle } of oldest) await handle.evaluate(({ stop }) => stop())
      })
    }

    expect(sizes.filter((size) => size > 0).length).toBeGreaterThan(sizes.length / 2)
    const subsets = (await requests(server)).filter(({ subset, status }) => subset && status === 200)
    expect(subsets.length > 10).toBe(mode !== 'eager')
  })
}
