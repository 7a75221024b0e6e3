import type { Worker } from '@playwright/test'
import type { Tab } from '../fixture/tab.js'
import { CHANGE_KINDS, COLUMNS, type News, reside } from './resident.js'

export type WorkerName = 'runtime' | 'store'

/** What a worker throws when it is told to crash. */
export const STRUCK = 'struck on purpose'

/** One more within a minute would close the database, by design. */
const MAX_CRASHES = 3

/** What the seats share. */
export interface House {
  seed: number
  /** The app's latest version, which a page gets when it loads. */
  version: number
  resting: boolean
  visit(): Promise<Tab>
  hear(writer: string, news: News): void
  log(event: string): void
  fail(problem: string): void
}

/** A place for one tab, which is filled again whenever that tab goes. */
export class Seat {
  tab!: Tab
  leads = false
  opened = false
  readonly #house: House
  readonly #number: number
  #loads = 0
  #crashes = { runtime: 0, store: 0 }
  readonly #struck = new WeakSet<Worker>()
  #tasks = 0
  #queue: Promise<void> = Promise.resolve()

  constructor(house: House, number: number) {
    this.#house = house
    this.#number = number
  }

  get writer(): string {
    return `t${this.#number}.${this.#loads}`
  }

  get busy(): boolean {
    return this.#tasks > 0
  }

  /** Does one thing at a time to this seat's tab. */
  undergo(task: () => Promise<unknown>): Promise<void> {
    this.#tasks++
    this.#queue = this.#queue
      .then(task)
      .catch((error) => this.#house.fail(`${this.writer} could not be driven: ${error.stack}`))
      .then(() => void this.#tasks--)
    return this.#queue
  }

  async fill(): Promise<void> {
    this.tab = await this.#house.visit()
    await this.tab.page.exposeFunction('tell', (writer: string, news: News) => this.#hear(writer, news))
    await this.#start()
  }

  async reload(): Promise<void> {
    await this.tab.page.reload()
    await this.#start()
  }

  async close(): Promise<void> {
    await this.tab.close()
    await this.fill()
  }

  async kill(): Promise<void> {
    await this.tab.crash()
    await this.close()
  }

  /**
   * Stops the page and its workers. Chromium freezes only hidden pages, and Playwright has none, so
   * the debugger stops the page, and each worker waits on a word that nobody changes.
   */
  async freeze(ms: number, warned: boolean): Promise<void> {
    const { page } = this.tab
    this.#house.log(`${this.writer} is frozen for ${ms} ms`)
    const announce = (type: string) => page.evaluate((type) => document.dispatchEvent(new Event(type)), type)
    const devtools = await page.context().newCDPSession(page)
    await devtools.send('Debugger.enable')
    if (warned) await announce('freeze')
    for (const worker of page.workers()) {
      const stopped = worker.evaluate((ms) => {
        const { buffer } = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true })
        Atomics.wait(new Int32Array(buffer), 0, 0, ms)
      }, ms)
      // A page that is warned ends its store's worker.
      stopped.catch(() => {})
    }
    await devtools.send('Debugger.pause')
    await new Promise((resolve) => setTimeout(resolve, ms))
    await devtools.send('Debugger.disable')
    await devtools.detach()
    if (warned) await announce('resume')
  }

  /** The worker of that name, if it is running and may be crashed. */
  victim(name: WorkerName): Worker | undefined {
    if (this.#crashes[name] >= MAX_CRASHES) return undefined
    const workers = this.tab.page.workers()
    return workers.findLast((worker) => worker.url().includes(`${name}.worker`) && !this.#struck.has(worker))
  }

  /** Returns false if the worker ended first. A silent one tells its page nothing. */
  async crashWorker(name: WorkerName, silent: boolean): Promise<boolean> {
    const worker = this.victim(name)
    if (!worker) return false
    this.#struck.add(worker)
    this.#house.log(`${this.writer} loses its ${name}${silent ? ' in silence' : ''}`)
    this.#crashes[name]++
    const crash = silent ? 'close()' : `{ throw new Error('${STRUCK}') }`
    return worker.evaluate(`void setTimeout(() => ${crash})`).then(
      () => true,
      () => false,
    )
  }

  async #start(): Promise<void> {
    const { seed, version, resting } = this.#house
    this.#loads++
    this.#house.log(`${this.writer} loads version ${version}`)
    this.#crashes = { runtime: 0, store: 0 }
    this.leads = this.opened = false
    if (resting) await this.rest()
    const own = seed + this.#number * 1_000_003 + this.#loads * 7919
    await this.tab.run(reside, {
      writer: this.writer,
      seed: own,
      version,
      columns: COLUMNS,
      changeKinds: CHANGE_KINDS,
    })
  }

  async rest(): Promise<void> {
    await this.tab.run(() => void Object.assign(globalThis, { resting: true }))
  }

  #hear(writer: string, news: News): void {
    this.#house.hear(writer, news)
    if (writer !== this.writer) return
    if (news.type === 'leader') this.leads = news.on
    if (news.type === 'opened') this.opened = true
    if (news.type === 'outdated') this.undergo(async () => writer === this.writer && this.reload())
  }
}
