import { showValue, TabstepError } from '../base/errors.js'
import { checkListener, Listeners, runIsolated } from '../base/listeners.js'
import type { NotifyApp } from '../bridge/runtime-client.js'
import type { DatabaseContext } from './context.js'
import { type EarlySettings, EarlyView } from './early-view.js'
import { Opaque } from './opaque.js'
import { PreviewedQuery } from './previews.js'
import { RememberedQuery } from './remembered-query.js'
import type { SubscriptionSpec } from './subscription.js'
import { EMPTY_RESULT, Subscription } from './subscription.js'

export interface Result<R> {
  /** A row that has not changed is the same object as in the last result. */
  readonly rows: readonly R[]
  /** Whether `rows` is the whole answer as of some moment on the server, with unsettled writes on top. */
  readonly complete: boolean
  /** Whether a higher limit may bring more rows. */
  readonly hasMore: boolean
  /** True while `rows` are the query's `initialRows`, its remembered ones or a preview, and not yet the store's. Such a result is never complete. */
  readonly provisional?: boolean | undefined
  /** Why the query cannot be answered, or is not complete. It goes once a later try succeeds. */
  readonly error?: TabstepError | undefined
}

export interface WaitOptions {
  signal?: AbortSignal | undefined
}

export interface OnceOptions<Answer> extends WaitOptions {
  /** Passes over complete answers until this is true of one. */
  until?: ((answer: Answer) => boolean) | undefined
}

/** @internal */
export function checkUntil(until: unknown): void {
  if (typeof until === 'function') return
  throw new TabstepError('invalid-query', `until is a function, not ${showValue(until)}`)
}

/** Anything that a framework's `useQuery` takes: a query, a count, `db.sql` or `db.writes`. */
export interface Watchable<T> {
  readonly current: T
  readonly subscribe: (listener: (result: T) => void) => () => void
  /** @internal Whether the subscribers' result is final enough that `once` would resolve or reject with it. */
  readonly settled: boolean
  /** @internal */
  queryKey(): QueryKey<T>
}

/** Identifies a query apart from any subscription to it, so that a binding can tell whether two are the same. */
export interface QueryKey<T> {
  context: DatabaseContext
  /** Equal for two queries of one context that differ in nothing but their limits. */
  text: string
  limit?: number | undefined
  /** What the query shows before the store has answered, if it has `initialRows`. */
  initial?: { onServer: T; withUpdates: T } | undefined
  /** Makes a copy of the query that nobody else uses, so that its limit is free to change. */
  createQuery(options?: {
    skipInitialRows: boolean
  }): Watchable<T> & { setLimit?(limit: number | undefined): void }
}

/** A result, and its place among the results of its query. */
interface Change<R> {
  result: Result<R>
  number: number
}

const INCOMPLETE =
  'a collection that is on demand, or that has partitions, has only the rows that queries have loaded, so this answer will not become complete; subscribe to see it for those rows'

/** Rows that are kept current. They cost nothing until they have a subscriber. */
export class Live<R> extends Opaque implements Watchable<Result<R>> {
  readonly #context: DatabaseContext
  readonly #spec: SubscriptionSpec<R>
  /** Without these two, the store's results are shown as they are. */
  readonly #early: EarlySettings<R> | undefined
  readonly #earlyView: EarlyView<R> | undefined
  #current: Result<R>
  /** How often `current` has changed. */
  #changeCount = 0
  readonly #listeners = new Listeners<Change<R>>()
  /** All listeners share one subscription, which is open while there are any. */
  #subscription: Subscription<R> | undefined
  /** The rows from before `resubscribe`, while they are still shown. */
  #heldRows: readonly R[] | undefined
  #rememberedQuery: RememberedQuery<R> | undefined
  #previewedQuery: PreviewedQuery<R> | undefined
  #removeReplacedListener = () => {}

  /** @internal */
  constructor(context: DatabaseContext, spec: SubscriptionSpec<R>, early?: EarlySettings<R>) {
    super()
    this.#context = context
    this.#spec = spec
    this.#early = early
    this.#earlyView = early && new EarlyView(early, context.lifetime)
    this.#current = this.#earlyView?.result ?? EMPTY_RESULT
  }

  /** The latest result. It is the same object until something changes. */
  get current(): Result<R> {
    return this.#current
  }

  /** @internal */
  get settled(): boolean {
    return this.#subscription?.settled ?? false
  }

