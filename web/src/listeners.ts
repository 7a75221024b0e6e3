import { show, TabstepError } from './errors.js'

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
    for (const entry of [...this.#entries]) {
      if (this.#entries.has(entry)) call(entry.listener, value)
    }
  }
}

export function checkListener(listener: unknown): void {
  if (typeof listener !== 'function') {
    throw new TabstepError('invalid-value', `a listener is a function, not ${show(listener)}`)
  }
}

export function call<T>(listener: (value: T) => void, value: T): void {
  try {
    listener(value)
  } catch (error) {
    reportError(error)
  }
}
