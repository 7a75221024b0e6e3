/** Plays a role until it is resigned or fails. It may return something to await before the page lines up again. */
type Play = (resigned: AbortSignal) => Promise<(() => Promise<void>) | undefined>

/**
 * A Web Lock that the page wants. The page holds it, not a worker, because only then does
 * Chrome keep from freezing the tab.
 */
export class Role {
  readonly name: string
  held = false
  readonly #play: Play
  #want: AbortController | undefined
  /** Aborting it takes the page out of the line, to steal the lock instead. */
  #patience = new AbortController()
  #done: Promise<unknown> = Promise.resolve()

  /** `play` runs whenever the lock is won. When it settles or the lock is stolen, the page lines up again. */
  constructor(name: string, play: Play) {
    this.name = name
    this.#play = play
  }

  seek(onRefusal: (error: unknown) => void): void {
    if (this.#want) return
    this.#want = new AbortController()
    const { signal } = this.#want
    const loop = async () => {
      for (let steal = false; !signal.aborted; ) steal = await this.#takeTurn(signal, steal)
    }
    this.#done = loop().catch((error) => signal.aborted || onRefusal(error))
  }

  /** Takes the role from a holder that has gone silent. */
  seize(): void {
    if (!this.held) this.#patience.abort()
  }

  /** Gives the role up, and resolves when the lock is free. */
  async resign(): Promise<void> {
    this.#want?.abort()
    this.#want = undefined
    await this.#done
  }

  /** Returns whether to steal the lock next. */
  async #takeTurn(resigned: AbortSignal, steal: boolean): Promise<boolean> {
    const patience = new AbortController()
    const over = AbortSignal.any([resigned, patience.signal])
    let playing: ReturnType<Play> | undefined
    this.#patience = patience
    try {
      const rest = await navigator.locks.request(this.name, steal ? { steal } : { signal: over }, () => {
        if (over.aborted) return
        this.held = true
        playing = this.#play(over).finally(() => {
          this.held = false
        })
        return playing
      })
      await rest?.()
      return false
    } catch (error) {
      if (!(error instanceof DOMException && error.name === 'AbortError')) throw error
      // Either the page left the line, or its lock was stolen.
      const seizing = patience.signal.aborted
      patience.abort()
      await playing
      return seizing
    }
  }
}

export function aborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve()
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }))
}

/** Resolves after a time, or as soon as the signal aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return aborted(AbortSignal.any([signal, AbortSignal.timeout(ms)]))
}
