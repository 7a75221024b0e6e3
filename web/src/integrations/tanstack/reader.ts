import { type Result, TabstepError } from '../../index.js'
import { farFuture, isMoment } from './datetimes.js'
import { ALL, join, Translation } from './filter.js'
import type { Order } from './order.js'
import type { AnyCollection, AnyRow, Expression, Filter } from './types.js'

/** Rows past those that are needed, to see where a tie ends and to take a few inserts without asking for more. */
const SLACK = 8

interface Part {
  result?: Result<AnyRow>
  setLimit(limit: number): void
  stop(): void
}

/** The live queries of tabstep's that together have the rows of a predicate, or the first of them in an order. */
export class Reader {
  readonly #collection: AnyCollection
  readonly #changed: () => void
  readonly #order: Order | undefined
  readonly #filter: Filter
  readonly #main: Part
  /** For the rows that TanStack DB looks for where the main query does not have them. */
  readonly #strays: Part[] = []
  /** For nulls that come last, once the other rows have run out. */
  #tail: Part | undefined
  #limit: number

  constructor(
    collection: AnyCollection,
    predicate: Expression | undefined,
    order: Order | undefined,
    count: number,
    changed: () => void,
  ) {
    this.#collection = collection
    this.#changed = changed
    this.#order = order
    this.#limit = order ? count + SLACK : Number.POSITIVE_INFINITY
    const { filter, bounded } = new Translation(collection.table, predicate)
    this.#filter = this.#allows(filter) ? filter : ALL
    if (order?.direction === 'asc' && isMoment(order.column)) bounded.add(order.column)

    const where = order?.movesNulls ? this.#narrowed({ [order.column.name]: { ne: null } }) : this.#filter
    const orderBy = order && { [order.column.name]: order.direction }
    this.#main = this.#open({ where, orderBy, limit: this.#limit })
    for (const column of bounded) this.#strays.push(this.#open({ where: farFuture(column) }))
    if (order?.movesNulls && order.nulls === 'first') this.#strays.push(this.#openNulls(order))
  }

  /** The main query's result. It is undefined until every query has answered, at its present limit. */
  get result(): Result<AnyRow> | undefined {
    const results = this.#parts.map(({ result }) => result)
    const error = results.find((result) => result?.error)?.error
    const { rows = [], hasMore = false, complete } = this.#main.result ?? {}
    if (!error && (results.includes(undefined) || (complete && hasMore && rows.length < this.#limit)))
      return undefined
    return { rows, hasMore, complete: !error && results.every((result) => result?.complete), error }
  }

  get strays(): AnyRow[] {
    return this.#strays.flatMap(({ result }) => result?.rows ?? [])
  }

  get tail(): readonly AnyRow[] {
    return this.#tail?.result?.rows ?? []
  }

  /** Asks for more rows, at least `count` in all. Returns false if there are no more. */
  extend(count: number): boolean {
    const order = this.#order
    if (this.#main.result?.hasMore) this.#resize(Math.max(count + SLACK, this.#limit * 2))
    else if (order?.movesNulls && order.nulls === 'last' && !this.#tail) this.#tail = this.#openNulls(order)
    else return false
    return true
  }

  /** Gives rows back if far more are read than the first `count`. */
  trim(count: number): void {
    if (this.#limit > 4 * (count + SLACK)) this.#resize(count + SLACK)
  }

  close(): void {
    for (const part of this.#parts) part.stop()
  }

  get #parts(): Part[] {
    return [this.#main, ...this.#strays, ...(this.#tail ? [this.#tail] : [])]
  }

  #resize(limit: number): void {
    this.#limit = limit
    this.#main.setLimit(limit)
  }

  /** A filter can be too large for tabstep. */
  #allows(where: Filter): boolean {
    try {
      this.#collection.query({ where } as object)
      return true
    } catch (error) {
      if (error instanceof TabstepError && error.code === 'invalid-query') return false
      throw error
    }
  }

  #narrowed(condition: Filter): Filter {
    const both = join('AND', [this.#filter, condition])
    return this.#allows(both) ? both : condition
  }

  #openNulls(order: Order): Part {
    return this.#open({ where: this.#narrowed({ [order.column.name]: null }) })
  }

  #open(options: object): Part {
    const query = this.#collection.query(options)
    const part: Part = {
      setLimit: (limit) => query.setLimit(limit),
      stop: query.subscribe((result) => {
        // A failure that the source is retrying fails no load.
        part.result = query.settled ? result : { ...result, error: undefined }
        this.#changed()
      }),
    }
    return part
  }
}

/** Resolves once this tab's live queries of a collection have answered for all that was stored before the call. */
export function caughtUp(collection: AnyCollection): Promise<void> {
  // Queries that must read the store again do so before a new one, or together with it.
  return new Promise((resolve) => {
    const stop = collection.query({ where: { OR: [] }, limit: 0 } as object).subscribe(() => {
      stop()
      resolve()
    })
  })
}
