import type { TabstepError } from './errors.js'

/** The time for which something is open. Once it ends, all that waits or asks fails with one reason (W1). */
export class Lifetime {
  #reason: TabstepError | undefined
  readonly #watchers = new Set<(reason: TabstepError) => void>()

  readonly #ended = new AbortController()
  /** Aborts at the end, with its reason. */
  readonly signal = this.#ended.signal

  get reason(): TabstepError | undefined {
    return this.#reason
  }

  check(): void {
    if (this.#reason) throw this.#reason
  }

  /** Calls `watcher` at the end, or now if that has passed. Returns a function that stops watching. */
  watch(watcher: (reason: TabstepError) => void): () => void {
    if (this.#reason) watcher(this.#reason)
    else this.#watchers.add(watcher)
    return () => {
      this.#watchers.delete(watcher)
    }
  }

  /** Starts `work` unless the end has passed, and waits for whichever comes first. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    this.check()
    let unwatch = () => {}
    const ended = new Promise<never>((_, reject) => {
      unwatch = this.watch(reject)
    })
    try {
      return await Promise.race([work(), ended])
    } finally {
      unwatch()
    }
  }

  end(reason: TabstepError): void {
    if (this.#reason) return
    this.#reason = reason
    this.#ended.abort(reason)
    for (const watcher of this.#watchers) watcher(reason)
    this.#watchers.clear()
  }
}
