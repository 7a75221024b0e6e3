// The first term of an order is all that tabstep sorts by. TanStack DB is given every row that ties on
// that term, and applies the other terms itself.

import type { LoadSubsetOptions } from '@tanstack/db'
import type { Result } from '../../index.js'
import type { Column, Table } from '../../schema/table.js'
import { columnOf } from './filter.js'
import type { AnyRow } from './types.js'
import { comparesAlike, sortsAlike, typeInRow } from './values.js'

/** Which of the first rows in an order a request needs. */
export interface RowsNeeded {
  count: number
  /** Only rows that pass this are counted, though those before them are needed too. */
  after?: ((row: AnyRow) => boolean) | undefined
  /** All rows up to this value are needed, however many. */
  through?: unknown
}

export class Order {
  private constructor(
    readonly column: Column,
    readonly direction: 'asc' | 'desc',
    readonly nulls: 'first' | 'last',
  ) {}

  /** Returns undefined if tabstep cannot find the first rows of the request without reading them all. */
  static of(table: Table, { orderBy, limit }: LoadSubsetOptions): Order | undefined {
    const [term] = orderBy ?? []
    const column = columnOf(table, term?.expression)
    if (!term || !column || limit === undefined || !sortsAlike(column)) return undefined
    const { direction, nulls, stringSort } = term.compareOptions
    if (stringSort !== 'lexical' && typeInRow(column) === 'string') return undefined
    return new Order(column, direction, nulls)
  }

  /** Whether nulls come at the other end than in tabstep, where they are the greatest. */
  get nullsDiffer(): boolean {
    const nullsInTabstep = this.direction === 'asc' ? 'last' : 'first'
    return this.column.nullable && this.nulls !== nullsInTabstep
  }

  /** Whether TanStack DB puts `a` before `b`. Like Postgres, it takes NaN as the greatest number. */
  precedes(a: unknown, b: unknown): boolean {
    if (a === null && b === null) return false
    if (a === null) return this.nulls === 'first'
    if (b === null) return this.nulls !== 'first'
    const [low, high] = (this.direction === 'asc' ? [a, b] : [b, a]) as [number, number]
    return low < high || (Number.isNaN(high) && !Number.isNaN(low))
  }

  /**
   * Returns how many of `rows`, which are in tabstep's order, hold all that is needed, or undefined if they
   * end too soon. The cut is after a whole tie, on a value that has the same rows before it in both orders.
   */
  findCut(
    { rows, hasMore }: Result<AnyRow>,
    matches: (row: AnyRow) => boolean,
    needed: RowsNeeded,
  ): number | undefined {
    const { name } = this.column
    let missing = needed.count
    for (const [i, row] of rows.entries()) {
      const value = row[name]
      if (!comparesAlike(this.column, value)) continue
      const isCounted = matches(row) && (needed.after?.(row) ?? true)
      if (isCounted) missing--
      if (missing > 0) continue
      if (needed.through !== undefined && this.precedes(value, needed.through)) continue
      const next = rows[i + 1]?.[name]
      // `===` takes 0 and -0 for a tie, and `Object.is` two NaNs.
      const tieMayGoOn = next === undefined ? hasMore : next === value || Object.is(next, value)
      if (!tieMayGoOn) return i + 1
    }
    return undefined
  }

  /** Returns whichever comes last in this order: `value`, if it is defined, or the value of one of `rows`. */
  lastValue(rows: readonly AnyRow[], value: unknown): unknown {
    let last = value
    for (const row of rows) {
      const next = row[this.column.name]
      if (last === undefined || this.precedes(last, next)) last = next
    }
    return last
  }
}
