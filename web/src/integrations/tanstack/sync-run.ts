import { getLoadSubsetDemandKey, type LoadSubsetOptions } from '@tanstack/db'
import { toRowTest } from './filter.js'
import { LiveSubset, type LoadRequest } from './live-subset.js'
import { Order } from './order.js'
import { caughtUp } from './reader.js'
import { PublishedRows, type SyncParams } from './rows.js'
import type { RowSource } from './types.js'

/** One run of a TanStack DB collection's `sync`, from its start to its cleanup. */
export class SyncRun {
  readonly #source: RowSource
  readonly #rows: PublishedRows
  readonly #subsets = new Map<unknown, LiveSubset>()
  /** The subsets that the next flush must update. */
  readonly #dirty = new Set<LiveSubset>()
  /** Called after the next flush. */
  #flushWaiters: (() => void)[] = []
  #sweepTimer: ReturnType<typeof setTimeout> | undefined
  readonly #stopWatchingStatus: () => void

  constructor(source: RowSource, sync: SyncParams) {
    this.#source = source
    this.#rows = new PublishedRows(sync)
    this.#stopWatchingStatus = source.collection.onStatus(({ connection }) => {
      // Going offline lets a subset answer a refresh from the stored rows.
      if (connection !== 'offline') return
      for (const subset of this.#subsets.values()) this.#markDirty(subset)
    })
  }

  load(options: LoadSubsetOptions): Promise<void> {
    return new Promise((resolve) => {
      const { limit = 0, offset = 0, cursor, refetch = false } = options
      const settle = (outcome: true | Promise<void>) => resolve(outcome === true ? undefined : outcome)
      const count = cursor ? limit : offset + limit
      const request: LoadRequest = { options, settle, isRefresh: refetch, count }
      const subset = this.#subsetWithTie(request) ?? this.#subsetFor(request)
      subset.requests.add(request)
      this.#markDirty(subset)
    })
  }

  unload(options: LoadSubsetOptions): void {
    const request = this.#allRequests.find((request) => request.options === options && !request.unloaded)
    if (!request) return
    request.settle?.(true)
    request.settle = undefined
    request.unloaded = true
    this.#sweepSoon()
  }

  /** Resolves once TanStack DB has been given all that was stored before the call. */
  async caughtUp(): Promise<void> {
    if (this.#subsets.size > 0) await caughtUp(this.#source.collection)
    while (this.#isBusy) {
      await new Promise<void>((resolve) => this.#flushWaiters.push(resolve))
    }
  }

  end(): void {
    this.#stopWatchingStatus()
    clearTimeout(this.#sweepTimer)
    for (const request of this.#allRequests) request.settle?.(true)
    for (const subset of this.#subsets.values()) subset.close()
    this.#subsets.clear()
    this.#dirty.clear()
    this.#wakeFlushWaiters()
  }

  get #isBusy(): boolean {
    return this.#dirty.size > 0 || [...this.#subsets.values()].some(({ isReading }) => isReading)
  }

  get #allRequests(): LoadRequest[] {
    return [...this.#subsets.values()].flatMap(({ requests }) => [...requests])
  }

  /** A page comes with the rows that tie at its end, so asking for them takes no query and no network. */
  #subsetWithTie(request: LoadRequest): LiveSubset | undefined {
    for (const subset of this.#subsets.values()) {
      const through = subset.tiedValue(request.options)
      if (through === undefined) continue
      request.through = through
      request.isRefresh = true
      return subset
    }
    return undefined
  }

  #subsetFor(request: LoadRequest): LiveSubset {
    const { table } = this.#source.collection
    const { where, cursor } = request.options
    request.after = cursor && toRowTest(table, cursor.whereFrom)
    // To stop at a limit, the subset must be able to tell which rows match, and which follow the cursor.
    const canCountRows = toRowTest(table, where) && (request.after || !cursor)
    const order = canCountRows ? Order.of(table, request.options) : undefined
    const key = subsetKey(where, order)
    const subset: LiveSubset =
      this.#subsets.get(key) ??
      new LiveSubset(this.#source, this.#rows, order, request, () => this.#markDirty(subset))
    this.#subsets.set(key, subset)
    return subset
  }

  /** Results of one commit come in one task, so they reach TanStack DB as one transaction. */
  #markDirty(subset: LiveSubset): void {
    if (this.#dirty.size === 0) queueMicrotask(() => this.#flush())
    this.#dirty.add(subset)
  }

  #flush(): void {
    const subsets = [...this.#dirty].filter(({ requests }) => requests.size > 0)
    this.#dirty.clear()
    const answers = subsets.flatMap((subset) => subset.update())
    let receipt: true | Promise<void> = true
    try {
      receipt = this.#rows.publish()
    } finally {
      // An app's subscriber that throws must not leave other queries loading.
      for (const { request, error } of answers) {
        request.settle?.(error ? Promise.reject(error) : receipt)
        request.settle = undefined
      }
      if (answers.length > 0) this.#sweepSoon()
      this.#wakeFlushWaiters()
    }
  }

  #wakeFlushWaiters(): void {
    for (const resolve of this.#flushWaiters.splice(0)) resolve()
  }

  /**
   * Unloaded requests are removed in a later task, so that a query that replaces another finds its rows
   * still there.
   */
  #sweepSoon(): void {
    this.#sweepTimer ??= setTimeout(() => {
      this.#sweepTimer = undefined
      // If a row left an ordered query before its first page was there, TanStack DB would load all rows.
      const aPageIsLoading = this.#allRequests.some(
        ({ settle, options }) => settle && options.limit !== undefined,
      )
      if (!aPageIsLoading) this.#sweep()
    })
  }

  #sweep(): void {
    for (const [key, subset] of this.#subsets) {
      const unloaded = [...subset.requests].filter(({ unloaded }) => unloaded)
      for (const request of unloaded) subset.requests.delete(request)
      if (unloaded.length > 0) this.#markDirty(subset)
      if (subset.requests.size > 0) continue
      subset.close()
      this.#subsets.delete(key)
    }
  }
}

/** Requests with equal keys share a subset. */
function subsetKey(where: LoadSubsetOptions['where'], order: Order | undefined): unknown {
  try {
    return JSON.stringify([where && getLoadSubsetDemandKey({ where }), order])
  } catch {
    // A predicate with a value that has no identity is shared only by the requests of one query.
    return order ? Symbol() : where
  }
}
