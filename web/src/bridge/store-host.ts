import { type TabstepError, toError } from '../api/errors.js'
import { aborted } from '../tabs/role.js'
import type { Assets } from './assets.js'
import { Crashes } from './crash-counter.js'
import type { Exit, Start, Stop } from './protocol.js'
import { spawn } from './spawn.js'

/** How long a store may take to finish its request and close, before it is ended. Either is safe. */
const GRACE_MS = 1000

/** How long a worker's last message may lag the release of its lock. */
const LAST_WORD_MS = 200

const VANISHED: Exit = {
  how: 'crashed',
  error: { code: 'internal', message: 'the store worker ended without a word' },
}

/** Hosts the store for each term in which this page leads. */
export class Leader {
  readonly #scope: string
  readonly #assets: Assets
  readonly #rests: boolean
  readonly #crashes = new Crashes()
  #worker: Worker | undefined
  /** Hears the worker's last message of a term. Between terms it is undefined. */
  #onExit: ((exit: Exit) => void) | undefined
  #abandon = () => {}

  /**
   * A page that `rests` ends a term each time that it is hidden. It keeps its worker for the next,
   * which is quicker, and needs no network when the page comes back offline.
   */
  constructor(scope: string, assets: Assets, rests: boolean) {
    this.#scope = scope
    this.#assets = assets
    this.#rests = rests
  }

  /** Runs one term, without OPFS if `memory` allows and it must. Returns an error if another would fare no better. */
  async host(resigned: AbortSignal, memory: boolean): Promise<TabstepError | undefined> {
    const over = new AbortController()
    const { how, error } = await new Promise<Exit>((resolve) => {
      let gone: Promise<unknown> = Promise.resolve()
      const worker = this.#startTerm(memory)
      this.#onExit = (exit) => {
        if (!exit.error && resigned.aborted) gone.then(() => resolve(exit))
        else resolve(exit)
      }
      this.#abandon = () => resolve({ how: 'closed' })
      // The worker names a lock that it holds for the term. A store may be busy for long, so silence proves nothing.
      const hearLock = ({ data }: MessageEvent) => {
        if (typeof data !== 'string') return
        const ended = () => void setTimeout(resolve, LAST_WORD_MS, VANISHED)
        gone = watchLock(data, over.signal, ended).catch(() => {})
      }
      worker.addEventListener('message', hearLock, { signal: over.signal })
      aborted(resigned).then(() => {
        if (over.signal.aborted) return
        worker.postMessage((this.#rests ? 'rest' : 'close') satisfies Stop)
        setTimeout(() => resolve({ how: 'closed' }), GRACE_MS)
      })
    })
    over.abort()
    this.#onExit = undefined
    if (how !== 'rested') this.#endWorker()
    return error && (how === 'refused' || this.#crashes.add()) ? toError(error) : undefined
  }

  /** Ends the store without waiting, for a page that is about to stop running or has closed the database. */
  abandon(): void {
    this.#endWorker()
    this.#abandon()
  }

  #startTerm(memory: boolean): Worker {
    const start = { scope: this.#scope, id: crypto.randomUUID(), memory, rests: this.#rests }
    if (this.#worker) {
      this.#worker.postMessage({ ...start, wasm: this.#assets['store.wasm'] } satisfies Start)
      return this.#worker
    }
    const worker = spawn('store', this.#assets, start, (exit) => {
      if (worker !== this.#worker) return
      if (this.#onExit) this.#onExit(exit)
      else this.#endWorker()
    })
    this.#worker = worker
    return worker
  }

  #endWorker(): void {
    this.#worker?.terminate()
    this.#worker = undefined
  }
}

/**
 * Calls `released` when a lock that is held now is let go. Once all site data has been cleared, Chromium
 * gives new workers other locks than the page's, and so one that looks free from the start tells nothing.
 */
async function watchLock(name: string, signal: AbortSignal, released: () => void): Promise<void> {
  const free = await navigator.locks.request(name, { ifAvailable: true }, (lock) => !!lock)
  if (!free) await navigator.locks.request(name, { signal }, released)
}
