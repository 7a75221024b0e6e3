import { type TabstepError, toError } from './errors.js'
import type { Exit } from './protocol.js'
import { aborted } from './role.js'
import { spawnStore } from './spawn.js'

/** How long a store may take to finish its request and close, before it is ended. Either is safe. */
const GRACE_MS = 1000

/** A store that crashes so often within a minute will go on crashing. */
const MAX_CRASHES = 3

/** Hosts the store for each term in which this page leads. */
export class Leader {
  readonly #scope: string
  #worker: Worker | undefined
  #crashes: number[] = []

  constructor(scope: string) {
    this.#scope = scope
  }

  /** Runs one term. Returns an error if another would fare no better. */
  async host(resigned: AbortSignal): Promise<TabstepError | undefined> {
    const { how, error } = await new Promise<Exit>((resolve) => {
      const worker = spawnStore({ scope: this.#scope, id: crypto.randomUUID() }, resolve)
      this.#worker = worker
      this.#abandon = () => resolve({ how: 'closed' })
      aborted(resigned).then(() => {
        worker.postMessage('close')
        setTimeout(() => resolve({ how: 'closed' }), GRACE_MS)
      })
    })
    this.#worker?.terminate()
    if (how === 'crashed')
      this.#crashes = [...this.#crashes.filter((at) => at > Date.now() - 60_000), Date.now()]
    return error && (how === 'refused' || this.#crashes.length > MAX_CRASHES) ? toError(error) : undefined
  }

  #abandon = () => {}

  /** Ends the store without waiting, for a page that is about to stop running. */
  abandon(): void {
    this.#worker?.terminate()
    this.#abandon()
  }
}
