/** Plays a role until it is resigned or fails. It may return something to await before the page lines up again. */
type Play = (resigned: AbortSignal) => Promise<(() => Promise<void>) | undefined>

/**
 * A Web Lock that the page wants. The page holds it, not a worker, because only then does
 * Chrome keep from freezing the tab.
 */
export class Role {
  readonly #name: string
  readonly #play: Play
  #want: AbortController | undefined
  #done: Promise<unknown> = Promise.resolve()

  /** `play` runs whenever the lock is won. When it settles, the page lines up again. */
  constructor(name: string, play: Play) {
    this.#name = name
    this.#play = play
  }

  seek(onRefusal: (error: unknown) => void): void {
    if (this.#want) return
    this.#want = new AbortController()
    const { signal } = this.#want
    const loop = async () => {
      while (!signal.aborted) {
        const rest = await navigator.locks.request(this.#name, { signal }, () =>
          signal.aborted ? undefined : this.#play(signal),
        )
        await rest?.()
      }
    }
    this.#done = loop().catch((error) => signal.aborted || onRefusal(error))
  }

  /** Gives the role up, and resolves when the lock is free. */
  async resign(): Promise<void> {
    this.#want?.abort()
    this.#want = undefined
    await this.#done
  }
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }))
}

/** Resolves after a time, or as soon as the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return signal.aborted ? Promise.resolve() : aborted(AbortSignal.any([signal, AbortSignal.timeout(ms)]))
}
