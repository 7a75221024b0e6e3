import { type TabstepError, toError } from '../base/errors.js'
import { requestLock } from '../tabs/locks.js'
import { pause, whenAborted } from '../tabs/signals.js'
import type { Assets } from './assets.js'
import { CrashCounter } from './crash-counter.js'
import { spawnWorker } from './spawn.js'
import type { Exit, FirstMessage, Start, Stop } from './worker-messages.js'

/** How long a store may take to finish its request and close, before its worker is terminated. Either is safe. */
const CLOSE_TIMEOUT_MS = 1000

/** How long a worker's `Exit` message may lag the release of its lock. */
const EXIT_MESSAGE_DELAY_MS = 200

/** A standby's worker starts this late, so that it slows neither its page's start nor a handover. */
const STANDBY_DELAY_MS = 1000

/** A worker holds no lock while it stands by. If it is this slow to take one for its term, it has died unnoticed. */
const STANDBY_ANSWER_MS = 5000

const SILENT_CRASH: Exit = {
  how: 'crashed',
  error: { code: 'internal', message: 'the store worker ended without a word' },
}

/** Runs the store's worker for each term in which this page is the leader. */
export class StoreHost {
  readonly #scope: string
  readonly #assets: Assets
  readonly #rests: boolean
  readonly #crashes = new CrashCounter()
  #worker: Worker | undefined
  /** Takes the worker's last message of a term. Between terms it is undefined. */
  #onExit: ((exit: Exit) => void) | undefined
  #endTermNow = () => {}

  /**
   * A page that `rests` ends a term each time that it is hidden. It keeps its worker for the next,
   * which is quicker, and needs no network when the page comes back offline.
   */
  constructor(scope: string, assets: Assets, { rests }: { rests: boolean }) {
    this.#scope = scope
    this.#assets = assets
    this.#rests = rests
  }

  /** Runs the store until `released` aborts or its worker exits. Returns an error if another term would fail too. */
  async runTerm(
    released: AbortSignal,
    { allowsMemory }: { allowsMemory: boolean },
  ): Promise<TabstepError | undefined> {
    const term = new AbortController()
    if (this.#worker && !this.#rests) this.#endTermIfSilent(this.#worker, term.signal)
    const { how, error } = await this.#waitForExit(this.#startTerm(allowsMemory), released, term.signal)
    term.abort()
    this.#onExit = undefined
    if (how !== 'rested') this.#terminateWorker()
    if (!error) return undefined
    if (how === 'refused') return toError(error)
    this.#crashes.record()
    return this.#crashes.tooMany ? toError(error) : undefined
  }

  /** Has a worker get ready for a term, without the file. If that has failed by then, the term starts its own. */
  async standBy(released: AbortSignal): Promise<undefined> {
    await pause(STANDBY_DELAY_MS, released)
    if (released.aborted) return
    try {
      this.#worker ??= this.#spawn({ scope: this.#scope, standBy: true })
    } catch {
      // The term will meet the same error, and report it.
    }
    await whenAborted(released)
  }

  /** Ends the store without waiting, for a page that is about to stop running or has closed the database. */
  terminate(): void {
    this.#terminateWorker()
    this.#endTermNow()
  }

  #startTerm(memory: boolean): Worker {
    const start = { scope: this.#scope, id: crypto.randomUUID(), memory, rests: this.#rests }
    if (this.#worker) {
      this.#worker.postMessage({ ...start, wasm: this.#assets['store.wasm'] } satisfies Start)
      return this.#worker
    }
    this.#worker = this.#spawn(start)
    return this.#worker
  }

  #spawn(start: FirstMessage): Worker {
    const worker = spawnWorker('store', this.#assets, start, (exit) => {
      if (worker !== this.#worker) return
      if (this.#onExit) this.#onExit(exit)
      else this.#terminateWorker()
    })
    return worker
  }

  #endTermIfSilent(standby: Worker, termEnded: AbortSignal): void {
    const timer = setTimeout(() => this.#endTermNow(), STANDBY_ANSWER_MS)
    standby.addEventListener('message', () => clearTimeout(timer), { signal: termEnded })
    termEnded.addEventListener('abort', () => clearTimeout(timer))
  }

  /** Asks the worker to stop once `released` aborts, and resolves with how the term ended. */
  #waitForExit(worker: Worker, released: AbortSignal, termEnded: AbortSignal): Promise<Exit> {
    return new Promise((resolve) => {
      let workerLockReleased: Promise<unknown> = Promise.resolve()
      this.#onExit = (exit) => {
        // After an orderly stop, wait for the worker's own lock as well, so that the term leaves no lock behind.
        const isOrderly = !exit.error && released.aborted
        if (isOrderly) workerLockReleased.then(() => resolve(exit))
        else resolve(exit)
      }
      this.#endTermNow = () => resolve({ how: 'closed' })

      // The worker sends the name of a lock that it holds for the term. The release of that lock is the only
      // sign of a silent crash: a store may be busy for long, so an unanswered ping would prove nothing.
      const onLockName = ({ data }: MessageEvent) => {
        if (typeof data !== 'string') return
        const onReleased = () => void setTimeout(resolve, EXIT_MESSAGE_DELAY_MS, SILENT_CRASH)
        workerLockReleased = watchLockRelease(data, termEnded, onReleased).catch(() => {})
      }
      worker.addEventListener('message', onLockName, { signal: termEnded })

      whenAborted(released).then(() => {
        if (termEnded.aborted) return
        worker.postMessage((this.#rests ? 'rest' : 'close') satisfies Stop)
        setTimeout(() => resolve({ how: 'closed' }), CLOSE_TIMEOUT_MS)
      })
    })
  }

  #terminateWorker(): void {
    this.#worker?.terminate()
    this.#worker = undefined
  }
}

/**
 * Calls `onReleased` when a lock that is held now is let go. A lock that looks free from the start is
 * ignored: once all site data has been cleared, Chromium keeps new workers' locks apart from the page's.
 */
async function watchLockRelease(name: string, signal: AbortSignal, onReleased: () => void): Promise<void> {
  const free = await requestLock(name, { ifAvailable: true }, (lock) => !!lock)
  if (!free) await requestLock(name, { signal }, onReleased)
}
