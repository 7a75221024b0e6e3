import { showValue, TabstepError } from './errors.js'

/** A set of the app's callbacks. One that throws is reported, and stops no other. */
export class Listeners<T> {
  // Each is wrapped, so that a function added twice must be removed twice.
  readonly #entries = new Set<{ listener: (value: T) => void }>()

  get size(): number {
    return this.#entries.size
  }

  add(listener: (value: T) => void): () => void {
    checkListener(listener)
    const entry = { listener }
    this.#entries.add(entry)
    return () => {
      this.#entries.delete(entry)
    }
  }

  notify(value: T): void {
    const notifyNow = this.prepareNotify(value)
    notifyNow()
  }

  /**
   * Returns a function that does `notify` later. It calls only the listeners that are there both now and
   * then, so a listener that is added meanwhile is not told twice.
   */
  prepareNotify(value: T): () => void {
    const entries = [...this.#entries]
    return () => {
      for (const entry of entries) {
        if (this.#entries.has(entry)) runIsolated(() => entry.listener(value))
      }
    }
  }
}

export function checkListener(listener: unknown): void {
  if (typeof listener !== 'function') {
    throw new TabstepError('invalid-value', `a listener is a function, not ${showValue(listener)}`)
  }
}

/** Runs one piece of work among several. If it throws, that is reported, and the others go on. */
export function runIsolated<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    report(error)
    return undefined
  }
}

/** Node has no `reportError`. There the error is left uncaught, which fails a run of tests. */
function report(error: unknown): void {
  if (typeof reportError === 'function') {
    reportError(error)
    return
  }
  queueMicrotask(() => {
    throw error
  })
}
