/** A worker that crashes more often than this within `PERIOD_MS` would go on crashing. */
const MAX_CRASHES = 3
const PERIOD_MS = 60_000

/** Counts the recent crashes of one kind of worker. */
export class CrashCounter {
  #times: number[] = []

  record(): void {
    const now = Date.now()
    const recent = this.#times.filter((time) => time > now - PERIOD_MS)
    this.#times = [...recent, now]
  }

  /** Whether, as of the last crash, there have been too many to start the worker again. */
  get tooMany(): boolean {
    return this.#times.length > MAX_CRASHES
  }
}
