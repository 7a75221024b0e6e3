import { type Result, TabstepError } from '../../index.js'
import { farFuture, isDateTime } from './datetimes.js'
import { ALL_ROWS, combine, FilterTranslation } from './filter.js'
import type { Order } from './order.js'
import type { AnyCollection, AnyRow, Expression, Filter, RowSource } from './types.js'

/** Rows past those that are needed, to see where a tie ends and to take a few inserts without asking for more. */
const SPARE_ROWS = 8

/** One tabstep query that has a subscriber. */
interface OpenQuery {
  result?: Result<AnyRow>
  setLimit(limit: number): void
  stop(): void
}

/** The tabstep queries that together have the rows of a predicate, or the first of those rows in an order. */
export class SubsetReader {
  readonly #collection: AnyCollection
  readonly #provisional: boolean
  readonly #onChange: () => void
  readonly #order: Order | undefined
  readonly #filter: Filter
  readonly #mainQuery: OpenQuery
  /**
   * For rows that the main query misses, since the two sides sort them differently: leading nulls, and
   * years after 9999.
   */
  readonly #extraQueries: OpenQuery[] = []
  /** For nulls that TanStack DB puts last and tabstep first. It is opened once the other rows have run out. */
  #trailingNullsQuery: OpenQuery | undefined
  #limit: number

  constructor(
    { collection, provisional }: RowSource,
    predicate: Expression | undefined,
    order: Order | undefined,
    count: number,
    onChange: () => void,
  ) {
    this.#collection = collection
    this.#provisional = provisional
    this.#onChange = onChange
    this.#order = order
    this.#limit = order ? count + SPARE_ROWS : Number.POSITIVE_INFINITY
    const { filter, missesFarFuture } = new FilterTranslation(collection.table, predicate)
    this.#filter = this.#isWithinLimits(filter) ? filter : ALL_ROWS
    // As strings, the years after 9999 come first. In tabstep they come last, beyond the limit.
    if (order?.direction === 'asc' && isDateTime(order.column)) missesFarFuture.add(order.column)

    const where = order?.nullsDiffer ? this.#filterAnd({ [order.column.name]: { ne: null } }) : this.#filter
    const orderBy = order && { [order.column.name]: order.direction }
    this.#mainQuery = this.#open({ where, orderBy, limit: this.#limit })
    for (const column of missesFarFuture) this.#extraQueries.push(this.#open({ where: farFuture(column) }))
    if (order?.nullsDiffer && order.nulls === 'first') this.#extraQueries.push(this.#openNulls(order))
  }

  /**
   * The main query's result. It is undefined until every query has answered, at its present limit, or one
   * has failed.
   */
  get result(): Result<AnyRow> | undefined {
    const results = this.#queries.map(({ result }) => result)
    const error = results.find((result) => result?.error)?.error
    const { rows = [], hasMore = false, complete } = this.#mainQuery.result ?? {}
    if (error) return { rows, hasMore, complete: false, error }
    const isForLowerLimit = complete && hasMore && rows.length < this.#limit
    if (results.includes(undefined) || isForLowerLimit) return undefined
    return { rows, hasMore, complete: results.every((result) => result?.complete), error: undefined }
  }

  get extraRows(): AnyRow[] {
    return this.#extraQueries.flatMap(({ result }) => result?.rows ?? [])
  }

  get trailingNulls(): readonly AnyRow[] {
    return this.#trailingNullsQuery?.result?.rows ?? []
  }

  /** Asks for more rows, at least `count` in all. Returns false if there are no more. */
  readMore(count: number): boolean {
    if (this.#mainQuery.result?.hasMore) {
      this.#setLimit(Math.max(count + SPARE_ROWS, this.#limit * 2))
      return true
    }
    const order = this.#order
    const hasTrailingNulls = order?.nullsDiffer && order.nulls === 'last'
    if (!hasTrailingNulls || this.#trailingNullsQuery) return false
    this.#trailingNullsQuery = this.#openNulls(order)
    return true
  }

  /** Lowers the limit if far more rows are read than the first `count`. */
  trim(count: number): void {
    if (this.#limit > 4 * (count + SPARE_ROWS)) this.#setLimit(count + SPARE_ROWS)
  }

  close(): void {
    for (const query of this.#queries) query.stop()
  }

  get #queries(): OpenQuery[] {
    const queries = [this.#mainQuery, ...this.#extraQueries]
    return this.#trailingNullsQuery ? [...queries, this.#trailingNullsQuery] : queries
  }

  #setLimit(limit: number): void {
    this.#limit = limit
    this.#mainQuery.setLimit(limit)
  }

  /** A filter can have more conditions or values than tabstep takes. */
  #isWithinLimits(where: Filter): boolean {
    try {
      this.#collection.query({ where } as object)
      return true
    } catch (error) {
      if (error instanceof TabstepError && error.code === 'invalid-query') return false
      throw error
    }
  }

  /** Adds a condition to the filter. If that would be too large, it returns the condition alone. */
  #filterAnd(condition: Filter): Filter {
    const both = combine('AND', [this.#filter, condition])
    return this.#isWithinLimits(both) ? both : condition
  }

  #openNulls(order: Order): OpenQuery {
    return this.#open({ where: this.#filterAnd({ [order.column.name]: null }) })
  }

  #open(options: object): OpenQuery {
    const query = this.#collection.sortedQuery(options, { provisional: this.#provisional })
    const opened: OpenQuery = {
      setLimit: (limit) => query.setLimit(limit),
      stop: query.subscribe((result) => {
        // Drop an error that the source is still retrying, since it would fail TanStack DB's load for good.
        // TanStack DB knows of no provisional rows. To it they are an answer, which later changes.
        opened.result = query.settled
          ? result
          : { ...result, error: undefined, complete: !!result.provisional }
        this.#onChange()
      }),
    }
    return opened
  }
}

/** Resolves once this tab's live queries of a collection have answered for all that was stored before the call. */
export function caughtUp(collection: AnyCollection): Promise<void> {
  // It waits for a new query that matches nothing. Any query that must read the store again does so
  // before that one, or together with it.
  return new Promise((resolve) => {
    const nothing = collection.sortedQuery({ where: { OR: [] }, limit: 0 } as object, { provisional: false })
    const stop = nothing.subscribe(() => {
      stop()
      resolve()
    })
  })
}
