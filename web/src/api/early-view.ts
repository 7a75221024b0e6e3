import type { Lifetime } from '../base/lifetime.js'
import type { NotifyApp } from '../bridge/runtime-client.js'
import { type AnyRow, keepIfSame, type RowShape } from '../schema/row-shape.js'
import type { Table } from '../schema/table.js'
import type { DatabaseContext } from './context.js'
import type { EarlyUpdates } from './early-updates.js'
import { InitialRows } from './initial-rows.js'
import type { Result } from './live.js'
import { EMPTY_RESULT } from './subscription.js'
import { UpdatedRows } from './updated-rows.js'

/** What a query may show before the store has it, besides a remembered result. A count or SQL has none of these. */
export interface EarlySettings<R> {
  shape?: RowShape
  initialResult?: Result<R> | undefined
  /** By the collection's name. */
  updates?: ReadonlyMap<string, EarlyUpdates> | undefined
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
  readonly shape: RowShape | undefined
  readonly #updates: UpdatedRows | undefined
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
  #wasSettled: boolean | undefined
  /** Present while the query has subscribers. */
  #active: { show: Show<R>; stopWatching: (() => void) | undefined } | undefined

  constructor({ shape, initialResult, updates }: EarlySettings<R>, lifetime: Lifetime) {
    this.shape = shape
    this.#updates = shape && updates && new UpdatedRows(shape, updates)
    this.#lifetime = lifetime
    this.#initialRows = shape && initialResult && new InitialRows(shape, initialResult.rows)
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
    this.#previewRows = this.shape && new InitialRows(this.shape, rows)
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
    this.#base = base
    return this.#show({ ...base, rows: this.#rowsWith(this.#updates) })
  }

  /** Returns what a view that has never started would show if it did now. */
  peek(): Result<R> {
    const rows = this.#rowsWith(this.#updates)
    return rows === this.#result.rows ? this.#result : Object.freeze({ ...this.#result, rows })
  }

  /** Gives each new result to `show`, until `stop`. The first may come at once, and nobody is told of that one. */
  start(show: Show<R>): void {
    const stopWatching = this.#updates?.watch((table, key) => this.#onUpdatesChanged(table, key))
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
    this.#base = provisionalRows ? this.#provisionalResult(provisionalRows, stored) : stored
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

  /** Returns the base's rows with these updates. If those are the rows that are shown, it returns the same array. */
  #rowsWith(updates: UpdatedRows | undefined): readonly R[] {
    const base = this.#base.rows
    // A write that is under way when its database ends is rejected.
    const rows = updates && !this.#lifetime.hasEnded ? updates.over(base as readonly AnyRow[]) : base
    return keepIfSame(this.#result.rows, rows as readonly R[])
  }

  #onUpdatesChanged(table: Table, key: string): NotifyApp | undefined {
    if (!this.#updates || this.#lifetime.hasEnded) return undefined
    const shown = this.#result.rows as readonly AnyRow[]
    return this.#showRows(this.#updates.afterChange(shown, table, key) as readonly R[])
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
