// A query's `initialRows`: rows that the app has from elsewhere, which stand in until the store can answer.

import { showValue, TabstepError, toFault } from '../base/errors.js'
import { isPending, type Table } from '../schema/table.js'
import type { Result } from './live.js'

/** Checks the `initialRows` option, and gives its values the forms that they have in the store's rows. */
export function toInitialResult<R>(
  table: Table,
  given: unknown,
  limit: number | undefined,
): Result<R> | undefined {
  if (given === undefined) return undefined
  if (!Array.isArray(given)) {
    throw new TabstepError(
      'invalid-query',
      `initialRows is a list of rows of ${table.name}, not ${showValue(given)}`,
    )
  }
  const rows = Array.from(given.slice(0, limit), (row, i) => toRow<R>(table, row, i))
  const hasMore = limit !== undefined && given.length >= limit
  return Object.freeze({ rows: Object.freeze(rows), complete: false, hasMore, provisional: true })
}

function toRow<R>(table: Table, given: unknown, index: number): R {
  try {
    const cells = table.encodeRow(given)
    return table.decodeRow(table.columns.map(({ name }) => cells[name] ?? null))
  } catch (cause) {
    if (!(cause instanceof TabstepError)) throw cause
    const { code, message } = toFault(cause, 'initialRows')
    throw new TabstepError(code, `in initialRows[${index}], ${message}`)
  }
}

/**
 * The initial rows of one query, while the store's results are not complete. They follow the user's own
 * changes of rows that the store has too. Without that, an update would be undone on screen as it resolved.
 */
export class InitialRows<R> {
  readonly #table: Table
  #rows: readonly R[]
  /** The store's last rows, by key. */
  #storedRows = new Map<string, R>()
  /** The keys of the rows that the user has changed. From then on, the store's copy is the one to show. */
  readonly #changedKeys = new Set<string>()

  constructor(table: Table, rows: readonly R[]) {
    this.#table = table
    this.#rows = rows
  }

  /** Takes the rows of an incomplete result of the store's, and returns those to show. */
  follow(stored: readonly R[]): readonly R[] {
    const storedBefore = this.#storedRows
    this.#storedRows = new Map(stored.map((row) => [this.#table.keyText(row), row]))
    this.#rows = this.#rows.flatMap((row) => {
      const key = this.#table.keyText(row)
      const storedRow = this.#storedRows.get(key)
      if (!storedRow) {
        const hasLeftQuery = storedBefore.has(key)
        return hasLeftQuery ? [] : [row]
      }
      if (isPending(storedRow)) this.#changedKeys.add(key)
      return [this.#changedKeys.has(key) ? storedRow : row]
    })
    return this.#rows
  }
}
