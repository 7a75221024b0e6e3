import type { LoadSubsetOptions } from '@tanstack/db'
import type { ErrorCode, Result } from '../../index.js'
import { columnOf, toTest } from './filter.js'
import type { Need, Order } from './order.js'
import { Reader } from './reader.js'
import type { Rows } from './rows.js'
import type { AnyCollection, AnyRow } from './types.js'

/** Failures that tabstep gets past by itself. TanStack DB would give the query up for good. */
const PASSING: ErrorCode[] = ['network', 'server-error', 'bad-response', 'leader-stalled']

/** One call of `loadSubset`, until it is unloaded. */
export interface Lease extends Need {
  options: LoadSubsetOptions
  /** Whether it only refreshes what a live query shows. That query is frozen until it is answered. */
  refreshes: boolean
  /** Answers the call. It is undefined once the rows are there. */
  settle: ((outcome: true | Promise<void>) => void) | undefined
  /** How many rows it had then. */
  size?: number
  unloaded?: true
}

/** The rows of one predicate and order, kept current for as far as any of its leases needs them. */
export class Subset {
  readonly leases = new Set<Lease>()
  readonly #collection: AnyCollection
  readonly #rows: Rows
  readonly #order: Order | undefined
  readonly #matches: (row: AnyRow) => boolean
  readonly #reader: Reader
  #served = false

  constructor(
    collection: AnyCollection,
    rows: Rows,
    order: Order | undefined,
    first: Lease,
    changed: () => void,
  ) {
    const { where } = first.options
    this.#collection = collection
    this.#rows = rows
    this.#order = order
    this.#matches = toTest(collection.table, where) ?? (() => true)
    this.#reader = new Reader(collection, where, order, first.count, changed)
  }

  /** Whether it waits for the store, as opposed to the server. */
  get reading(): boolean {
    return !this.#reader.result
  }

  /** If `options` asks for the rows that tie at the end of a page from here, returns their value. */
  tie({ where, subscription, limit }: LoadSubsetOptions): unknown {
    const order = this.#order
    if (!order || !subscription || limit !== undefined || where?.type !== 'func') return undefined
    const [base, tie] = where.name === 'and' && where.args.length === 2 ? where.args : [undefined, where]
    const [ref, value] = tie?.type === 'func' && tie.name === 'eq' ? tie.args : []
    if (value?.type !== 'val' || columnOf(this.#collection.table, ref) !== order.column) return undefined
    const reaches = ({ options, through }: Lease) =>
      options.subscription === subscription &&
      options.where === base &&
      through !== undefined &&
      !order.precedes(through, value.value)
    return [...this.leases].some(reaches) ? value.value : undefined
  }

  /** Holds the rows that are needed now, and returns the leases that can be answered, each with its error if any. */
  update(): [Lease, (Error | undefined)?][] {
    const result = this.#reader.result
    if (!result) return []
    const { complete, error } = result
    const unreachable = !!error || this.#collection.status.connection === 'offline'
    const waiting = [...this.leases].filter(({ settle }) => settle)
    const served = waiting.filter(({ refreshes }) => complete || (refreshes && unreachable))
    const failed = error && !PASSING.includes(error.code) ? waiting.filter(({ refreshes }) => !refreshes) : []
    // If a row left an ordered query before its first page was there, TanStack DB would load all rows.
    const early = this.#order && !this.#served && served.length === 0
    if (!early && !this.#hold(result, served)) return []
    this.#served ||= served.length > 0
    return [
      ...served.map((lease): [Lease] => [lease]),
      ...failed.map((lease): [Lease, (Error | undefined)?] => [lease, error]),
    ]
  }

  close(): void {
    this.#reader.close()
    this.#rows.hold(this, [])
  }

  /** Returns false if more rows must be read first. The old ones stay meanwhile. */
  #hold(result: Result<AnyRow>, answering: Lease[]): boolean {
    const [order, reader] = [this.#order, this.#reader]
    const take = (cut?: number) =>
      [...result.rows.slice(0, cut), ...(cut === undefined ? reader.tail : [])].filter(this.#matches)
    const strays = reader.strays.filter(this.#matches)
    if (!order) {
      this.#rows.hold(this, [...take(), ...strays])
      return true
    }
    const leases = [...this.leases]
    const cutFor = (need: Need) => order.cut(result.rows, result.hasMore, this.#matches, need)
    const furthest = (cuts: (number | undefined)[]) =>
      cuts.includes(undefined) ? undefined : Math.max(...(cuts as number[]))
    this.#shed(
      result.rows,
      furthest(leases.map(({ size = Number.POSITIVE_INFINITY }) => cutFor({ count: size }))),
    )

    const cuts = leases.map(cutFor)
    const end = furthest(cuts)
    if (
      result.complete &&
      end === undefined &&
      reader.extend(Math.max(...leases.map(({ count }) => count)))
    ) {
      return false
    }
    if (result.complete && end !== undefined) reader.trim(end)
    this.#rows.hold(this, [...take(end), ...strays])
    // TanStack DB pages on from the last row that it was given, so no row before that may go missing.
    for (const [i, lease] of leases.entries()) {
      if (!result.complete && !answering.includes(lease)) continue
      const cut = cuts[i]
      const own = take(cut)
      lease.through = order.latest(cut ? result.rows.slice(cut - 1, cut) : own, lease.through)
      lease.size ??= Math.max(lease.count, own.length)
    }
    return true
  }

  /**
   * Lets go of the rows past `end` once inserts have pushed many of them there, as in a feed. TanStack DB
   * sees them leave, and asks anew where its pages end. It would not if other subsets held them all.
   */
  #shed(rows: readonly AnyRow[], end: number | undefined): void {
    if (end === undefined) return
    const past = rows.slice(end).filter((row) => this.#rows.isSole(this, row))
    if (past.length <= Math.max(end, 32)) return
    for (const lease of this.leases)
      Object.assign(lease, { count: lease.size, after: undefined, through: undefined })
  }
}
