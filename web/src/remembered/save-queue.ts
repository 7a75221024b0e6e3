/** The first save waits this long, so that it does not compete with the page's first paint. */
const FIRST_DELAY_MS = 100

/** A save reads its query again. So after each round of saves comes a pause of this many times its length. */
const PAUSE_FACTOR = 10
const MIN_PAUSE_MS = 1000
const MAX_PAUSE_MS = 30_000

/** Saves wait until there has been no write for this long, so that their reads do not hold up the user's next. */
const QUIET_MS = 1000

export interface Saveable {
  save(): Promise<void>
}

/** Saves results one at a time, in rounds, and only while the page is visible. */
export class SaveQueue {
  readonly #due = new Set<Saveable>()
  /** True from the moment that a round is planned until it is over. */
  #isBusy = false
  #pauseEndsAt = 0

  constructor(signal: AbortSignal) {
    document.addEventListener('visibilitychange', () => this.#planRound(), { signal })
  }

  add(query: Saveable): void {
    this.#due.add(query)
    this.#planRound()
  }

  remove(query: Saveable): void {
    this.#due.delete(query)
  }

  /** Ends the round that is under way, and puts the next one off. */
  onWrite(): void {
    this.#pauseUntil(performance.now() + QUIET_MS)
  }

  #pauseUntil(time: number): void {
    this.#pauseEndsAt = Math.max(this.#pauseEndsAt, time)
  }

  #planRound(): void {
    if (this.#isBusy || this.#due.size === 0 || document.hidden) return
    this.#isBusy = true
    setTimeout(() => this.#runRound(), Math.max(FIRST_DELAY_MS, this.#pauseEndsAt - performance.now()))
  }

  async #runRound(): Promise<void> {
    const began = performance.now()
    const saved = new Set<Saveable>()
    // A query that becomes due during the round joins it, unless it has had its turn.
    for (const query of this.#due) {
      if (document.hidden || performance.now() < this.#pauseEndsAt) break
      if (saved.has(query)) continue
      saved.add(query)
      this.#due.delete(query)
      // A result that cannot be saved, as when the quota is full, only makes the next start slower.
      await query.save().catch(() => {})
    }
    const now = performance.now()
    const pause = Math.max(MIN_PAUSE_MS, PAUSE_FACTOR * (now - began))
    if (saved.size > 0) this.#pauseUntil(now + Math.min(pause, MAX_PAUSE_MS))
    this.#isBusy = false
    this.#planRound()
  }
}
