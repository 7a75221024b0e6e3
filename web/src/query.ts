import { type TabstepError, toError } from './errors.js'
import { toLimit } from './filter.js'
import type { Lifetime } from './lifetime.js'
import { call, Listeners } from './listeners.js'
import type { QuerySpec } from './protocol.js'
import type { Runtime } from './runtime.js'
import type { Table } from './table.js'

export interface Result<R> {
  /** A row that has not changed is the same object as in the last result. */
  readonly rows: readonly R[]
  /** Whether `rows` is the whole answer as of some moment on the server. */
  readonly complete: boolean
  /** Whether a higher limit may bring more rows. */
  readonly hasMore: boolean
  /** Why the query cannot be answered or completed. */
  readonly error?: TabstepError | undefined
}

export interface WaitOptions {
  signal?: AbortSignal | undefined
}

/** What a collection's queries share. */
export interface Scope {
  runtime: Runtime
  table: Table
  life: Lifetime
}

const NOTHING: Result<never> = Object.freeze({ rows: Object.freeze([]), complete: false, hasMore: false })

/** A query of one collection. It costs nothing until it has a subscriber. */
export class Query<R> {
  readonly #scope: Scope
  #spec: QuerySpec
  #current: Result<R> = NOTHING
  readonly #listeners = new Listeners<Result<R>>()
  /** The runtime's window, while there are subscribers. */
  #window: { id: number; answered: boolean; close(): void } | undefined

  /** @internal */
  constructor(scope: Scope, spec: QuerySpec) {
    this.#scope = scope
    this.#spec = spec
  }

  /** The latest result. It is the same object until something changes. */
  get current(): Result<R> {
    return this.#current
  }

  /** Calls `listener` with the first result and each change. Returns a function that stops it. */
  readonly subscribe = (listener: (result: Result<R>) => void): (() => void) => {
    this.#scope.life.check()
    const remove = this.#listeners.add(listener)
    this.#window ??= this.#open((result) => {
      this.#current = result
      this.#listeners.notify(result)
    })
    if (this.#window.answered) call(listener, this.#current)
    return () => {
      remove()
      if (this.#listeners.size > 0) return
      this.#window?.close()
      this.#window = undefined
    }
  }

  /** Changes the limit. Subscribers keep their rows until the new ones are there. */
  setLimit(limit: number | undefined): void {
    const { runtime, table, life } = this.#scope
    life.check()
    this.#spec = { ...this.#spec, limit: toLimit(limit) }
    if (!this.#window) return
    runtime.send({
      type: 'limit',
      collection: table.name,
      id: this.#window.id,
      query: { limit: this.#spec.limit },
    })
  }

  /** Resolves with the first complete answer that is read from now on. */
  once({ signal }: WaitOptions = {}): Promise<readonly R[]> {
    return new Promise((resolve, reject) => {
      this.#scope.life.check()
      signal?.throwIfAborted()
      const finish = () => {
        window.close()
        signal?.removeEventListener('abort', abort)
      }
      const abort = () => {
        finish()
        reject(signal?.reason)
      }
      const window = this.#open((result) => {
        if (!result.complete && !result.error) return
        finish()
        if (!this.#window) this.#current = result
        if (result.error) reject(result.error)
        else resolve(result.rows)
      })
      signal?.addEventListener('abort', abort)
    })
  }

  #open(onResult: (result: Result<R>) => void) {
    const { runtime, table, life } = this.#scope
    let last: Result<R> = NOTHING
    const show = (result: Result<R>) => {
      last = Object.freeze(result)
      window.answered = true
      onResult(last)
    }
    const id = runtime.listen(({ rows: entries, complete = false, hasMore = false, error }) => {
      const rows = (entries ?? []).flatMap((entry) =>
        Array.isArray(entry) ? [table.row<R>(entry)] : last.rows.slice(entry.from, entry.from + entry.count),
      )
      const same = rows.length === last.rows.length && rows.every((row, i) => row === last.rows[i])
      show({
        rows: same ? last.rows : Object.freeze(rows),
        complete,
        hasMore,
        ...(error && { error: toError(error) }),
      })
    })
    const unwatch = life.watch((error) => {
      window.close()
      show({ ...last, error })
    })
    const window = {
      id,
      answered: false,
      close() {
        unwatch()
        runtime.forget(id)
        runtime.send({ type: 'unsubscribe', collection: table.name, id })
      },
    }
    runtime.send({ type: 'subscribe', collection: table.name, id, query: this.#spec })
    return window
  }
}
