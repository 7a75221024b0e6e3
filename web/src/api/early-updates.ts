import type { Cell } from '../bridge/protocol.js'
import type { NotifyApp } from '../bridge/runtime-client.js'
import type { TemporaryKeys } from '../bridge/temporary-keys.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import type { Table } from '../schema/table.js'

/** Some of a row's columns, with their values as a row holds them. */
type Values = Record<string, unknown>

/** Records that the updates of the row with this key have changed, and may return a function that tells the app. */
type Watcher = (key: string) => NotifyApp | undefined

/** By scope and table. Every database of the page that has the collection shows the same updates. */
const updatesInThisPage = new Map<string, EarlyUpdates>()

/**
 * The calls of `update` on one collection that the store has yet to answer. Queries lay their values over
 * the store's rows, which is law E4 of docs/internals/laws.md.
 */
export class EarlyUpdates {
  /** Whether a changed row waits for a server, and so is pending. */
  readonly isSynced: boolean
  readonly #table: Table
  /** For each row's key, the values of each of its updates, oldest first. */
  readonly #updatesByKey = new Map<string, Set<Values>>()
  readonly #watchers = new Set<Watcher>()

  /** Returns those of each collection, by name. */
  static ofDatabase(
    scope: string,
    all: readonly DeclaredCollection[],
    { canRun }: { canRun: boolean },
  ): Map<string, EarlyUpdates> {
    // Outside a browser nothing is kept for the whole process, since that serves many users, or many tests.
    const updatesOf = (declared: DeclaredCollection) =>
      canRun ? EarlyUpdates.#inThisPage(scope, declared) : new EarlyUpdates(declared)
    return new Map(all.map((declared) => [declared.table.name, updatesOf(declared)]))
  }

  static #inThisPage(scope: string, declared: DeclaredCollection): EarlyUpdates {
    const name = JSON.stringify([scope, declared.table, !!declared.source])
    const updates = updatesInThisPage.get(name) ?? new EarlyUpdates(declared)
    updatesInThisPage.set(name, updates)
    return updates
  }

  constructor({ table, source }: DeclaredCollection) {
    this.#table = table
    this.isSynced = !!source
  }

  /** The keys of the rows that have updates. */
  keys(): Iterable<string> {
    return this.#updatesByKey.keys()
  }

  /** The latest value of each column that a row's updates set, or undefined if it has no updates. */
  valuesOf(key: string): Values | undefined {
    const updates = this.#updatesByKey.get(key)
    return updates && Object.fromEntries([...updates].flatMap(Object.entries))
  }

  /** Returns a function that removes the watcher. */
  watch(watcher: Watcher): () => void {
    this.#watchers.add(watcher)
    return () => this.#watchers.delete(watcher)
  }

  /**
   * Shows an update's cells, which include its key, until `answered` settles. By then the store's rows
   * have the update, or the store has refused it.
   */
  show(
    cells: Record<string, Cell>,
    answered: Promise<unknown>,
    temporaryKeys: TemporaryKeys | undefined,
  ): void {
    const table = this.#table
    const values: Values = {}
    /** The row's keys. Around a replacement, some queries show its temporary one and some the server's. */
    const keys = new Set<string>()
    const addToRow = () => {
      const decoded = table.decodeCells(temporaryKeys?.withRealKeys(table.name, cells) ?? cells)
      keys.add(table.keyText(decoded))
      keys.add(table.keyText(table.decodeCells(temporaryKeys?.withFirstKeys(table.name, cells) ?? cells)))
      // The row keeps its own spelling of its key.
      for (const name of table.key) delete decoded[name]
      Object.assign(values, decoded)
      for (const key of keys) {
        this.#updatesByKey.set(key, (this.#updatesByKey.get(key) ?? new Set()).add(values))
      }
    }
    addToRow()
    const stopFollowingKeys = temporaryKeys?.changes.add(addToRow)
    const remove = () => {
      stopFollowingKeys?.()
      for (const key of keys) {
        const updates = this.#updatesByKey.get(key)
        updates?.delete(values)
        if (updates?.size === 0) this.#updatesByKey.delete(key)
      }
      this.#tellWatchers(keys)
    }
    // A query that is being asked again with a real key gets the update only with its next result.
    const removeWhenShown = () => (temporaryKeys ? temporaryKeys.afterLaggingQueries(remove) : remove())
    answered.then(removeWhenShown, remove)
    this.#tellWatchers(keys)
  }

  /** Every query gets its new result before any of the app's code runs, as it does for a commit. */
  #tellWatchers(keys: Iterable<string>): void {
    const notifications = [...keys].flatMap((key) => [...this.#watchers].map((watcher) => watcher(key)))
    for (const notifyApp of notifications) notifyApp?.()
  }
}
