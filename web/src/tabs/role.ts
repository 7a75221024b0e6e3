import { pause } from './signals.js'

/** Something to wait for after the lock is released, before the page asks for it again. */
export type Cooldown = () => Promise<void>

/** Does a role's work. `released` aborts when the page must give the role up. */
type Perform = (released: AbortSignal) => Promise<Cooldown | undefined>

/**
 * How a page asks for a lock. A page that may be suspended asks only `ifFree`, because in the lock's
 * queue it could be granted the lock while it is not running.
 */
export type LockRequestMode = 'queue' | 'ifFree'

/** Does as `navigator.locks.request` does. */
export type RequestLock = (
  name: string,
  options: LockOptions,
  use: (lock: Lock | null) => Cooldown | ReturnType<Perform> | undefined,
) => Promise<Cooldown | undefined>

/** How soon a page that asks `ifFree` asks again. */
const ASK_AGAIN_MS = 1000

/**
 * A job that one page does for all tabs: leader, owner of a collection, uploader, or standby. The page that has
 * the role's Web Lock does it. The page holds that lock, not a worker, because only then does Chrome
 * keep from freezing the tab.
 */
export class Role {
  readonly lockName: string
  held = false
  readonly #requestLock: RequestLock
  readonly #perform: Perform
  /** It exists from `request` until `resign`, which aborts it. */
  #wanted: AbortController | undefined
  #mode: LockRequestMode = 'queue'
  /** Aborting it ends the present wait for the lock, or the present hold on it. Another attempt follows. */
  #attempt = new AbortController()
  #stealOnNextAttempt = false
  /** Resolves when the page neither holds the lock nor waits for it. */
  #idle: Promise<unknown> = Promise.resolve()

  /** `perform` runs whenever the lock is won. When it settles or the lock is stolen, the page asks again. */
  constructor(requestLock: RequestLock, lockName: string, perform: Perform) {
    this.#requestLock = requestLock
    this.lockName = lockName
    this.#perform = perform
  }

  /** Whether the page wants the lock, and does not have it. */
  get waiting(): boolean {
    return !!this.#wanted && !this.held
  }

  /** Asks for the lock until `resign` is called. A later call changes the mode, and keeps a lock that is held. */
  request(mode: LockRequestMode, onRefusal: (error: unknown) => void): void {
    if (mode !== this.#mode && this.waiting) this.#attempt.abort()
    this.#mode = mode
    if (this.#wanted) return
    this.#wanted = new AbortController()
    this.#stealOnNextAttempt = false
    const resigned = this.#wanted.signal
    const keepTrying = async () => {
      while (!resigned.aborted) await this.#makeAttempt(resigned)
    }
    // Wait for the last attempt to end, or the page would find the lock taken by itself.
    this.#idle = this.#idle.then(keepTrying).catch((error) => {
      if (!resigned.aborted) onRefusal(error)
    })
  }

  /** Takes the role from a holder that has gone silent. */
  steal(): void {
    if (!this.waiting) return
    this.#stealOnNextAttempt = true
    this.#attempt.abort()
  }

  /** Lets the next page in the queue have the role, and goes on wanting it. */
  passOn(): void {
    if (this.held) this.#attempt.abort()
  }

  /** Gives the role up, and resolves when the lock is free. */
  async resign(): Promise<void> {
    this.#wanted?.abort()
    this.#wanted = undefined
    await this.#idle
  }

  /** Asks for the lock once, and performs the role if it is granted. */
  async #makeAttempt(resigned: AbortSignal): Promise<void> {
    const attempt = new AbortController()
    const released = AbortSignal.any([resigned, attempt.signal])
    const options = this.#lockOptions(released)
    let performing: ReturnType<Perform> | undefined
    this.#attempt = attempt
    this.#stealOnNextAttempt = false
    try {
      const cooldown = await this.#requestLock(this.lockName, options, (lock) => {
        if (released.aborted) return
        if (!lock) return () => pause(ASK_AGAIN_MS, released)
        this.held = true
        performing = this.#perform(released).finally(() => {
          this.held = false
        })
        return performing
      })
      await cooldown?.()
    } catch (error) {
      // The request aborts if the page leaves the queue, or if its lock is stolen.
      const wasAborted = error instanceof DOMException && error.name === 'AbortError'
      if (!wasAborted) throw error
      attempt.abort()
      await performing
    }
  }

  #lockOptions(signal: AbortSignal): LockOptions {
    if (this.#stealOnNextAttempt) return { steal: true }
    return this.#mode === 'queue' ? { signal } : { ifAvailable: true }
  }
}
