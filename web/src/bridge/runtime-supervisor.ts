import { toError } from '../base/errors.js'
import type { Lifetime } from '../base/lifetime.js'
import { lendSlots } from '../tabs/connection-slots.js'
import type { Assets } from './assets.js'
import { CrashCounter } from './crash-counter.js'
import type { Command, Event, Fault } from './protocol.js'
import { ASSET_RETRY_MS, spawnWorker } from './spawn.js'
import type { Exit, Start } from './worker-messages.js'

const PING_MS = 5000

/** A worker that leaves so many pings in a row unanswered has crashed silently, or hangs. */
const MAX_UNANSWERED_PINGS = 6

export interface SupervisorHooks {
  onEvents(events: Event[]): void
  /** A replacement worker's files could not be loaded, and will be tried again. */
  onLoadFailure(error: Fault): void
  /** There is a new worker, which has been told nothing yet. It follows those with the given ids. */
  onReplaced(formerIds: string[]): void
}

/** Keeps a runtime worker running until `lifetime` ends. It ends that itself if no worker can be kept running. */
export class RuntimeSupervisor {
  readonly #scope: string
  readonly #assets: Assets
  readonly #lifetime: Lifetime
  readonly #hooks: SupervisorHooks
  readonly #crashes = new CrashCounter()
  /** The id of each worker that has been started. */
  readonly #workerIds: string[] = []
  #worker: Worker | undefined
  /** Aborting it takes back the connection slots that the worker has borrowed. */
  #slotLending: AbortController | undefined
  #anyWorkerHasRun = false
  /**
   * It is undefined until the worker's first message. No pings are sent till then, since its files may be
   * slow to come.
   */
  #unansweredPings: number | undefined

  constructor(
    scope: string,
    assets: Assets,
    lifetime: Lifetime,
    hooks: SupervisorHooks,
    previews: MessagePort,
  ) {
    this.#scope = scope
    this.#assets = assets
    this.#lifetime = lifetime
    this.#hooks = hooks
    this.#startWorker({ previews })
    const timer = setInterval(() => this.#ping(), PING_MS)
    lifetime.onEnd(() => {
      clearInterval(timer)
      this.#stopWorker()
    })
  }

  post(commands: Command[]): void {
    this.#worker?.postMessage(JSON.stringify(commands))
  }

  #startWorker(ports: Pick<Start, 'previews'> = {}): void {
    this.#slotLending = new AbortController()
    const start = { scope: this.#scope, id: crypto.randomUUID(), slots: lendSlots(this.#slotLending.signal) }
    this.#workerIds.push(start.id)
    const worker = spawnWorker('runtime', this.#assets, { ...start, ...ports }, (exit) => {
      if (worker === this.#worker) this.#onExit(exit)
    })
    worker.addEventListener('message', ({ data }) => {
      if (worker !== this.#worker || typeof data !== 'string') return
      this.#anyWorkerHasRun = true
      this.#unansweredPings = 0
      this.#hooks.onEvents(JSON.parse(data))
    })
    this.#worker = worker
  }

  #stopWorker(): void {
    this.#worker?.terminate()
    this.#slotLending?.abort()
    this.#worker = undefined
    this.#unansweredPings = undefined
  }

  #replaceWorker(): void {
    if (this.#lifetime.hasEnded) return
    const formerIds = [...this.#workerIds]
    this.#startWorker()
    this.#hooks.onReplaced(formerIds)
  }

  #ping(): void {
    if (this.#unansweredPings === undefined) return
    if (this.#unansweredPings >= MAX_UNANSWERED_PINGS) {
      this.#onExit({
        how: 'crashed',
        error: { code: 'internal', message: 'the runtime worker stopped answering' },
      })
      return
    }
    this.#unansweredPings++
    this.post([{ type: 'ping' }])
  }

  #onExit({ how, error }: Exit): void {
    this.#stopWorker()
    if (!error) {
      this.#replaceWorker()
      return
    }
    if (how === 'crashed') this.#crashes.record()
    // If no worker has ever run, the files are deployed wrongly. If one has, they are only out of reach for now.
    const giveUp = how === 'crashed' ? this.#crashes.tooMany : !this.#anyWorkerHasRun
    if (giveUp) {
      this.#lifetime.end(toError(error))
    } else if (how === 'refused') {
      this.#hooks.onLoadFailure(error)
      setTimeout(() => this.#replaceWorker(), ASSET_RETRY_MS)
    } else {
      this.#replaceWorker()
    }
  }
}
