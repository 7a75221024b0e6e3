import type { Assets } from './assets.js'
import { Crashes } from './crashes.js'
import { type TabstepError, toError } from './errors.js'
import type { Exit } from './protocol.js'
import { aborted } from './role.js'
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
  readonly #crashes = new Crashes()
  #worker: Worker | undefined

  constructor(scope: string, assets: Assets) {
    this.#scope = scope
    this.#assets = assets
  }

  /** Runs one term, without OPFS if `memory` allows and it must. Returns an error if another would fare no better. */
  async host(resigned: AbortSignal, memory: boolean): Promise<TabstepError | undefined> {
    const over = new AbortController()
    const { how, error } = await new Promise<Exit>((resolve) => {
      let gone: Promise<unknown> = Promise.resolve()
      const start = { scope: this.#scope, id: crypto.randomUUID(), memory }
      const worker = spawn('store', this.#assets, start, (exit) =>
        exit.how === 'closed' && resigned.aborted ? gone.then(() => resolve(exit)) : resolve(exit),
      )
      this.#worker = worker
      this.#abandon = () => resolve({ how: 'closed' })
      // The worker names a lock that it holds for life. A store may be busy for long, so silence proves nothing.
      worker.addEventListener('message', ({ data }) => {
        if (typeof data !== 'string') return
        const ended = () => void setTimeout(resolve, LAST_WORD_MS, VANISHED)
        gone = watchLock(data, over.signal, ended).catch(() => {})
      })
      aborted(resigned).then(() => {
        worker.postMessage('close')
        setTimeout(() => resolve({ how: 'closed' }), GRACE_MS)
      })
    })
    over.abort()
    this.#worker?.terminate()
    return error && (how === 'refused' || this.#crashes.add()) ? toError(error) : undefined
  }

  #abandon = () => {}

  /** Ends the store without waiting, for a page that is about to stop running. */
  abandon(): void {
    this.#worker?.terminate()
    this.#abandon()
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