  /** @internal */
  queryKey(): QueryKey<Result<R>> {
    // The command's values are already encoded as cells, so its JSON tells apart all that the store would.
    const text = JSON.stringify(this.#spec.subscribeCommand(0))
    return {
      context: this.#context,
      text,
      createQuery: () => new Live(this.#context, this.#spec, this.#early),
    }
  }

  /** @internal */
  protected get subscriptionId(): number | undefined {
    return this.#subscription?.id
  }

  /** Calls `listener` with the first result and each change. Returns a function that stops it. */
  readonly subscribe = (listener: (result: Result<R>) => void): (() => void) => {
    this.#context.client.checkTakesQueries()
    const tell = inOrder(listener)
    const before = this.#current
    this.#subscription ??= this.#start()
    const removeListener = this.#listeners.add(tell)
    const hasResult = this.#subscription.hasResult || this.#current.provisional || this.#current !== before
    if (hasResult) runIsolated(() => tell({ result: this.#current, number: this.#changeCount }))
    return () => {
      removeListener()
      if (this.#listeners.size === 0) this.#stop()
    }
  }

  #start(): Subscription<R> {
    const view = this.#earlyView
    view?.start((result) => this.#show(result))
    const { remembered } = this.#context
    if (view && remembered?.canRemember(this.#spec.subscribeCommand(0))) {
      this.#rememberedQuery = new RememberedQuery(this.#context, remembered, this.#spec, view)
    }
    this.#previewedQuery = view && new PreviewedQuery(this.#context, this.#spec, view)
    return this.#newSubscription(undefined)
  }

  /**
   * @internal Asks again with the spec as it is now. A settled result's rows stay until the next one,
   * and beside an error.
   */
  protected resubscribe(): void {
    if (!this.#subscription) return
    const heldRows = this.#subscription.settled ? this.#current.rows : this.#heldRows
    this.#subscription.close()
    this.#subscription = this.#newSubscription(heldRows)
  }

  #newSubscription(heldRows: readonly R[] | undefined): Subscription<R> {
    const view = this.#earlyView
    this.#heldRows = heldRows
    const subscription = new Subscription(this.#context, this.#spec, (stored, { settled }) => {
      const replacesRows = stored.error ? stored.error.code === 'wiped' : settled
      if (replacesRows) this.#heldRows = undefined
      const result = this.#heldRows ? Object.freeze({ ...stored, rows: this.#heldRows }) : stored
      this.#previewedQuery?.onStoreResult(result)
      this.#rememberedQuery?.onStoreResult(result, settled)
      return view ? view.onStoreResult(result, settled) : this.#show(result)
    })
    subscription.showToInspector(() => this.#current)
    // Early rows are watched even after a close, until their last subscriber leaves. A replaced module's never does.
    this.#removeReplacedListener = this.#context.client.untilReplaced.onEnd(() => this.#stop())
    return subscription
  }

  #stop(): void {
    this.#removeReplacedListener()
    this.#subscription?.close()
    this.#subscription = undefined
    this.#rememberedQuery?.stop()
    this.#rememberedQuery = undefined
    this.#previewedQuery?.stop()
    this.#previewedQuery = undefined
    this.#earlyView?.stop()
  }

  #show(result: Result<R>): NotifyApp {
    this.#current = result
    this.#changeCount++
    return this.#listeners.prepareNotify({ result, number: this.#changeCount })
  }

  /** Resolves with the first complete answer that is read from now on. */
  once({ signal, until }: OnceOptions<readonly R[]> = {}): Promise<readonly R[]> {
    return new Promise((resolve, reject) => {
      this.#context.lifetime.throwIfEnded()
      this.#context.client.throwIfOnServer()
      signal?.throwIfAborted()
      if (until !== undefined) checkUntil(until)
      const finish = () => {
        subscription.close()
        signal?.removeEventListener('abort', abort)
      }
      const fail = (reason: unknown) => {
        finish()
        reject(reason)
      }
      const abort = () => fail(signal?.reason)
      const settleWith = (result: Result<R>, neverComplete = false) => {
        finish()
        // While there are listeners, `current` is the result that they were last given.
        if (!this.#subscription) this.#current = this.#earlyView?.afterRead(result) ?? result
        if (result.error) reject(result.error)
        else if (neverComplete) reject(new TabstepError('incomplete', INCOMPLETE))
        else resolve(result.rows)
      }
      const settleIfWanted = (result: Result<R>) => {
        try {
          if (until?.(result.rows)) settleWith(result)
        } catch (error) {
          fail(error)
        }
      }
      // A subscription of its own makes the runtime read the answer anew.
      const subscription = new Subscription(
        this.#context,
        this.#spec,
        (result, { settled, neverComplete }) => {
          if (!settled) return undefined
          // `until` is the app's code, so it runs when listeners do.
          if (until && !result.error && !neverComplete) return () => settleIfWanted(result)
          settleWith(result, neverComplete)
          return undefined
        },
      )
      signal?.addEventListener('abort', abort)
    })
  }
}

/**
 * Wraps a listener so that it is never given a result after a later one. That could happen when another
 * listener makes an update, which is shown at once, while this one has yet to hear of the result before it.
 */
function inOrder<R>(listener: (result: Result<R>) => void): (change: Change<R>) => void {
  checkListener(listener)
  let lastNumber = -1
  return ({ result, number }) => {
    if (number <= lastNumber) return
    lastNumber = number
    listener(result)
  }
}
