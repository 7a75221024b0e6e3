// The page's view of the store's temporary keys. internal/outbox declares their collection.

import { newDeferred } from '../base/deferred.js'
import { Listeners } from '../base/listeners.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { decodeRows } from '../schema/row-shape.js'
import {
  type Cell,
  type FilterSpec,
  KEYS,
  KEYS_COLUMNS,
  type KeyRef,
  type KeyState,
  type NestedSpec,
  type ResultEvent,
} from './protocol.js'
import type { NotifyApp, RuntimeClient } from './runtime-client.js'

type Cells = Record<string, Cell>

/** What has become of one temporary key. `outcome` is the real key, or why there is none. */
export interface TemporaryKey {
  collection: string
  column: string
  temporary: string
  state: KeyState
  outcome: string
}

function toTemporaryKey(cells: Cell[]): TemporaryKey {
  const fields = KEYS_COLUMNS.map((column, i) => [column, cells[i]])
  return Object.fromEntries(fields)
}

const nameOf = (collection: string, column: string, value: Cell) =>
  JSON.stringify([collection, column, `${value}`])

/** Knows the temporary keys of all tabs' inserts, for as long as the store does. */
export class TemporaryKeys {
  /** Its listeners are told before the app is shown anything of the same commit. They must not call the app. */
  readonly changes = new Listeners<void>()
  /** By the collection's name. */
  readonly #declared: ReadonlyMap<string, DeclaredCollection>
  #list: readonly TemporaryKey[] = []
  #byName = new Map<string, TemporaryKey>()
  /** By the name of a real key, the temporary one that this page may have shown in its place. */
  readonly #shownBefore = new Map<string, string>()
  #hasLoaded = false
  /** For each query that has been asked again with a real key, a promise of its next result. */
  readonly #laggingQueries = new Set<Promise<void>>()

  /** It returns undefined if the server sets no collection's key. */
  static follow(runtime: RuntimeClient, declared: readonly DeclaredCollection[]): TemporaryKeys | undefined {
    if (!declared.some(({ spec }) => spec.keyRefs)) return undefined
    const keys = new TemporaryKeys(declared)
    const id = runtime.addResultHandler((event) => keys.#onResult(event))
    runtime.send({ type: 'subscribe', id, collection: KEYS, query: {} })
    return keys
  }

  private constructor(declared: readonly DeclaredCollection[]) {
    this.#declared = new Map(declared.map((one) => [one.table.name, one]))
  }

  get hasLoaded(): boolean {
    return this.#hasLoaded
  }

  /** Returns what is known of a column's value, if that is a temporary key. */
  find(collection: string, column: string, value: Cell): TemporaryKey | undefined {
    const found = this.#refsOf(collection, column).map((ref) =>
      this.#byName.get(nameOf(ref.collection, ref.keyColumn, value)),
    )
    return found.find((key) => key)
  }

  /** Returns the same cells with the real key for each temporary one that has been replaced. */
  withRealKeys(collection: string, cells: Cells): Cells {
    return mapCells(cells, (column, value) => this.#realValue(collection, column, value))
  }

  /** Undoes `withRealKeys`, for the keys that were replaced while this page was open. */
  withFirstKeys(collection: string, cells: Cells): Cells {
    return mapCells(cells, (column, value) => this.#firstValue(collection, column, value))
  }

  /** Whether a query has any value that could be a temporary key. */
  mayBeIn(query: NestedSpec): boolean {
    let isPossible = false
    mapQuery(query, (collection, column, value) => {
      if (this.#refsOf(collection, column).length === 0) return value
      const isInteger = this.#declared.get(collection)?.table.column(column).scalar.startsWith('int')
      isPossible ||= !isInteger || Number(value) < 0
      return value
    })
    return isPossible
  }

  /** Returns the same query with the real key for each temporary one that has been replaced. */
  queryWithRealKeys<Q extends NestedSpec>(query: Q): Q {
    return mapQuery(query, (collection, column, value) => this.#realValue(collection, column, value))
  }

  /** Undoes `queryWithRealKeys` in the same way, so that a query is the same one with either key. */
  queryWithFirstKeys<Q extends NestedSpec>(query: Q): Q {
    return mapQuery(query, (collection, column, value) => this.#firstValue(collection, column, value))
  }

  /** Notes that a query still shows its rows from before a replacement, until the function that it returns is called. */
  addLaggingQuery(): () => void {
    const { promise, resolve } = newDeferred()
    this.#laggingQueries.add(promise)
    return () => {
      this.#laggingQueries.delete(promise)
      resolve()
    }
  }

  /** Calls `action` once the queries that now lag have caught up, or at once if none does. */
  afterLaggingQueries(action: () => void): void {
    if (this.#laggingQueries.size === 0) action()
    else void Promise.all(this.#laggingQueries).then(action)
  }

  #refsOf(collection: string, column: string): KeyRef[] {
    const refs = this.#declared.get(collection)?.spec.keyRefs ?? []
    return refs.filter((ref) => ref.column === column)
  }

  #realValue(collection: string, column: string, value: Cell): Cell {
    const key = this.find(collection, column, value)
    return key?.state === 'replaced' ? key.outcome : value
  }

  #firstValue(collection: string, column: string, value: Cell): Cell {
    const names = this.#refsOf(collection, column).map((ref) => nameOf(ref.collection, ref.keyColumn, value))
    return names.map((name) => this.#shownBefore.get(name)).find((first) => first) ?? value
  }

  #onResult(event: ResultEvent): NotifyApp | undefined {
    const before = this.#byName
    this.#list = decodeRows(event.rows ?? [], toTemporaryKey, this.#list)
    this.#byName = new Map(this.#list.map((key) => [nameOf(key.collection, key.column, key.temporary), key]))
    for (const [name, { collection, column, temporary, state, outcome }] of this.#byName) {
      const isNewlyReplaced = state === 'replaced' && before.get(name)?.state === 'waiting'
      if (isNewlyReplaced) this.#shownBefore.set(nameOf(collection, column, outcome), temporary)
    }
    this.#hasLoaded = true
    this.changes.notify()
    return undefined
  }
}

function mapCells(cells: Cells, map: (column: string, value: Cell) => Cell): Cells {
  return Object.fromEntries(Object.entries(cells).map(([column, value]) => [column, map(column, value)]))
}

type MapValue = (collection: string, column: string, value: Cell) => Cell

/** Copies a query, and passes each value of its filters and bounds through a function, at all levels. */
function mapQuery<Q extends NestedSpec>(spec: Q, map: MapValue): Q {
  const { collection, query, tests, include } = spec
  const { where, after, before } = query
  const mapOwn = (column: string, value: Cell) => map(collection, column, value)
  const mapFilter = (filter: FilterSpec): FilterSpec => ({
    ...filter,
    args: filter.args?.map(mapFilter),
    values: filter.values?.map((value) => mapOwn(filter.column ?? '', value)),
  })
  return {
    ...spec,
    query: {
      ...query,
      where: where && mapFilter(where),
      after: after && mapCells(after, mapOwn),
      before: before && mapCells(before, mapOwn),
    },
    tests: tests?.map((level) => mapQuery(level, map)),
    include: include?.map((level) => mapQuery(level, map)),
  }
}
