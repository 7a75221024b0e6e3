import { toError } from '../api/errors.js'
import type { Lifetime } from '../api/lifetime.js'
import { lendSlots } from '../tabs/connection-slots.js'
import type { Assets } from './assets.js'
import { Crashes } from './crash-counter.js'
import type { Command, Event, Exit, Fault } from './protocol.js'
import { ASSET_RETRY_MS, spawn } from './spawn.js'

/** A worker that leaves so many pings in a row unanswered has died without a word, or hangs. */
const PING_MS = 5000
const MAX_UNANSWERED = 6

interface Hooks {
  hear(events: Event[]): void
  /** A worker's files could not be loaded, and will be tried again. */
  missing(error: Fault): void
  /** There is a new worker, which knows nothing. It follows those with the given ids. */
  replaced(former: string[]): void
}

/** Keeps a runtime worker running for as long as `life` lasts. */
export class Supervisor {
  readonly #scope: string
  readonly #assets: Assets
  readonly #life: Lifetime
  readonly #hooks: Hooks
  readonly #crashes = new Crashes()
  /** The id of each worker that has been started. */
  readonly #ids: string[] = []
  #worker: Worker | undefined
  #lending: AbortController | undefined
  #everSpoke = false
  /** It is undefined until the worker has spoken, since its files may be slow to come. */
  #unanswered: number | undefined

  constructor(scope: string, assets: Assets, life: Lifetime, hooks: Hooks) {
    this.#scope = scope
    this.#assets = assets
    this.#life = life
    this.#hooks = hooks
    this.#start()
    const timer = setInterval(() => this.#ping(), PING_MS)
    life.watch(() => {
      clearInterval(timer)
      this.#stop()
    })
  }

  post(commands: Command[]): void {
    this.#worker?.postMessage(JSON.stringify(commands))
  }

  #start(): void {
    this.#lending = new AbortController()
    const start = { scope: this.#scope, id: crypto.randomUUID(), slots: lendSlots(this.#lending.signal) }
    this.#ids.push(start.id)
    const worker = spawn('runtime', this.#assets, start, (exit) => {
      if (worker === this.#worker) this.#exited(exit)
    })
    worker.addEventListener('message', ({ data }) => {
      if (worker !== this.#worker || typeof data !== 'string') return
      this.#everSpoke = true
      this.#unanswered = 0
      this.#hooks.hear(JSON.parse(data))
    })
    this.#worker = worker
  }

  #stop(): void {
    this.#worker?.terminate()
    this.#lending?.abort()
    this.#worker = undefined
    this.#unanswered = undefined
  }

  #ping(): void {
    if (this.#unanswered === undefined) return
    if (this.#unanswered++ < MAX_UNANSWERED) this.post([{ type: 'ping' }])
    else
      this.#exited({
        how: 'crashed',
        error: { code: 'internal', message: 'the runtime worker stopped answering' },
      })
  }

  #exited({ how, error }: Exit): void {
    const replace = () => {
      if (this.#life.reason) return
      this.#start()
      this.#hooks.replaced(this.#ids.slice(0, -1))
    }
    this.#stop()
    if (error && (how === 'crashed' ? this.#crashes.add() : !this.#everSpoke)) {
      this.#life.end(toError(error))
    } else if (error && how === 'refused') {
      this.#hooks.missing(error)
      setTimeout(replace, ASSET_RETRY_MS)
    } else {
      replace()
    }
  }
}
