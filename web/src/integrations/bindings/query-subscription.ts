import type { QueryKey } from '../../api/live.js'
import { type Deferred, newDeferred } from '../../base/deferred.js'
import type { Schema } from '../../index.js'
import type { AnyResult, QueryRequest, SuspendedSubscription } from './query-request.js'

/** The query that a component asked for last. */
interface CurrentQuery<S extends Schema, T> {
  db: QueryRequest<S, T>['db']
  queryKey: QueryKey<T>
  suspended: SuspendedSubscription<T> | undefined
  result: T
  /** It is made at the first subscription, and kept for later ones, which so never go back to its initial rows. */
  query?: ReturnType<QueryKey<T>['createQuery']>
  /** Present from when remembered rows have been forgotten until the store's answer is settled. */
  awaitedAnswer?: Deferred | undefined
  /** Present while it is subscribed. */
  unsubscribe?: (() => void) | undefined
}

/**
 * One component's subscription, which follows the component's query as that changes. `read` has no side
 * effect, so a render may be thrown away. Nothing is subscribed before `update`, or without a listener.
 */
export class QuerySubscription<S extends Schema, T extends AnyResult> {
  #current: CurrentQuery<S, T> | undefined
  #firstDb: QueryRequest<S, T>['db']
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
    const databaseEnded = !db?.['~takesQueries']
    return databaseEnded && !!current.unsubscribe
  }

  /**
   * The result of a request's `initialRows`. It is undefined once the component has moved to another database,
   * because its props may still hold the rows of a user who has logged out.
   */
  initialResult({ db, queryKey }: QueryRequest<S, T>): T | undefined {
    const hasMoved = this.#firstDb && this.#firstDb !== db
    return hasMoved ? undefined : queryKey?.initial?.withUpdates
  }

  /** If the request's rows were remembered and have gone again, this resolves once the store's have come. */
  awaitedAnswer(request: QueryRequest<S, T>): Promise<void> | undefined {
    return this.matches(request) ? this.#current?.awaitedAnswer?.promise : undefined
  }

  /** What to show for a request, before or after `update`. It is the same object until something changes. */
  read(request: QueryRequest<S, T>): T {
    const current = this.#current
    if (current && this.matches(request)) return current.result
    if (request.suspended) return request.suspended.query.current
    const initialResult = this.initialResult(request)
    if (initialResult) return initialResult
    if (current && request.keepPrevious && request.queryKey) {
      // Another database may be another user's, who must not see these rows.
      if (current.db === request.db) return asPrevious(current.result)
    }
    return request.placeholder as AnyResult as T
  }

  /** Makes the request's query the current one. If only the limit differs, the subscription stays. */
  update(request: QueryRequest<S, T>): void {
    const { db, queryKey, suspended } = request
    const current = this.#current
    this.#firstDb ??= db
    if (!current || !this.matches(request)) {
      const result = this.read(request)
      this.#deactivate()
      this.#current = queryKey && { db, queryKey, suspended, result }
    } else if (queryKey && queryKey.limit !== current.queryKey.limit && db?.['~takesQueries']) {
      current.queryKey = queryKey
      current.suspended = undefined
      current.query?.setLimit?.(queryKey.limit)
    }
    this.#activate()
  }

  #activate(): void {
    const current = this.#current
    if (!current || current.unsubscribe) return
    if (this.#listeners.size === 0 || !current.db?.['~takesQueries']) return
    const skipInitialRows = current.db !== this.#firstDb
    const isResumed = !!current.query
    current.query ??= current.suspended?.take() ?? current.queryKey.createQuery({ skipInitialRows })
    const { query } = current
    // Remembered rows went when the query lost its subscriber, who is not told of that.
    if (isResumed && current.result.provisional) this.#onResult(current, query.current)
    current.unsubscribe = query.subscribe((result) => this.#onResult(current, result))
  }

  #onResult(current: CurrentQuery<S, T>, result: T): void {
    // A component may begin with the complete result of a query that it shared while it was suspended.
    const isOlder = result.provisional && current.result.complete
    if (result === current.result || isOlder) return
    if (result.provisional || current.query?.settled) {
      current.awaitedAnswer?.resolve()
      current.awaitedAnswer = undefined
    } else if (current.result.provisional) {
      current.awaitedAnswer = newDeferred()
    }
    current.result = result
    // A result can come while this subscribes. Svelte is rendering then, and takes no news until it has finished.
    if (current.unsubscribe) this.#notify()
    else queueMicrotask(() => this.#notify())
  }

  #notify(): void {
    for (const listener of [...this.#listeners]) listener()
  }

  #deactivate(): void {
    if (!this.#current) return
    this.#current.unsubscribe?.()
    this.#current.unsubscribe = undefined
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
