// React keeps no state for a component that suspends as it mounts, and never says that it has given a
// render up. So the subscription that such a render waits for is kept here, for as long as renders ask.

import type { DatabaseContext } from '../../api/context.js'
import type { QueryKey } from '../../api/live.js'
import { type Deferred, newDeferred } from '../../base/deferred.js'
import type { Watchable } from '../../index.js'
import type { AnyResult, SuspendedSubscription } from '../bindings/query-request.js'

/**
 * After this long with no render, React is woken, and renders again if it still cares. After as long
 * again, the query expires.
 */
const IDLE_MS = 5000

/** For each database, its suspended queries by their limit and key. */
const suspendedQueries = new WeakMap<DatabaseContext, Map<string, unknown>>()

export class SuspendedQuery<T extends AnyResult> implements SuspendedSubscription<T> {
  readonly query: Watchable<T>
  #nextRender: Deferred | undefined
  #idleTimer: ReturnType<typeof setTimeout> | undefined
  #ended = false
  readonly #unsubscribe: () => void
  readonly #unregister: () => void

  /** Every render that waits for the query calls this, which keeps it from expiring. */
  static startOrRenew<T extends AnyResult>(queryKey: QueryKey<T>): SuspendedQuery<T> {
    const ofDatabase = suspendedQueries.get(queryKey.context) ?? new Map<string, unknown>()
    suspendedQueries.set(queryKey.context, ofDatabase)
    const key = `${queryKey.limit} ${queryKey.text}`
    const existing = ofDatabase.get(key) as SuspendedQuery<T> | undefined
    const suspended = existing ?? new SuspendedQuery(queryKey, () => ofDatabase.delete(key))
    ofDatabase.set(key, suspended)
    suspended.#renew()
    return suspended
  }

  private constructor(queryKey: QueryKey<T>, unregister: () => void) {
    this.#unregister = unregister
    this.query = queryKey.createQuery()
    this.#unsubscribe = this.query.subscribe(() => {
      if (this.hasAnswer) this.#wakeReact()
    })
  }

  /** Whether the component can be shown: the result is settled, or remembered. */
  get hasAnswer(): boolean {
    return this.query.settled || !!this.query.current.provisional
  }

  /** Resolves when it is worth rendering again. */
  get nextRender(): Promise<void> {
    this.#nextRender ??= newDeferred()
    return this.#nextRender.promise
  }

  take(): Watchable<T> | undefined {
    if (this.#ended) return undefined
    this.#end()
    return this.query
  }

  #renew(): void {
    clearTimeout(this.#idleTimer)
    this.#idleTimer = setTimeout(() => {
      this.#wakeReact()
      this.#idleTimer = setTimeout(() => this.#end(), IDLE_MS)
    }, IDLE_MS)
  }

  #end(): void {
    if (this.#ended) return
    this.#ended = true
    clearTimeout(this.#idleTimer)
    this.#unregister()
    this.#wakeReact()
    // A component that has taken the query subscribes before this runs, so the runtime's subscription stays open.
    queueMicrotask(this.#unsubscribe)
  }

  #wakeReact(): void {
    this.#nextRender?.resolve()
    this.#nextRender = undefined
  }
}
