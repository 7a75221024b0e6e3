import type { LoadSubsetOptions } from '@tanstack/db'
import type { ErrorCode, Result } from '../../index.js'
import { columnOf, toRowTest } from './filter.js'
import type { Order, RowsNeeded } from './order.js'
import { SubsetReader } from './reader.js'
import type { PublishedRows } from './rows.js'
import type { AnyCollection, AnyRow, RowSource } from './types.js'

/**
 * Failures that tabstep gets past by itself. If it were told of one, TanStack DB would give the query up
 * for good.
 */
const RETRYABLE: ErrorCode[] = ['network', 'server-error', 'bad-response', 'leader-stalled']

/** Up to this many rows that no request needs are kept, even beside a short page. */
const MIN_SURPLUS_ROWS = 32

/** One call of `loadSubset`, from then until it is unloaded. */
export interface LoadRequest extends RowsNeeded {
  options: LoadSubsetOptions
  /** Whether it only refreshes what a live query shows. That query is frozen until it is answered. */
  isRefresh: boolean
  /** Answers the call. It is undefined once the call has been answered. */
  settle: ((outcome: true | Promise<void>) => void) | undefined
  /** How many rows it had when it was first answered, and at least `count`. */
  firstSize?: number
  unloaded?: true
}

/** A request that can be answered now: with its rows, or else with this error. */
export interface LoadAnswer {
  request: LoadRequest
  error?: Error | undefined
}

/** The rows of one predicate and order, kept current for as far as any of its requests needs them. */
export class LiveSubset {
  readonly requests = new Set<LoadRequest>()
  readonly #collection: AnyCollection
  readonly #rows: PublishedRows
  readonly #order: Order | undefined
  readonly #matches: (row: AnyRow) => boolean
  readonly #reader: SubsetReader
  #hasServed = false

  constructor(
    source: RowSource,
    rows: PublishedRows,
    order: Order | undefined,
    first: LoadRequest,
    onChange: () => void,
  ) {
    const { collection } = source
    const { where } = first.options
    this.#collection = collection
    this.#rows = rows
    this.#order = order
    this.#matches = toRowTest(collection.table, where) ?? (() => true)
    this.#reader = new SubsetReader(source, where, order, first.count, onChange)
  }

  /** Whether it waits for the store, as opposed to the server. */
  get isReading(): boolean {
    return !this.#reader.result
  }

