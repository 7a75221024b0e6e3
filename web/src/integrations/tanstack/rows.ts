import { deepEquals, type SyncAppliedReceipt, type SyncConfig } from '@tanstack/db'
import type { AnyRow, RowKey } from './types.js'

export type SyncParams = Parameters<SyncConfig<AnyRow, RowKey>['sync']>[0]

/** The rows of a TanStack DB collection: those that at least one holder needs. */
export class Rows {
  readonly #sync: SyncParams
  readonly #byHolder = new Map<object, Map<RowKey, AnyRow>>()
  /** Each holder's version of a row. One may lag while it reads the store again, so the last to come is last. */
  readonly #versions = new Map<RowKey, Map<object, AnyRow>>()
  readonly #published = new Map<RowKey, AnyRow>()
  readonly #touched = new Set<RowKey>()
  #receipt: SyncAppliedReceipt = true

  constructor(sync: SyncParams) {
    this.#sync = sync
  }

  /** Replaces what `holder` needs. */
  hold(holder: object, rows: readonly AnyRow[]): void {
    const before = this.#byHolder.get(holder)
    const now = new Map(rows.map((row) => [this.#sync.collection.config.getKey(row), row]))
    for (const key of before?.keys() ?? []) if (!now.has(key)) this.#set(key, holder, undefined)
    for (const [key, row] of now) if (before?.get(key) !== row) this.#set(key, holder, row)
    if (now.size > 0) this.#byHolder.set(holder, now)
    else this.#byHolder.delete(holder)
  }

  /** Whether `holder` holds this row, and no other does. */
  isSole(holder: object, row: AnyRow): boolean {
    const versions = this.#versions.get(this.#sync.collection.config.getKey(row))
    return versions?.size === 1 && versions.has(holder)
  }

  #set(key: RowKey, holder: object, row: AnyRow | undefined): void {
    const versions = this.#versions.get(key) ?? new Map<object, AnyRow>()
    versions.delete(holder)
    if (row) versions.set(holder, row)
    if (versions.size > 0) this.#versions.set(key, versions)
    else this.#versions.delete(key)
    this.#touched.add(key)
  }

  /** Commits what has changed as one transaction. The receipt tells when all so far is visible. */
  publish(): SyncAppliedReceipt {
    const { begin, write, commit } = this.#sync
    const changes = [...this.#touched].flatMap((key): Parameters<typeof write> | [] => {
      const [before, value] = [
        this.#published.get(key),
        [...(this.#versions.get(key)?.values() ?? [])].at(-1),
      ]
      if (deepEquals(before, value)) return []
      if (value) this.#published.set(key, value)
      else this.#published.delete(key)
      return [value ? { type: before ? 'update' : 'insert', value } : { type: 'delete', key }]
    })
    this.#touched.clear()
    if (changes.length === 0) return this.#receipt
    begin()
    for (const change of changes) write(change)
    this.#receipt = commit()
    return this.#receipt
  }
}
