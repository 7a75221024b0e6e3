import type { Lifetime } from '../base/lifetime.js'
import type { NotifyApp } from '../bridge/runtime-client.js'
import { markPending, type Table } from '../schema/table.js'
import type { DatabaseContext } from './context.js'
import type { EarlyUpdates } from './early-updates.js'
import { InitialRows } from './initial-rows.js'
import type { Result } from './live.js'
import { EMPTY_RESULT } from './subscription.js'

/** What a query may show before the store has it, besides a remembered result. A count or SQL has none of these. */
export interface EarlySettings<R> {
  table?: Table
  initialResult?: Result<R> | undefined
  updates?: EarlyUpdates | undefined
}

/** The settings of a count or of SQL, which show nothing early but a remembered result. */
export function rememberedOnly({ remembered }: DatabaseContext): EarlySettings<never> | undefined {
  return remembered && {}
}

/** Records a new result, and returns a function that tells the app. */
type Show<R> = (result: Result<R>) => NotifyApp

/**
 * Decides what one query shows: its initial, remembered or previewed rows until the store can answer (law E1), and then
 * the store's, each with this tab's unanswered updates on top (law E4).
 */
export class EarlyView<R> {
  #result: Result<R>
  /** It is undefined for a count or SQL. */
  readonly table: Table | undefined
  readonly #updates: EarlyUpdates | undefined
  readonly #lifetime: Lifetime
  /** It is gone for good once a result of the store's has been shown. */
  #initialRows: InitialRows<R> | undefined
  /** A preview follows the user's changes as initial rows do. It is gone then too, or when it is ended. */
  #previewRows: InitialRows<R> | undefined
  /** They too are gone for good then, or when they are forgotten. A view with initial rows has none. */
  #rememberedRows: readonly R[] | undefined
  /** It is undefined until the store has given a result, complete or not. */
  #lastStored: Result<R> | undefined
  /** The result without the updates. */
  #base: Result<R>
  /** By key, where each of the base's rows is. It is made when an update first needs it. */
  #positions: Map<string, number> | undefined
  /** By key, the rows of the result that differ from the base's. */
  #updatedRows = new Map<string, R>()
  #wasSettled: boolean | undefined
  /** Present while the query has subscribers. */
  #active: { show: Show<R>; stopWatching: (() => void) | undefined } | undefined

  constructor({ table, initialResult, updates }: EarlySettings<R>, lifetime: Lifetime) {
    this.table = table
    this.#updates = updates
    this.#lifetime = lifetime
    this.#initialRows = table && initialResult && new InitialRows(table, initialResult.rows)
    this.#base = initialResult ?? EMPTY_RESULT
    this.#result = this.#base
  }

  get result(): Result<R> {
    return this.#result
  }

  /** Whether the view has had nothing to show yet. Only then may it be given remembered rows or a preview. */
  get isBlank(): boolean {
    return !this.#lastStored && !this.#initialRows && !this.#previewRows
  }

  get showsRemembered(): boolean {
    return !!this.#rememberedRows
  }

  showRemembered(rows: readonly R[], hasMore: boolean): NotifyApp | undefined {
    this.#rememberedRows = rows
    return this.#showBase({ rows, complete: false, hasMore, provisional: true })
  }

  /** A preview is newer than any remembered rows. */
  showPreview(rows: readonly R[], hasMore: boolean): NotifyApp | undefined {
    this.#rememberedRows = undefined
    this.#previewRows = this.table && new InitialRows(this.table, rows)
    return this.#showBase({ rows, complete: false, hasMore, provisional: true })
  }

  /** Has the store's next result take the place of any preview. */
  endPreview(): void {
    this.#previewRows = undefined
  }