  /**
   * After each page, TanStack DB asks for all the rows that tie with its last one. If `options` is such a
   * request, for a page of this subset, this returns the value that they tie on.
   */
  tiedValue({ where, subscription, limit }: LoadSubsetOptions): unknown {
    const order = this.#order
    if (!order || !subscription) return undefined
    if (limit !== undefined || where?.type !== 'func') return undefined
    // Its predicate is and(the page's predicate, eq(column, value)), or only the eq if the page has none.
    const hasPagePredicate = where.name === 'and' && where.args.length === 2
    const [pagePredicate, tie] = hasPagePredicate ? where.args : [undefined, where]
    if (tie?.type !== 'func' || tie.name !== 'eq') return undefined
    const [ref, operand] = tie.args
    if (operand?.type !== 'val' || columnOf(this.#collection.table, ref) !== order.column) return undefined
    const isPageWithTie = ({ options, through }: LoadRequest) => {
      const isSameQuery = options.subscription === subscription && options.where === pagePredicate
      return isSameQuery && through !== undefined && !order.precedes(through, operand.value)
    }
    return [...this.requests].some(isPageWithTie) ? operand.value : undefined
  }

  /** Holds the rows that are needed now, and returns the requests that can be answered. */
  update(): LoadAnswer[] {
    const result = this.#reader.result
    if (!result) return []
    const { complete, error } = result
    const waiting = [...this.requests].filter(({ settle }) => settle)
    // A refresh freezes its query, so without the server it is answered from the stored rows.
    const serverUnreachable = !!error || this.#collection.status.connection === 'offline'
    const served = waiting.filter(({ isRefresh }) => complete || (isRefresh && serverUnreachable))
    const failedForGood = error && !RETRYABLE.includes(error.code)
    const failed = failedForGood ? waiting.filter(({ isRefresh }) => !isRefresh) : []

    // Hold no rows yet. If one left an ordered query before its first page was there, TanStack DB would
    // load all rows.
    const awaitsFirstPage = this.#order && !this.#hasServed && served.length === 0
    if (!awaitsFirstPage) {
      const hasEnoughRows = this.#holdRows(result, served)
      if (!hasEnoughRows) return []
    }
    if (served.length > 0) this.#hasServed = true
    return [...served.map((request) => ({ request })), ...failed.map((request) => ({ request, error }))]
  }

  close(): void {
    this.#reader.close()
    this.#rows.hold(this, [])
  }

  /** Returns false if more rows must be read first. The old ones stay meanwhile. */
  #holdRows(result: Result<AnyRow>, beingServed: LoadRequest[]): boolean {
    const order = this.#order
    const extraRows = this.#reader.extraRows.filter(this.#matches)
    if (!order) {
      this.#rows.hold(this, [...this.#rowsBefore(undefined, result), ...extraRows])
      return true
    }
    this.#dropSurplus(order, result)

    const requests = [...this.requests]
    const cuts = requests.map((request) => order.findCut(result, this.#matches, request))
    const end = furthestCut(cuts)
    if (result.complete && end === undefined) {
      const mostNeeded = Math.max(...requests.map(({ count }) => count))
      const isReadingMore = this.#reader.readMore(mostNeeded)
      if (isReadingMore) return false
    }
    if (result.complete && end !== undefined) this.#reader.trim(end)
    this.#rows.hold(this, [...this.#rowsBefore(end, result), ...extraRows])

    // TanStack DB pages on from the last row that it was given, so no row before that may go missing.
    for (const [i, request] of requests.entries()) {
      if (!result.complete && !beingServed.includes(request)) continue
      const cut = cuts[i]
      const given = this.#rowsBefore(cut, result)
      const lastRows = cut ? result.rows.slice(cut - 1, cut) : given
      request.through = order.lastValue(lastRows, request.through)
      request.firstSize ??= Math.max(request.count, given.length)
    }
    return true
  }

  /** The matching rows before a cut. With no cut, that is all of them, and the nulls that follow. */
  #rowsBefore(cut: number | undefined, { rows }: Result<AnyRow>): AnyRow[] {
    const candidates = cut === undefined ? [...rows, ...this.#reader.trailingNulls] : rows.slice(0, cut)
    return candidates.filter(this.#matches)
  }

  /**
   * In a feed, inserts push rows past the size that each page first had. Once many are there, this shrinks
   * the requests back to that size. TanStack DB sees those rows leave, and asks anew where its pages end.
   * It would not see that if other subsets held them all, so only rows that no other holds are counted.
   */
  #dropSurplus(order: Order, result: Result<AnyRow>): void {
    const cuts = [...this.requests].map(({ firstSize = Number.POSITIVE_INFINITY }) =>
      order.findCut(result, this.#matches, { count: firstSize }),
    )
    const end = furthestCut(cuts)
    if (end === undefined) return
    const surplus = result.rows.slice(end).filter((row) => this.#rows.isOnlyHolder(this, row))
    if (surplus.length <= Math.max(end, MIN_SURPLUS_ROWS)) return
    for (const request of this.requests) {
      Object.assign(request, { count: request.firstSize, after: undefined, through: undefined })
    }
  }
}

/** A cut that is undefined lies beyond the rows that have been read, and so is the furthest. */
function furthestCut(cuts: (number | undefined)[]): number | undefined {
  return cuts.includes(undefined) ? undefined : Math.max(...(cuts as number[]))
}
