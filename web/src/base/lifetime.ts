import type { TabstepError } from './errors.js'

/**
 * The time for which something is open, such as a database or a run of a source. Once it ends, every
 * call that is waiting and every later call fails with the same reason. That is law W1 of docs/internals/laws.md.
 */
export class Lifetime {
  #endReason: TabstepError | undefined
  readonly #listeners = new Set<(reason: TabstepError) => void>()

  readonly #controller = new AbortController()
  /** Aborts at the end, with its reason. */
  readonly signal = this.#controller.signal

  get hasEnded(): boolean {
    return this.#endReason !== undefined
  }

  get endReason(): TabstepError | undefined {
    return this.#endReason
  }

  throwIfEnded(): void {
    if (this.#endReason) throw this.#endReason
  }

  /** Calls `listener` at the end, or now if that has passed. Returns a function that removes it. */
  onEnd(listener: (reason: TabstepError) => void): () => void {
    if (this.#endReason) listener(this.#endReason)
    else this.#listeners.add(listener)
    return () => {
      this.#listeners.delete(listener)
    }
  }

  /** Starts `work` and settles as it does, but rejects as soon as the lifetime has ended. */
  async whileOpen<T>(work: () => Promise<T>): Promise<T> {
    this.throwIfEnded()
    let removeListener = () => {}
    const ended = new Promise<never>((_, reject) => {
      removeListener = this.onEnd(reject)
    })
    try {
      return await Promise.race([work(), ended])
    } finally {
      removeListener()
    }
  }

  /** Only the first call counts. */
  end(reason: TabstepError): void {
    if (this.#endReason) return
    this.#endReason = reason
    this.#controller.abort(reason)
    for (const listener of this.#listeners) listener(reason)
    this.#listeners.clear()
  }
}
