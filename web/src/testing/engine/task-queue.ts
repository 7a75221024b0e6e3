import { runUntimed } from './stopwatch.js'

/** Runs one site's calls into Go, one to each turn of the event loop. It knows when none is left. */
export class TaskQueue {
  readonly #tasks: (() => void)[] = []
  readonly #timers = new Map<string, NodeJS.Timeout>()
  readonly #onError: (error: unknown) => void
  #whenDrained: (() => void)[] = []
  #isStopped = false

  constructor(onError: (error: unknown) => void) {
    this.#onError = onError
  }

  add(task: () => void): void {
    if (this.#isStopped) return
    this.#tasks.push(task)
    if (this.#tasks.length === 1) setImmediate(() => this.#runFirst())
  }

  /** Adds a task after a delay, in the place of any that waits under that name. A negative delay only cancels. */
  addAfter(name: string, delayMs: number, task: () => void): void {
    clearTimeout(this.#timers.get(name))
    this.#timers.delete(name)
    if (delayMs === 0) this.add(task)
    if (delayMs <= 0 || this.#isStopped) return
    const timer = setTimeout(() => this.add(task), Math.ceil(delayMs))
    this.#timers.set(name, timer)
  }

  whenDrained(listener: () => void): void {
    if (this.#tasks.length === 0) listener()
    else this.#whenDrained.push(listener)
  }

  stop(): void {
    this.#isStopped = true
    for (const timer of this.#timers.values()) clearTimeout(timer)
  }

  #runFirst(): void {
    if (this.#isStopped) return
    try {
      // The task stays in the queue while it runs, so that those which it adds start no second loop.
      runUntimed(this.#tasks[0] as () => void)
    } catch (error) {
      this.#onError(error)
    }
    this.#tasks.shift()
    if (this.#tasks.length > 0) setImmediate(() => this.#runFirst())
    else for (const listener of this.#whenDrained.splice(0)) listener()
  }
}
