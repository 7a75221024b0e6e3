import { expect, type JSHandle } from '@playwright/test'
import type { Setup, Tab } from '../../fixture/tab.js'
import type { Judge } from './judge.js'
import { type Question, toOptions, toSql } from './questions.js'
import { transfer } from './transfer.js'

interface Asked {
  question: Question
  handle: JSHandle<{ query: ReturnType<typeof items.query>; stop(): void }>
}

function poll(read: () => Promise<unknown>, question: Question) {
  return expect.poll(read, { message: toSql(question), intervals: [20, 50, 100] })
}

/** A tab and its live queries. Results stay in the page until they are judged, as there are many. */
export class Reader {
  #asked: Asked[] = []

  constructor(
    readonly tab: Tab,
    readonly setup: Setup,
  ) {}

  async ask(question: Question): Promise<void> {
    const handle = await this.tab.page.evaluateHandle((options) => {
      const query = items.query(options)
      return { query, stop: query.subscribe(() => {}) }
    }, toOptions(question))
    this.#asked.push({ question, handle })
  }

  /** Gives each query a new limit. */
  async setLimits(next: () => number): Promise<void> {
    for (const asked of this.#asked) {
      asked.question = { ...asked.question, limit: next() }
      await asked.handle.evaluate(({ query }, limit) => query.setLimit(limit), asked.question.limit)
    }
  }

  /** Ends all but the newest queries. */
  async keep(count: number): Promise<void> {
    for (const { handle } of this.#asked.splice(0, this.#asked.length - count)) {
      await handle.evaluate(({ stop }) => stop())
    }
  }

  async reload(): Promise<void> {
    await this.tab.page.reload()
    await this.tab.open(this.setup)
    for (const { question } of this.#asked.splice(0)) await this.ask(question)
  }

  /** Waits until each query has been complete. */
  async completes(): Promise<void> {
    for (const { question, handle } of this.#asked) {
      const state = () =>
        handle.evaluate(({ query }) => query.current.error?.message ?? query.current.complete)
      await poll(state, question).toBe(true)
    }
  }

  /** Waits until each query is complete and has Postgres's answer, and returns the answers' sizes. */
  async agrees(judge: Judge): Promise<number[]> {
    const sizes: number[] = []
    for (const { question, handle } of this.#asked) {
      const rows = await judge.answer(question)
      const current = async () =>
        transfer(await handle.evaluateHandle(({ query }) => ({ ...query.current, hasMore: undefined })))
      await poll(current, question).toEqual({ rows, complete: true })
      sizes.push(rows.length)
    }
    return sizes
  }
}
