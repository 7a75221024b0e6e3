import type { QueryKey } from '../../api/live.js'
import type { Schema } from '../../index.js'
import { isUsable } from './database-handle.js'
import type { AnyResult, EarlySubscription, QueryRequest } from './query-request.js'

/** The query that a component asked for last. */
interface CurrentQuery<S extends Schema, T> {
  db: QueryRequest<S, T>['db']
  queryKey: QueryKey<T>
  early: EarlySubscription<T> | undefined
  result: T
  /** Once it is true, the query's initial rows are out of date, even for a later subscription. */
  storeHasAnswered: boolean
  /** Present while it is subscribed. */
  active?: { query: ReturnType<QueryKey<T>['createQuery']>; unsubscribe(): void } | undefined
}

/**
 * One component's subscription, which follows the component's query as that changes. `read` has no side
 * effect, so a render may be thrown away. Nothing is subscribed before `update`, or without a listener.
 */
export class QuerySubscription<S extends Schema, T extends AnyResult> {
  #current: CurrentQuery<S, T> | undefined
  readonly #listeners = new Set<() => void>()

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    this.#activate()
    return () => {
      this.#listeners.delete(listener)
      // Wait a moment, since React's StrictMode, for one, unsubscribes and subscribes again at once.
      queueMicrotask(() => {
        if (this.#listeners.size === 0) this.#deactivate()
      })
    }
  }

  /** Whether the request is for the current query, whatever its limit. */
  matches({ db, queryKey }: QueryRequest<S, T>): boolean {
    const current = this.#current
    if (!current || current.db !== db) return false
    if (queryKey)
      return queryKey.text === current.queryKey.text && queryKey.context === current.queryKey.context
    // A request has no key once its database has ended. An active query stays then, because its last
    // result has the error, and has the rows unless they were wiped.
    const databaseEnded = !isUsable(db)
    return databaseEnded && !!current.active
  }

  /** What to show for a request, before or after `update`. It is the same object until something changes. */
  read(request: QueryRequest<S, T>): T {
    const current = this.#current
    if (current && this.matches(request)) return current.result
    if (request.early) return request.early.query.current
    if (request.queryKey?.initialResult) return request.queryKey.initialResult
    if (current && request.keepPrevious && request.queryKey) {
      // Another database may be another user's, who must not see these rows.
      if (current.db === request.db) return asPrevious(current.result)
    }
    return request.placeholder as AnyResult as T
  }

  /** Makes the request's query the current one. If only the limit differs, the subscription stays. */
  update(request: QueryRequest<S, T>): void {
    const { db, queryKey, early } = request
    const current = this.#current
    if (!current || !this.matches(request)) {
      const result = this.read(request)
      this.#deactivate()
      this.#current = queryKey && { db, queryKey, early, result, storeHasAnswered: false }
    } else if (queryKey && queryKey.limit !== current.queryKey.limit && isUsable(db)) {
      current.queryKey = queryKey
      current.early = undefined
      current.active?.query.setLimit?.(queryKey.limit)
    }
    this.#activate()
  }

  #activate(): void {
    const current = this.#current
    if (!current || current.active) return
    if (this.#listeners.size === 0 || !isUsable(current.db)) return
    const query =
      current.early?.take() ?? current.queryKey.createQuery({ skipInitialRows: current.storeHasAnswered })
    const unsubscribe = query.subscribe((result) => {
      if (!result.provisional) current.storeHasAnswered = true
      if (result === current.result) return
      current.result = result
      // A result can come while this subscribes. Svelte is rendering then, and takes no news until it has finished.
      if (current.active) this.#notify()
      else queueMicrotask(() => this.#notify())
    })
    current.active = { query, unsubscribe }
  }

  #notify(): void {
    for (const listener of [...this.#listeners]) listener()
  }

  #deactivate(): void {
    if (!this.#current) return
    this.#current.active?.unsubscribe()
    this.#current.active = undefined
  }
}

const previousResults = new WeakMap<object, object>()

/** Returns a result as `keepPrevious` shows it in place of the next query's. It is always the same object. */
function asPrevious<T extends object>(result: T): T {
  const previous =
    previousResults.get(result) ?? Object.freeze({ ...result, complete: false, error: undefined })
  previousResults.set(result, previous)
  // The query may change again before it has a result.
  previousResults.set(previous, previous)
  return previous as T
}
