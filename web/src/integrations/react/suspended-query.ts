// React keeps no state for a component that suspends as it mounts, and never says that it has given a
// render up. So the subscription that such a render waits for is kept here, for as long as renders ask.

import type { Recipe, Scope } from '../../api/live.js'
import type { Watchable } from '../../index.js'
import type { HeadStart } from '../shared/query-request.js'

/** After this long, React is woken, so that it asks again if it still cares. After as long again, the lease ends. */
const TERM_MS = 5000

const leases = new WeakMap<Scope, Map<string, unknown>>()

export class Lease<T> implements HeadStart<T> {
  readonly live: Watchable<T>
  #waiting: { promise: Promise<void>; wake(): void } | undefined
  #timer: ReturnType<typeof setTimeout> | undefined
  #end: (() => void) | undefined

  /** Begins or renews the lease of a query. */
  static of<T>(recipe: Recipe<T>): Lease<T> {
    const all = leases.get(recipe.scope) ?? new Map<string, unknown>()
    const key = `${recipe.limit} ${recipe.key}`
    const lease = (all.get(key) as Lease<T> | undefined) ?? new Lease(recipe, () => all.delete(key))
    leases.set(recipe.scope, all.set(key, lease))
    lease.#renew()
    return lease
  }

  private constructor(recipe: Recipe<T>, forget: () => void) {
    this.live = recipe.make()
    const stop = this.live.subscribe(() => this.live.settled && this.#wake())
    this.#end = () => {
      this.#end = undefined
      clearTimeout(this.#timer)
      forget()
      this.#wake()
      // Whoever took it has subscribed by then.
      queueMicrotask(stop)
    }
  }

  /** Resolves when it is worth rendering again. */
  get woken(): Promise<void> {
    if (!this.#waiting) {
      let wake = () => {}
      const promise = new Promise<void>((resolve) => {
        wake = resolve
      })
      this.#waiting = { promise, wake }
    }
    return this.#waiting.promise
  }

  take(): Watchable<T> | undefined {
    if (!this.#end) return undefined
    this.#end()
    return this.live
  }

  #renew(): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => {
      this.#wake()
      this.#timer = setTimeout(() => this.#end?.(), TERM_MS)
    }, TERM_MS)
  }

  #wake(): void {
    this.#waiting?.wake()
    this.#waiting = undefined
  }
}
