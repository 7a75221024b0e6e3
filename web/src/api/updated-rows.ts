import type { NotifyApp } from '../bridge/runtime-client.js'
import {
  type AnyRow,
  hasValues,
  includedRows,
  keepIfSame,
  type RowShape,
  withValues,
} from '../schema/row-shape.js'
import { isPending, markPending, type Table } from '../schema/table.js'
import type { EarlyUpdates } from './early-updates.js'

/** By a row's key, the positions of the query's rows that are that row, or that include it. */
type Positions = Map<string, Set<number>>

/** Lays this tab's unanswered updates over the rows of one query, and over all that they include (law E4). */
export class UpdatedRows {
  readonly #shape: RowShape
  /** It has each table that the query shows. */
  readonly #updates = new Map<Table, EarlyUpdates>()
  /** The rows without the updates. */
  #base: readonly AnyRow[] = []
  /** It is made when an update first needs it. */
  #positions: Map<Table, Positions> | undefined
  /** By key, the query's rows that differ from the base's. */
  #updatedRows = new Map<string, AnyRow>()

  /** `updates` has those of each collection, by name. */
  constructor(shape: RowShape, updates: ReadonlyMap<string, EarlyUpdates>) {
    this.#shape = shape
    for (const table of shape.tables) this.#updates.set(table, updates.get(table.name) as EarlyUpdates)
  }

  /** Calls `watcher` when the updates of a row change. Returns a function that stops that. */
  watch(watcher: (table: Table, key: string) => NotifyApp | undefined): () => void {
    const stops = Array.from(this.#updates, ([table, updates]) => updates.watch((key) => watcher(table, key)))
    return () => {
      for (const stop of stops) stop()
    }
  }

  /** Returns `base` with all updates. */
  over(base: readonly AnyRow[]): readonly AnyRow[] {
    if (base !== this.#base) this.#positions = undefined
    this.#base = base
    const positions = new Set<number>()
    for (const [table, updates] of this.#updates) {
      for (const key of updates.keys()) {
        for (const position of this.#positionsOf(table, key)) positions.add(position)
      }
    }
    const updatedBefore = this.#updatedRows
    this.#updatedRows = new Map()
    return this.#refresh(base, positions, updatedBefore)
  }

  /**
   * Returns the `shown` rows, now that the updates of one row have changed. It looks only at the rows that
   * have that one, so that a loop of updates over a long list stays quick.
   */
  afterChange(shown: readonly AnyRow[], table: Table, key: string): readonly AnyRow[] {
    return this.#refresh(shown, this.#positionsOf(table, key), this.#updatedRows)
  }

  #refresh(rows: readonly AnyRow[], positions: Iterable<number>, updatedBefore: Map<string, AnyRow>) {
    let copy: AnyRow[] | undefined
    for (const position of positions) {
      const baseRow = this.#base[position] as AnyRow
      const key = this.#shape.table.keyText(baseRow)
      const row = this.#withUpdates(this.#shape, baseRow, updatedBefore.get(key))
      if (row === baseRow) this.#updatedRows.delete(key)
      else this.#updatedRows.set(key, row)
      if (row === rows[position]) continue
      copy ??= [...rows]
      copy[position] = row
    }
    return copy ? Object.freeze(copy) : rows
  }

  /** Returns the base's own row, or the one that is `shown`, if that has the right values. So a row keeps its identity. */
  #withUpdates(shape: RowShape, baseRow: AnyRow, shown: AnyRow | undefined): AnyRow {
    const updates = this.#updates.get(shape.table) as EarlyUpdates
    const ownValues = updates.valuesOf(shape.table.keyText(baseRow)) ?? {}
    const included = shape.mapIncluded(baseRow, (baseRows, inclusion) => {
      const shownRows = shown ? includedRows(shown, inclusion) : []
      const rows = baseRows.map((row, i) => this.#withUpdates(inclusion.shape, row, shownRows[i]))
      return keepIfSame(shownRows, rows)
    })
    const updated = withValues(baseRow, { ...ownValues, ...included })
    if (updated === baseRow) return baseRow
    if (updates.isSynced && !hasValues(baseRow, ownValues)) markPending(updated)
    const isShown = shown && hasValues(shown, updated) && isPending(shown) === isPending(updated)
    return isShown ? shown : updated
  }

  #positionsOf(table: Table, key: string): Iterable<number> {
    this.#positions ??= this.#findPositions()
    return this.#positions.get(table)?.get(key) ?? []
  }

  #findPositions(): Map<Table, Positions> {
    const byTable = new Map<Table, Positions>()
    this.#base.forEach((top, position) => {
      this.#shape.visit(top, (table, row) => {
        const positions: Positions = byTable.get(table) ?? new Map()
        byTable.set(table, positions)
        const key = table.keyText(row)
        const known = positions.get(key) ?? new Set()
        positions.set(key, known.add(position))
      })
    })
    return byTable
  }
}
