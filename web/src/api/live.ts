import type { Cell, Command, ResultEvent } from '../bridge/protocol.js'
import type { Runtime } from '../bridge/runtime-client.js'
import { TabstepError, toError } from './errors.js'
import type { Lifetime } from './lifetime.js'
import { call, Listeners } from './listeners.js'
import { Opaque } from './opaque.js'

export interface Result<R> {
  /** A row that has not changed is the same object as in the last result. */
  readonly rows: readonly R[]
  /** Whether `rows` is the whole answer as of some moment on the server, with unsettled writes on top. */
  readonly complete: boolean
  /** Whether a higher limit may bring more rows. */
  readonly hasMore: boolean
  /** Why the query cannot be answered, or is not complete. It goes once a later try succeeds. */
  readonly error?: TabstepError | undefined
}

export interface WaitOptions {
  signal?: AbortSignal | undefined
}

/** What everything that one call of `open` gave out shares. */
export interface Scope {
  runtime: Runtime
  life: Lifetime
  wiped: Lifetime
}

/** What a subscription asks of the runtime, and how it reads the answer. */
export interface Subject<R> {
  collection: string
  subscribe(id: number): Command
  reader(event: ResultEvent): (cells: Cell[]) => R
}

/** Anything that a framework's `useQuery` takes: a query, a count, `db.sql` or `db.writes`. */
export interface Watchable<T> {
  readonly current: T
  readonly subscribe: (listener: (result: T) => void) => () => void
  /** @internal Whether the subscribers' result is one that `once` would not wait beyond. */
  readonly settled: boolean
  /** @internal */
  recipe(): Recipe<T>
}

/** What is asked, apart from any subscription to it. */
export interface Recipe<T> {
  scope: Scope
  /** Equal for two of one scope that differ in nothing but their limits. */
  key: string
  limit?: number | undefined
  /** Makes one that is nobody else's, so that its limit is free to change. */
  make(): Watchable<T> & { setLimit?(limit: number | undefined): void }
}

const NOTHING: Result<never> = Object.freeze({ rows: Object.freeze([]), complete: false, hasMore: false })

const INCOMPLETE =
  'a collection that is on demand has only the rows that queries have loaded, so this answer will not become complete; subscribe to see it for those rows'

/** Rows that are kept current. They cost nothing until they have a subscriber. */
export class Live<R> extends Opaque implements Watchable<Result<R>> {
  readonly #scope: Scope
  readonly #subject: Subject<R>
  #current: Result<R> = NOTHING
  readonly #listeners = new Listeners<Result<R>>()
  /** The runtime's window, while there are subscribers. */
  #window: { id: number; answered: boolean; settled: boolean; close(): void } | undefined

  /** @internal */
  constructor(scope: Scope, subject: Subject<R>) {
    super()
    this.#scope = scope
    this.#subject = subject
  }

  /** The latest result. It is the same object until something changes. */
  get current(): Result<R> {
    return this.#current
  }

  /** @internal */
  get settled(): boolean {
    return this.#window?.settled ?? false
  }

  /** @internal */
  recipe(): Recipe<Result<R>> {
    // Values are cells by now, so JSON tells apart all that the store would.
    const key = JSON.stringify(this.#subject.subscribe(0))
    return { scope: this.#scope, key, make: () => new Live(this.#scope, this.#subject) }
  }

  /** @internal */
  protected get subscription(): number | undefined {
    return this.#window?.id
  }

  /** Calls `listener` with the first result and each change. Returns a function that stops it. */
  readonly subscribe = (listener: (result: Result<R>) => void): (() => void) => {
    this.#scope.life.check()
    const remove = this.#listeners.add(listener)
    this.#window ??= this.#open((result) => {
      this.#current = result
      return this.#listeners.prepare(result)
    })
    if (this.#window.answered) call(listener, this.#current)
    return () => {
      remove()
      if (this.#listeners.size > 0) return
      this.#window?.close()
      this.#window = undefined
    }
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
      const window = this.#open((result, partial) => {
        if (!window.settled) return undefined
        finish()
        if (!this.#window) this.#current = result
        if (result.error || partial) reject(result.error ?? new TabstepError('incomplete', INCOMPLETE))
        else resolve(result.rows)
        return undefined
      })
      signal?.addEventListener('abort', abort)
    })
  }

  /** `onResult` takes each result in, and may return a function that tells the app. */
  #open(onResult: (result: Result<R>, partial: boolean) => (() => void) | undefined) {
    const { runtime, life, wiped } = this.#scope
    const subject = this.#subject
    let last: Result<R> = NOTHING
    const show = (result: Result<R>, settled: boolean, partial = false) => {
      last = Object.freeze(result)
      window.answered = true
      window.settled = settled
      return onResult(last, partial)
    }
    const fail = (base: Result<R>, error: TabstepError) => show({ ...base, error }, true)
    const id = runtime.listen((event) => {
      const { complete = false, hasMore = false, partial = false, error, retried } = event
      let rows: readonly R[]
      try {
        rows = readRows(event, subject.reader(event), last.rows)
      } catch (cause) {
        // Later results would be built on the rows that this one lacks.
        runtime.forget(id)
        return fail(last, new TabstepError('internal', `a result cannot be read (${cause})`, { cause }))
      }
      // A failure that is being retried is shown, but settles nothing.
      const shown = error ?? (partial ? undefined : retried)
      const result = { rows, complete, hasMore, ...(shown && { error: toError(shown) }) }
      return show(result, complete || !!error || partial, partial)
    })
    let unwatch = life.watch((error) => {
      window.close()
      // The rows of a user who has logged out must not stay on the screen.
      if (error.code === 'outdated') unwatch = wiped.watch((error) => fail(NOTHING, error)?.())
      fail(error.code === 'wiped' ? NOTHING : last, error)?.()
    })
    const window = {
      id,
      answered: false,
      settled: false,
      close() {
        unwatch()
        runtime.forget(id)
        runtime.send({ type: 'unsubscribe', collection: subject.collection, id })
      },
    }
    runtime.send(subject.subscribe(id))
    return window
  }
}

/** Returns a result's rows. If they are the last result's, so is the array. */
function readRows<R>(event: ResultEvent, read: (cells: Cell[]) => R, last: readonly R[]): readonly R[] {
  const rows: R[] = []
  for (const entry of event.rows ?? []) {
    if (Array.isArray(entry)) rows.push(read(entry))
    else for (let i = entry.from; i < entry.from + entry.count; i++) rows.push(last[i] as R)
  }
  const same = rows.length === last.length && rows.every((row, i) => row === last[i])
  return same ? last : Object.freeze(rows)
}
