import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Backend } from './backend.js'
import { Browser } from './browser.js'
import { type Contender, FIELD, type Name } from './field.js'
import { formatter, METRICS, type Metric } from './report/metrics.js'
import { type Cell, find, median, type Results } from './results.js'

export interface Run {
  results: Results
  /** Where the results are saved after each step, so that a run that is cut short leaves them. */
  file: string
  /** For the site and the profiles. */
  folder: string
}

export function save({ results, file }: Run): void {
  results.minutes = (Date.now() - Date.parse(results.date)) / 60_000
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, JSON.stringify(results))
}

export function cell({ results }: Run, metric: Metric, contender: Name, rows: number): Cell {
  const found = find(results, metric, contender, rows)
  if (found) return found
  results.cells.push({ metric, contender, rows, samples: [], failures: [] })
  return results.cells.at(-1) as Cell
}

type Samples<M extends Metric> = Partial<Record<M, number | number[]>>

/** One contender at one size, with a profile of its own. */
export class Trial {
  /** Whether the profile holds a finished sync. */
  synced = false
  readonly #run: Run
  readonly #profile: string
  #browser: Browser | undefined

  constructor(
    run: Run,
    readonly name: Name,
    readonly backend: Backend,
    purpose = 'profile',
    /** How many rows the samples are taken at. */
    readonly size = backend.rows,
  ) {
    this.#run = run
    this.#profile = join(run.folder, `${purpose}-${name}-${size}`)
  }

  get contender(): Contender {
    return FIELD[this.name]
  }

  /** The limit of any step but a first sync. Like that one, it is several times what the slowest needs. */
  get stepMs(): number {
    return Math.min(20_000 + this.backend.rows, 120_000)
  }

  get syncMs(): number {
    return Math.min(20_000 + this.backend.rows * 3, 600_000)
  }

  url(query = '', app: string = this.contender.app): string {
    const { server, rows } = this.backend
    return `${server.url}/${app}/?mode=${this.contender.mode}&rows=${rows}&${query}`
  }

  /** Starts the browser anew, on the profile as it was left. */
  async restart(): Promise<Browser> {
    await this.quit()
    this.#browser = await Browser.launch(this.#profile)
    return this.#browser
  }

  /** Starts the browser with no database, no HTTP cache and no compiled code. */
  async firstVisit(): Promise<Browser> {
    await this.quit()
    this.synced = false
    rmSync(this.#profile, { recursive: true, force: true })
    return this.restart()
  }

  async quit(): Promise<void> {
    await this.#browser?.quit()
    this.#browser = undefined
  }

  /**
   * Takes samples, and says whether that worked. A failure is recorded against the metrics and ends the
   * browser. They are not tried again, since each try could cost the whole limit.
   */
  async measure<M extends Metric>(metrics: M[], take: () => Promise<Samples<M>>, limitMs = this.stepMs) {
    const cells = () => metrics.map((metric) => cell(this.#run, metric, this.name, this.size))
    if (cells().some(({ failures }) => failures.length > 0)) return false
    let timer: NodeJS.Timeout | undefined
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        const awaited = this.#browser?.awaited().join(', ') || 'the step to end'
        reject(new Error(`waited ${(limitMs / 1000).toFixed(0)} s for ${awaited}`))
      }, limitMs)
    })
    try {
      const taken = await Promise.race([take(), late])
      const said = cells().flatMap((into) => {
        const samples = [taken[into.metric as M] ?? []].flat() as number[]
        into.samples.push(...samples)
        const value = median({ ...into, samples })
        return samples.length > 0
          ? `${into.metric} ${formatter(METRICS[into.metric].unit, value)(value)}`
          : []
      })
      if (said.length > 0) this.#say(said.join(', '))
      return true
    } catch (error) {
      const reason = `${error instanceof Error ? error.message : error}`.split('\n')[0] ?? ''
      this.#say(`FAILED ${metrics.join(', ')}: ${[reason, ...new Set(this.#browser?.errors)].join('\n  ')}`)
      for (const { failures } of cells()) failures.push(reason)
      await this.quit()
      return false
    } finally {
      clearTimeout(timer)
      save(this.#run)
    }
  }

  #say(text: string): void {
    const seconds = ((Date.now() - Date.parse(this.#run.results.date)) / 1000).toFixed(0)
    console.log(`${seconds.padStart(5)} s  ${this.name} at ${this.size}: ${text}`)
  }
}
