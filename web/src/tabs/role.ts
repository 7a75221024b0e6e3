/** Plays a role until it is resigned or fails. It may return something to await before the page lines up again. */
type Play = (resigned: AbortSignal) => Promise<(() => Promise<void>) | undefined>

/**
 * How a page asks for a lock. One that may be suspended asks only `ifFree`, because from the line
 * it would win the lock in its sleep.
 */
export type Manner = 'inLine' | 'ifFree'

/** How soon a page that is not in line asks again. */
const ASK_AGAIN_MS = 1000

/**
 * A Web Lock that the page wants. The page holds it, not a worker, because only then does
 * Chrome keep from freezing the tab.
 */
export class Role {
  readonly name: string
  held = false
  readonly #play: Play
  #want: AbortController | undefined
  #manner: Manner = 'inLine'
  /** Aborting it ends the present try at the lock, or the present hold on it. Another try follows. */
  #turn = new AbortController()
  #stealsNext = false
  #done: Promise<unknown> = Promise.resolve()

  /** `play` runs whenever the lock is won. When it settles or the lock is stolen, the page asks again. */
  constructor(name: string, play: Play) {
    this.name = name
    this.#play = play
  }

  /** Whether the page wants the lock, and does not have it. */
  get waiting(): boolean {
    return !!this.#want && !this.held
  }

  /** Asks for the lock until `resign` is called. A later call changes the manner, and keeps a lock that is held. */
  seek(manner: Manner, onRefusal: (error: unknown) => void): void {
    if (manner !== this.#manner && this.waiting) this.#turn.abort()
    this.#manner = manner
    if (this.#want) return
    this.#want = new AbortController()
    this.#stealsNext = false
    const { signal } = this.#want
    const loop = async () => {
      while (!signal.aborted) await this.#takeTurn(signal)
    }
    // Until the last turn is over, the page would find the lock taken by itself.
    this.#done = this.#done.then(loop).catch((error) => signal.aborted || onRefusal(error))
  }

  /** Takes the role from a holder that has gone silent. */
  seize(): void {
    if (!this.waiting) return
    this.#stealsNext = true
    this.#turn.abort()
  }

  /** Lets the next in line have the role, and goes on wanting it. */
  passOn(): void {
    if (this.held) this.#turn.abort()
  }

  /** Gives the role up, and resolves when the lock is free. */
  async resign(): Promise<void> {
    this.#want?.abort()
    this.#want = undefined
    await this.#done
  }

  async #takeTurn(resigned: AbortSignal): Promise<void> {
    const turn = new AbortController()
    const over = AbortSignal.any([resigned, turn.signal])
    const options = this.#lockOptions(over)
    let playing: ReturnType<Play> | undefined
    this.#turn = turn
    this.#stealsNext = false
    try {
      const rest = await navigator.locks.request(this.name, options, (lock) => {
        if (over.aborted) return
        if (!lock) return () => pause(ASK_AGAIN_MS, over)
        this.held = true
        playing = this.#play(over).finally(() => {
          this.held = false
        })
        return playing
      })
      await rest?.()
    } catch (error) {
      if (!(error instanceof DOMException && error.name === 'AbortError')) throw error
      // Either the page left the line, or its lock was stolen.
      turn.abort()
      await playing
    }
  }

  #lockOptions(signal: AbortSignal): LockOptions {
    if (this.#stealsNext) return { steal: true }
    return this.#manner === 'inLine' ? { signal } : { ifAvailable: true }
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
