/** How long a stream of messages may keep the next step waiting, unless the last step took longer. */
const MAX_WAIT_MS = 10

/**
 * A message of a BroadcastChannel takes several tasks of the event loop to reach its listener, even if it
 * came long ago.
 */
const QUIET_TASKS = 4

/**
 * Runs the steps of a module's long work, each after the messages that came during the one before. A
 * worker cannot ask whether any is waiting, so this yields until several tasks in a row bring none.
 */
export class Stepper {
  readonly #step: () => void
  /** Unlike a timer, a message is neither delayed nor throttled in a hidden tab. */
  readonly #taskChannel = new MessageChannel()
  /** When the step was asked for. It is undefined if none is wanted. */
  #wantedAt: number | undefined
  /** How many tasks have passed since the last message. */
  #quietTasks = 0
  #lastStepMs = 0
  #delayTimer: ReturnType<typeof setTimeout> | undefined

  constructor(step: () => void) {
    this.#step = step
    this.#taskChannel.port1.onmessage = () => this.#onTask()
  }

  /** Asks for one step, after a delay. A later call replaces that delay. */
  readonly stepAfter = (delayMs: number): void => {
    clearTimeout(this.#delayTimer)
    if (this.#wantedAt !== undefined) return
    if (delayMs > 0) {
      this.#delayTimer = setTimeout(this.stepAfter, delayMs, 0)
      return
    }
    this.#wantedAt = performance.now()
    this.#quietTasks = 0
    this.#queueTask()
  }

  /** Call it before the module is given a message. */
  onMessage(): void {
    this.#quietTasks = 0
  }

  close(): void {
    clearTimeout(this.#delayTimer)
    this.#taskChannel.port1.close()
  }

  #queueTask(): void {
    this.#taskChannel.port2.postMessage(undefined)
  }

  #onTask(): void {
    if (this.#wantedAt === undefined) return
    const now = performance.now()
    const mayWait = now - this.#wantedAt < Math.max(MAX_WAIT_MS, this.#lastStepMs)
    this.#quietTasks++
    if (this.#quietTasks < QUIET_TASKS && mayWait) {
      this.#queueTask()
      return
    }
    this.#wantedAt = undefined
    this.#step()
    this.#lastStepMs = performance.now() - now
  }
}