  /** Shows what the store has so far, in place of any preview. */
  dropPreview(): NotifyApp | undefined {
    if (!this.#previewRows) return undefined
    this.endPreview()
    return this.#showBase(this.#lastStored ?? EMPTY_RESULT)
  }

  /** Shows what the store has so far, in place of any remembered rows. */
  dropRemembered(): NotifyApp | undefined {
    if (!this.#rememberedRows) return undefined
    this.#rememberedRows = undefined
    return this.#showBase(this.#lastStored ?? EMPTY_RESULT)
  }

  #showBase(base: Result<R>): NotifyApp | undefined {
    this.#setBase(base)
    return this.#show({ ...base, rows: this.#rowsWith(this.#updates) })
  }

  /** Returns what a view that has never started would show if it did now. */
  peek(): Result<R> {
    const rows = this.#rowsWith(this.#updates)
    return rows === this.#result.rows ? this.#result : Object.freeze({ ...this.#result, rows })
  }

  /** Gives each new result to `show`, until `stop`. The first may come at once, and nobody is told of that one. */
  start(show: Show<R>): void {
    const stopWatching = this.#updates?.watch((key) => this.#onUpdatesChanged(key))
    this.#active = { show, stopWatching }
    this.#wasSettled = undefined
    this.#showRows(this.#rowsWith(this.#updates))
  }

  /** It takes the updates and any remembered or previewed rows off the last result, since it will not hear if they are void. */
  stop(): void {
    this.dropRemembered()
    this.dropPreview()
    this.#showRows(this.#rowsWith(undefined))
    this.#active?.stopWatching?.()
    this.#active = undefined
  }

  /** Takes a result that `once` got while the view was stopped, and returns the one to keep. */
  afterRead(stored: Result<R>): Result<R> {
    this.onStoreResult(stored, true)
    return this.#result
  }

  /** `settled` says that waiting would not improve the result. */
  onStoreResult(stored: Result<R>, settled: boolean): NotifyApp | undefined {
    this.#lastStored = stored
    if (settled && !this.#keepsRowsAtEnd(stored)) {
      this.#initialRows = undefined
      this.#previewRows = undefined
      this.#rememberedRows = undefined
    }
    const provisionalRows =
      (this.#initialRows ?? this.#previewRows)?.follow(stored.rows) ?? this.#rememberedRows
    this.#setBase(provisionalRows ? this.#provisionalResult(provisionalRows, stored) : stored)
    const next = { ...this.#base, rows: this.#rowsWith(this.#active && this.#updates) }
    // The app has had a provisional result already. Any other query owes it a first result, even an empty one.
    const wasSettled = this.#wasSettled ?? (this.#result.provisional ? false : undefined)
    this.#wasSettled = settled
    if (settled === wasSettled && isSameResult(next, this.#result)) return undefined
    return this.#show(next)
  }

  /** When the database closes or fails to open, the rows on screen stay beside the error, unless they were wiped. */
  #keepsRowsAtEnd({ error }: Result<R>): boolean {
    return this.#lifetime.hasEnded && error?.code !== 'wiped'
  }

  #provisionalResult(rows: readonly R[], { error }: Result<R>): Result<R> {
    const { hasMore } = this.#base
    return { rows, complete: false, hasMore, provisional: true, ...(error && { error }) }
  }

  #setBase(base: Result<R>): void {
    if (base.rows !== this.#base.rows) this.#positions = undefined
    this.#base = base
  }

  /** Returns the base's rows with these updates. If those are the rows that are shown, it returns the same array. */
  #rowsWith(updates: EarlyUpdates | undefined): readonly R[] {
    const updatedBefore = this.#updatedRows
    this.#updatedRows = new Map()
    // A write that is under way when its database ends is rejected.
    const keys = this.#lifetime.hasEnded ? [] : (updates?.keys() ?? [])
    let copy: R[] | undefined
    for (const key of keys) {
      const position = this.#positionOf(key)
      if (position === undefined) continue
      copy ??= [...this.#base.rows]
      copy[position] = this.#rowWithUpdates(key, position, updatedBefore.get(key))
    }
    const rows = copy ?? this.#base.rows
    return areSameRows(rows, this.#result.rows) ? this.#result.rows : Object.freeze(rows)
  }

  /** It looks only at the one row, so that a loop of updates over a long list stays quick. */
  #onUpdatesChanged(key: string): NotifyApp | undefined {
    const position = this.#lifetime.hasEnded ? undefined : this.#positionOf(key)
    if (position === undefined) return undefined
    const row = this.#rowWithUpdates(key, position, this.#updatedRows.get(key))
    if (row === this.#result.rows[position]) return undefined
    return this.#showRows(Object.freeze(this.#result.rows.with(position, row)))
  }

  /** Returns the base's own row, or the one that is `shown`, if that has the right values. So a row keeps its identity. */
  #rowWithUpdates(key: string, position: number, shown: R | undefined): R {
    const baseRow = this.#base.rows[position] as R
    const updated = Object.freeze({ ...baseRow, ...this.#updates?.valuesOf(key) })
    if (haveSameValues(updated, baseRow)) {
      this.#updatedRows.delete(key)
      return baseRow
    }
    if (this.#updates?.isSynced) markPending(updated)
    const row = shown && haveSameValues(updated, shown) ? shown : updated
    this.#updatedRows.set(key, row)
    return row
  }

  #positionOf(key: string): number | undefined {
    const { table } = this
    if (!table) return undefined
    this.#positions ??= new Map(this.#base.rows.map((row, i) => [table.keyText(row), i]))
    return this.#positions.get(key)
  }

  #showRows(rows: readonly R[]): NotifyApp | undefined {
    return rows === this.#result.rows ? undefined : this.#show({ ...this.#result, rows })
  }

  #show(result: Result<R>): NotifyApp | undefined {
    this.#result = Object.freeze(result)
    return this.#active?.show(this.#result)
  }
}

function isSameResult<R>(a: Result<R>, b: Result<R>): boolean {
  const fields = ['rows', 'complete', 'hasMore', 'provisional', 'error'] as const
  return fields.every((field) => a[field] === b[field])
}

function areSameRows<R>(a: readonly R[], b: readonly R[]): boolean {
  return a === b || (a.length === b.length && a.every((row, i) => row === b[i]))
}

function haveSameValues<R>(a: R, b: R): boolean {
  const columns = Object.keys(a as object) as (keyof R)[]
  return columns.every((column) => Object.is(a[column], b[column]))
}
