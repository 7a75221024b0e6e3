/** The link between a test's tabs and its server. */
export class Network {
  #isOffline = false
  readonly #listeners = new Set<() => void>()

  get isOffline(): boolean {
    return this.#isOffline
  }

  /** Tells the listeners even if nothing changes, since a tab that hears that it is online cuts its pauses short. */
  setOffline(isOffline: boolean): void {
    this.#isOffline = isOffline
    for (const listener of this.#listeners) listener()
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }
}

export const OFFLINE = 'the test server is offline'
