import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import type { BrowserContext, CDPSession, Page } from '@playwright/test'
import { launchChromium, UNTUNED_CHROMIUM } from '../test/fixture/chromium.js'
import type { Listed } from './backend.js'
import type { FrameChoice } from './pages/probe.js'

/** A contender's page. Its times are the system's, in milliseconds. */
export class Tab {
  /** What the benchmark still waits for, to explain a timeout. */
  readonly awaited = new Set<string>()

  constructor(
    readonly page: Page,
    /** When its navigation began. */
    readonly began: number,
  ) {}

  /** When the screen first had exactly these rows, in this order. A wrong screen never resolves it. */
  shown(rows: Listed[], since = 0): Promise<number> {
    return this.#firstFrame(rows, { since, mayBeProvisional: true })
  }

  /** When it first had them from the contender's own database, and not as a provisional result. */
  completed(rows: Listed[]): Promise<number> {
    return this.#firstFrame(rows, { since: 0, mayBeProvisional: false })
  }

  #firstFrame(rows: Listed[], which: FrameChoice): Promise<number> {
    const lines = rows.map(({ id, title }) => `${id} ${title}`)
    return this.#wait(
      'the right rows on screen',
      this.page.evaluate(({ lines, which }) => probe.shown(lines, which), { lines, which }),
    )
  }

  stored(title: string): Promise<number> {
    return this.#wait(
      'a change on disk',
      this.page.evaluate((title) => probe.stored(title), title),
    )
  }

  whole(): Promise<number> {
    return this.#wait(
      'the whole table on disk',
      this.page.evaluate(() => probe.whole()),
    )
  }

  stall(): Promise<number> {
    return this.page.evaluate(() => probe.stall())
  }

  /** The id of its renderer, which only a trace tells. */
  async process(): Promise<number> {
    const devtools = await this.page.context().newCDPSession(this.page)
    const events: { name?: string; args?: { data?: { frames?: { processId: number }[] } } }[] = []
    devtools.on('Tracing.dataCollected', ({ value }) => events.push(...value))
    const complete = new Promise((resolve) => devtools.once('Tracing.tracingComplete', resolve))
    await devtools.send('Tracing.start', { categories: '-*,disabled-by-default-devtools.timeline' })
    await devtools.send('Tracing.end')
    await complete
    await devtools.detach()
    const frame = events.find(({ name }) => name === 'TracingStartedInBrowser')?.args?.data?.frames?.[0]
    if (!frame) throw new Error("the trace does not name the tab's process")
    return frame.processId
  }

  #wait<T>(what: string, answer: Promise<T>): Promise<T> {
    this.awaited.add(what)
    return answer.finally(() => this.awaited.delete(what))
  }
}

/** One run of Chromium on a profile on disk. */
export class Browser {
  /** How many requests asked for a shape from its beginning, whether or not a cache answered. */
  snapshots = 0
  readonly #tabs: Tab[] = []

  private constructor(
    private readonly context: BrowserContext,
    private readonly devtools: CDPSession,
    readonly errors: string[],
  ) {
    context.on('request', (request) => {
      if (new URL(request.url()).searchParams.get('offset') === '-1') this.snapshots++
    })
  }

  static async launch(profile: string): Promise<Browser> {
    const errors: string[] = []
    const context = await launchChromium(profile, UNTUNED_CHROMIUM, errors)
    context.setDefaultTimeout(0)
    const devtools = await context.browser()?.newBrowserCDPSession()
    if (!devtools) throw new Error('Playwright gives no session with the browser')
    return new Browser(context, devtools, errors)
  }

  /** Opens a tab, and navigates once the browser has come to rest. */
  async visit(url: string): Promise<Tab> {
    const page = await this.context.newPage()
    await this.rest()
    await page.goto(url)
    const tab = new Tab(page, await page.evaluate(() => performance.timeOrigin))
    this.#tabs.push(tab)
    return tab
  }

  awaited(): string[] {
    return this.#tabs.flatMap(({ awaited }, i) => [...awaited].map((what) => `${what} in tab ${i + 1}`))
  }

  /** Waits until all its processes together use under a quarter of a core, or for `mostMs`. */
  async rest(mostMs = 3000): Promise<void> {
    const STEP_MS = 100
    const used = async () => (await this.#processes()).reduce((sum, { cpuTime }) => sum + cpuTime * 1000, 0)
    const deadline = performance.now() + mostMs
    for (let before = await used(); performance.now() < deadline; ) {
      await sleep(STEP_MS)
      const after = await used()
      if (Math.abs(after - before) < STEP_MS / 4) return
      before = after
    }
  }

  /** The resident bytes of each tab's renderer, workers included, after a garbage collection in its page. */
  async memory(tabs: Tab[]): Promise<number[]> {
    for (const { page } of tabs) await page.requestGC()
    await this.rest()
    // Read before the traces, which take memory themselves.
    const renderers = (await this.#processes()).filter(({ type }) => type === 'renderer').map(({ id }) => id)
    const listing = execFileSync('ps', ['-o', 'pid=,rss=', '-p', renderers.join()], { encoding: 'utf8' })
    const resident = new Map(
      [...listing.matchAll(/(\d+) +(\d+)/g)].map(([, id, kib]) => [Number(id), Number(kib)]),
    )
    const sizes: number[] = []
    for (const tab of tabs) {
      const id = await tab.process()
      const kib = resident.get(id)
      if (!resident.delete(id) || !kib) throw new Error('a tab has no renderer to itself')
      sizes.push(kib * 1024)
    }
    return sizes
  }

  quit(): Promise<void> {
    return this.context.close()
  }

  async #processes() {
    return (await this.devtools.send('SystemInfo.getProcessInfo')).processInfo
  }
}
