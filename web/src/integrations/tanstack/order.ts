// The first term of an order. TanStack DB wants every row that ties on it, so it applies the others itself.

import type { LoadSubsetOptions } from '@tanstack/db'
import type { Column, Table } from '../../schema/table.js'
import { columnOf } from './filter.js'
import type { AnyRow } from './types.js'
import { comparesAlike, sortsAlike, typeInRow } from './values.js'

/** Which of the first rows in an order a request needs. */
export interface Need {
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
  get movesNulls(): boolean {
    return this.column.nullable && (this.direction === 'asc') === (this.nulls === 'first')
  }

  /** Whether TanStack DB puts `a` before `b`. Like Postgres, it takes NaN as the greatest number. */
  precedes(a: unknown, b: unknown): boolean {
    if (a === null || b === null) return a !== b && (a === null) === (this.nulls === 'first')
    const [low, high] = (this.direction === 'asc' ? [a, b] : [b, a]) as [number, number]
    return low < high || (Number.isNaN(high) && !Number.isNaN(low))
  }

  /**
   * How many of `rows`, which are in tabstep's order, hold all that is needed, or undefined if they
   * end too soon. The cut is after a whole tie, on a value that has the same rows before it in both orders.
   */
  cut(
    rows: readonly AnyRow[],
    more: boolean,
    matches: (row: AnyRow) => boolean,
    need: Need,
  ): number | undefined {
    const { name } = this.column
    let missing = need.count
    for (const [i, row] of rows.entries()) {
      const [value, next] = [row[name], rows[i + 1]?.[name]]
      if (!comparesAlike(this.column, value)) continue
      if (matches(row) && (need.after?.(row) ?? true)) missing--
      if (missing > 0 || (need.through !== undefined && this.precedes(value, need.through))) continue
      if (next === undefined ? !more : next !== value && !Object.is(next, value)) return i + 1
    }
    return undefined
  }

  /** The latest of `value`, if there is one, and those of `rows`. */
  latest(rows: readonly AnyRow[], value: unknown): unknown {
    return rows
      .map((row) => row[this.column.name])
      .reduce((last, next) => (last === undefined || this.precedes(last, next) ? next : last), value)
  }
}
