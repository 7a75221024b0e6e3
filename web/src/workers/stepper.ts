/** How long a stream of messages may keep the next step waiting, unless the last step took longer. */
const WAIT_MS = 10

/** A message of a BroadcastChannel takes several turns to reach its listener, even if it came long ago. */
const QUIET_TURNS = 4

/**
 * Runs the steps of a module's long work, each after the messages that came during the one before. A
 * worker cannot ask whether any is waiting, so this yields until some turns of its event loop bring none.
 */
export class Stepper {
  readonly #step: () => void
  /** Unlike a timer, a message is neither delayed nor throttled in a hidden tab. */
  readonly #turns = new MessageChannel()
  /** When the step was asked for. It is undefined if none is wanted. */
  #wantedAt: number | undefined
  #quietTurns = 0
  #lastStepMs = 0
  #restTimer: ReturnType<typeof setTimeout> | undefined

  constructor(step: () => void) {
    this.#step = step
    this.#turns.port1.onmessage = () => this.#turn()
  }

  /** Asks for one step, after a rest of so many milliseconds. A later call replaces that rest. */
  readonly stepAfter = (restMs: number): void => {
    clearTimeout(this.#restTimer)
    if (this.#wantedAt !== undefined) return
    if (restMs > 0) {
      this.#restTimer = setTimeout(this.stepAfter, restMs, 0)
      return
    }
    this.#wantedAt = performance.now()
    this.#quietTurns = 0
    this.#yield()
  }

  /** Call it before the module is given a message. */
  noteMessage(): void {
    this.#quietTurns = 0
  }

  close(): void {
    clearTimeout(this.#restTimer)
    this.#turns.port1.close()
  }

  #yield(): void {
    this.#turns.port2.postMessage(undefined)
  }

  #turn(): void {
    if (this.#wantedAt === undefined) return
    const now = performance.now()
    const mayWait = now - this.#wantedAt < Math.max(WAIT_MS, this.#lastStepMs)
    this.#quietTurns++
    if (this.#quietTurns < QUIET_TURNS && mayWait) {
      this.#yield()
      return
    }
    this.#wantedAt = undefined
    this.#step()
    this.#lastStepMs = performance.now() - now
  }
}
