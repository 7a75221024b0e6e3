import { deepEquals, type SyncAppliedReceipt, type SyncConfig } from '@tanstack/db'
import type { AnyRow, RowKey } from './types.js'

export type SyncParams = Parameters<SyncConfig<AnyRow, RowKey>['sync']>[0]

/** The rows of a TanStack DB collection: those that at least one holder, a `LiveSubset`, needs. */
export class PublishedRows {
  readonly #sync: SyncParams
  readonly #byHolder = new Map<object, Map<RowKey, AnyRow>>()
  /**
   * Each holder's version of a row, in the order that they came. The last is published, since a holder
   * lags while it reads the store again.
   */
  readonly #versions = new Map<RowKey, Map<object, AnyRow>>()
  readonly #published = new Map<RowKey, AnyRow>()
  readonly #changedKeys = new Set<RowKey>()
  #receipt: SyncAppliedReceipt = true

  constructor(sync: SyncParams) {
    this.#sync = sync
  }

  /** Replaces what `holder` needs. */
  hold(holder: object, rows: readonly AnyRow[]): void {
    const before = this.#byHolder.get(holder)
    const now = new Map(rows.map((row) => [this.#sync.collection.config.getKey(row), row]))
    for (const key of before?.keys() ?? []) {
      if (!now.has(key)) this.#setVersion(key, holder, undefined)
    }
    for (const [key, row] of now) {
      if (before?.get(key) !== row) this.#setVersion(key, holder, row)
    }
    if (now.size > 0) this.#byHolder.set(holder, now)
    else this.#byHolder.delete(holder)
  }

  /** Whether `holder` holds this row, and no other does. */
  isOnlyHolder(holder: object, row: AnyRow): boolean {
    const versions = this.#versions.get(this.#sync.collection.config.getKey(row))
    return versions?.size === 1 && versions.has(holder)
  }

  #setVersion(key: RowKey, holder: object, row: AnyRow | undefined): void {
    const versions = this.#versions.get(key) ?? new Map<object, AnyRow>()
    // Deleting first moves the holder's version to the end.
    versions.delete(holder)
    if (row) versions.set(holder, row)
    if (versions.size > 0) this.#versions.set(key, versions)
    else this.#versions.delete(key)
    this.#changedKeys.add(key)
  }

  /** Commits what has changed as one transaction. The receipt tells when all so far is visible. */
  publish(): SyncAppliedReceipt {
    const { begin, write, commit } = this.#sync
    const changes: Parameters<typeof write>[0][] = []
    for (const key of this.#changedKeys) {
      const before = this.#published.get(key)
      const versions = this.#versions.get(key)?.values() ?? []
      const value = [...versions].at(-1)
      if (deepEquals(before, value)) continue
      if (value) {
        this.#published.set(key, value)
        changes.push({ type: before ? 'update' : 'insert', value })
      } else {
        this.#published.delete(key)
        changes.push({ type: 'delete', key })
      }
    }
    this.#changedKeys.clear()
    if (changes.length === 0) return this.#receipt
    begin()
    for (const change of changes) write(change)
    this.#receipt = commit()
    return this.#receipt
  }
}
