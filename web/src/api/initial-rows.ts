// A query's `initialRows`: rows that the app has from elsewhere, which stand in until the store can answer.

import { showValue, TabstepError, toFault } from '../base/errors.js'
import type { QuerySpec } from '../bridge/protocol.js'
import { withinLimit } from '../schema/filter.js'
import {
  type AnyRow,
  hasValues,
  type Inclusion,
  includedRows,
  type RowShape,
  withValues,
} from '../schema/row-shape.js'
import { isPending, markPending, type Table } from '../schema/table.js'
import type { Result } from './live.js'

/** Checks the `initialRows` option, and gives its values the forms that they have in the store's rows. */
export function toInitialResult<R>(shape: RowShape, given: unknown, query: QuerySpec): Result<R> | undefined {
  if (given === undefined) return undefined
  const list = checkList(shape, given, 'initialRows')
  const rows = withinLimit([...list.entries()], query).map(([i, row]) =>
    toRow(shape, row, `initialRows[${i}]`),
  )
  const hasMore = query.limit !== undefined && list.length >= query.limit
  return Object.freeze({ rows: Object.freeze(rows as R[]), complete: false, hasMore, provisional: true })
}

/** `path` says where in the option a value is. */
function checkList({ table }: RowShape, given: unknown, path: string): unknown[] {
  if (Array.isArray(given)) return given
  throw new TabstepError(
    'invalid-query',
    `${path} is a list of rows of ${table.name}, not ${showValue(given)}`,
  )
}

function toRow({ table, inclusions }: RowShape, given: unknown, path: string): AnyRow {
  const cells = toCells(table, given, path)
  const included = inclusions.map((inclusion) => {
    const { name } = inclusion
    return [name, toIncluded(inclusion, (given as AnyRow)[name], `${path}.${name}`)]
  })
  return table.decodeRow(cells, Object.fromEntries(included))
}

function toCells(table: Table, given: unknown, path: string) {
  try {
    const cells = table.encodeRow(given)
    return table.columns.map(({ name }) => cells[name] ?? null)
  } catch (cause) {
    if (!(cause instanceof TabstepError)) throw cause
    const { code, message } = toFault(cause, 'initialRows')
    throw new TabstepError(code, `in ${path}, ${message}`)
  }
}

function toIncluded({ kind, shape, limit }: Inclusion, given: unknown, path: string): unknown {
  if (kind === 'one') return given === null ? null : toRow(shape, given, path)
  if (kind === 'many') {
    const list = checkList(shape, given, path).slice(0, limit)
    return Object.freeze(Array.from(list, (row, i) => toRow(shape, row, `${path}[${i}]`)))
  }
  if (Number.isSafeInteger(given)) return given
  throw new TabstepError('invalid-value', `${path} is a count, which is a number, not ${showValue(given)}`)
}

/**
 * The initial rows of one query, while the store's results are not complete. They follow the user's own
 * changes of rows that the store has too. Without that, an update would be undone on screen as it resolved.
 */
export class InitialRows<R> {
  readonly #shape: RowShape
  #rows: readonly AnyRow[]
  /** The store's last rows. */
  #stored: readonly AnyRow[] = []
  /** The same with all that they include, by their names. */
  #storedRows = new Map<string, AnyRow>()
  /** The names of the rows that the user has changed. From then on, the store's values are the ones to show. */
  readonly #changedRows = new Set<string>()

  constructor(shape: RowShape, rows: readonly R[]) {
    this.#shape = shape
    this.#rows = rows as readonly AnyRow[]
  }

  /** Takes the rows of an incomplete result of the store's, and returns those to show. */
  follow(stored: readonly R[]): readonly R[] {
    const before = this.#stored
    this.#stored = stored as readonly AnyRow[]
    this.#storedRows = new Map()
    for (const top of this.#stored) {
      this.#shape.visit(top, (table, row) => this.#storedRows.set(rowName(table, row), row))
    }
    this.#rows = this.#followList(this.#shape, this.#rows, { before, now: this.#stored })
    return this.#rows as readonly R[]
  }

  /** A row goes if it has left the store's version of this same list. Another parent may still have it. */
  #followList(shape: RowShape, rows: readonly AnyRow[], stored: StoredList): readonly AnyRow[] {
    const byName = (list: readonly AnyRow[]) => new Map(list.map((row) => [rowName(shape.table, row), row]))
    const [before, now] = [byName(stored.before), byName(stored.now)]
    return rows.flatMap((row) => {
      const name = rowName(shape.table, row)
      if (before.has(name) && !now.has(name)) return []
      const storedRow = this.#storedRows.get(name)
      if (storedRow && isPending(storedRow)) this.#changedRows.add(name)
      const included = shape.mapIncluded(row, (inner, inclusion) => {
        const listOf = (parent: AnyRow | undefined) => (parent ? includedRows(parent, inclusion) : [])
        return this.#followList(inclusion.shape, inner, {
          before: listOf(before.get(name)),
          now: listOf(now.get(name)),
        })
      })
      const own = storedRow && this.#changedRows.has(name) ? withColumnsOf(shape, row, storedRow) : row
      return [withValues(own, included)]
    })
  }
}

/** One list of a query, in the store's last result and in its new one. */
interface StoredList {
  before: readonly AnyRow[]
  now: readonly AnyRow[]
}

/** Returns a row with the columns and the mark of a stored version, which may include other relations. */
function withColumnsOf({ table }: RowShape, row: AnyRow, stored: AnyRow): AnyRow {
  const columns = Object.fromEntries(table.columnNames.map((name) => [name, stored[name]]))
  if (hasValues(row, columns) && isPending(row) === isPending(stored)) return row
  const changed = Object.freeze({ ...row, ...columns })
  if (isPending(stored)) markPending(changed)
  return changed
}

/** Tells a row from all others of a database. */
function rowName(table: Table, row: AnyRow): string {
  return table.keyText(row) + table.name
}
