import { getLoadSubsetDemandKey, type LoadSubsetOptions } from '@tanstack/db'
import { toTest } from './filter.js'
import { type Lease, Subset } from './live-subset.js'
import { Order } from './order.js'
import { caughtUp } from './reader.js'
import { Rows, type SyncParams } from './rows.js'
import type { AnyCollection } from './types.js'

/** One run of a TanStack DB collection's `sync`, from its start to its cleanup. */
export class Run {
  readonly #collection: AnyCollection
  readonly #rows: Rows
  readonly #subsets = new Map<unknown, Subset>()
  readonly #dirty = new Set<Subset>()
  /** Called after the next flush. */
  #waiting: (() => void)[] = []
  #sweeper: ReturnType<typeof setTimeout> | undefined
  readonly #unwatch: () => void

  constructor(collection: AnyCollection, sync: SyncParams) {
    this.#collection = collection
    this.#rows = new Rows(sync)
    this.#unwatch = collection.onStatus(({ connection }) => {
      if (connection !== 'offline') return
      for (const subset of this.#subsets.values()) this.#touch(subset)
    })
  }

  load(options: LoadSubsetOptions): Promise<void> {
    return new Promise((resolve) => {
      const { limit = 0, offset = 0, cursor, refetch = false } = options
      const settle = (outcome: true | Promise<void>) => resolve(outcome === true ? undefined : outcome)
      const lease: Lease = { options, settle, refreshes: refetch, count: cursor ? limit : offset + limit }
      const subset = this.#tied(lease) ?? this.#subsetFor(lease)
      subset.leases.add(lease)
      this.#touch(subset)
    })
  }

  unload(options: LoadSubsetOptions): void {
    const lease = this.#leases.find((lease) => lease.options === options && !lease.unloaded)
    if (!lease) return
    lease.settle?.(true)
    Object.assign(lease, { settle: undefined, unloaded: true })
    this.#sweepSoon()
  }

  /** Resolves once TanStack DB has been given all that was stored before the call. */
  async caughtUp(): Promise<void> {
    if (this.#subsets.size > 0) await caughtUp(this.#collection)
    while (this.#dirty.size > 0 || [...this.#subsets.values()].some(({ reading }) => reading)) {
      await new Promise<void>((resolve) => this.#waiting.push(resolve))
    }
  }

  end(): void {
    this.#unwatch()
    clearTimeout(this.#sweeper)
    for (const lease of this.#leases) lease.settle?.(true)
    for (const subset of this.#subsets.values()) subset.close()
    this.#subsets.clear()
    this.#dirty.clear()
    this.#wake()
  }

  get #leases(): Lease[] {
    return [...this.#subsets.values()].flatMap(({ leases }) => [...leases])
  }

  /** A page comes with the rows that tie at its end, so asking for them takes no query and no network. */
  #tied(lease: Lease): Subset | undefined {
    for (const subset of this.#subsets.values()) {
      const through = subset.tie(lease.options)
      if (through === undefined) continue
      Object.assign(lease, { through, refreshes: true })
      return subset
    }
    return undefined
  }

  #subsetFor(lease: Lease): Subset {
    const { table } = this.#collection
    const { where, cursor } = lease.options
    lease.after = cursor && toTest(table, cursor.whereFrom)
    // Only rows that are known to match can be counted.
    const order =
      toTest(table, where) && (lease.after || !cursor) ? Order.of(table, lease.options) : undefined
    const key = identify(where, order)
    const subset: Subset =
      this.#subsets.get(key) ??
      new Subset(this.#collection, this.#rows, order, lease, () => this.#touch(subset))
    this.#subsets.set(key, subset)
    return subset
  }

  /** Results of one commit come in one task, so they reach TanStack DB as one transaction. */
  #touch(subset: Subset): void {
    if (this.#dirty.size === 0) queueMicrotask(() => this.#flush())
    this.#dirty.add(subset)
  }

  #flush(): void {
    const subsets = [...this.#dirty].filter(({ leases }) => leases.size > 0)
    this.#dirty.clear()
    const answers = subsets.flatMap((subset) => subset.update())
    let receipt: true | Promise<void> = true
    try {
      receipt = this.#rows.publish()
    } finally {
      // An app's subscriber that throws must not leave other queries loading.
      for (const [lease, error] of answers) {
        lease.settle?.(error ? Promise.reject(error) : receipt)
        lease.settle = undefined
      }
      if (answers.length > 0) this.#sweepSoon()
      this.#wake()
    }
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve()
  }

  /** A query that takes another's place finds its rows still there. */
  #sweepSoon(): void {
    this.#sweeper ??= setTimeout(() => {
      this.#sweeper = undefined
      // If a row left an ordered query before its first page was there, TanStack DB would load all rows.
      if (!this.#leases.some(({ settle, options }) => settle && options.limit !== undefined)) this.#sweep()
    })
  }

  #sweep(): void {
    for (const [key, subset] of this.#subsets) {
      const unloaded = [...subset.leases].filter(({ unloaded }) => unloaded)
      for (const lease of unloaded) subset.leases.delete(lease)
      if (unloaded.length > 0) this.#touch(subset)
      if (subset.leases.size > 0) continue
      subset.close()
      this.#subsets.delete(key)
    }
  }
}

function identify(where: LoadSubsetOptions['where'], order: Order | undefined): unknown {
  try {
    return JSON.stringify([where && getLoadSubsetDemandKey({ where }), order])
  } catch {
    // A predicate with a value that has no identity is shared only by the requests of one query.
    return order ? Symbol() : where
  }
}
