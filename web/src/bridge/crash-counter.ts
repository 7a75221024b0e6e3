/** A worker that crashes more often within a minute will go on crashing. */
const MAX_CRASHES = 3

/** The recent crashes of one kind of worker. */
export class Crashes {
  #times: number[] = []

  /** Notes one, and returns whether to give up. */
  add(): boolean {
    this.#times = [...this.#times.filter((at) => at > Date.now() - 60_000), Date.now()]
    return this.#times.length > MAX_CRASHES
  }
}
