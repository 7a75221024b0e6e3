import type { CollectionConfig } from '@tanstack/db'
import { type Database, type Row, type Schema, TabstepError } from '../../index.js'
import type { Table } from '../../schema/table.js'
import { type Adapter, adapters, persist } from './persist.js'
import { SyncRun } from './sync-run.js'
import type { AnyCollection, AnyRow, RowKey } from './types.js'

/** What `createCollection` takes. Spread it to add options, or to replace some. */
export type TabstepCollectionOptions<D extends Schema[string]> = Omit<
  CollectionConfig<Row<D['columns']>, RowKey>,
  'schema' | 'utils' | 'singleResult'
> & { id: string }

export interface AdapterOptions {
  /**
   * Lets a remembered result or a preview answer a query, until the store has. TanStack DB then takes the
   * query for ready, so `preload` may resolve with such rows. It needs a database from `createDatabase`.
   */
  provisional?: boolean | undefined
}

/** Options for a TanStack DB collection that reads and writes the collection `name` of a database. */
export function tabstepCollectionOptions<S extends Schema, N extends keyof S & string>(
  db: Database<S>,
  name: N,
  adapterOptions: AdapterOptions = {},
): TabstepCollectionOptions<S[N]> {
  const adapter: Adapter = {
    db: db as Database<Schema>,
    collection: findCollection(db, name),
    runs: new Map(),
  }
  const { collection, runs } = adapter
  const provisional = checkProvisional(adapterOptions)
  const write = async (params: Parameters<typeof persist>[0]) => {
    await persist(params)
  }
  const options: CollectionConfig<AnyRow, RowKey> = {
    id: name,
    getKey: (row) => keyOf(collection.table, row),
    syncMode: 'on-demand',
    // Under TanStack DB's own default, a limit loads all rows if the order is by any string, even a timestamp.
    defaultStringCollation: { stringSort: 'lexical' },
    sync: {
      rowUpdateMode: 'full',
      sync(params) {
        const run = new SyncRun({ collection, provisional }, params)
        runs.set(params.collection, run)
        if (params.collection.config.syncMode === 'on-demand') params.markReady()
        else run.load({}).then(params.markReady, params.markError)
        return {
          loadSubset: (subset) => run.load(subset),
          unloadSubset: (subset) => run.unload(subset),
          cleanup() {
            runs.delete(params.collection)
            run.end()
          },
        }
      },
    },
    onInsert: write,
    onUpdate: write,
    onDelete: write,
  }
  adapters.set(options.sync.sync, adapter)
  return options as unknown as TabstepCollectionOptions<S[N]>
}

function checkProvisional(given: unknown): boolean {
  const { provisional = false, ...others } = (given ?? {}) as AdapterOptions
  if (typeof given === 'object' && typeof provisional === 'boolean' && Object.keys(others).length === 0)
    return provisional
  const message =
    "the third argument of tabstepCollectionOptions() has only provisional, as true or false; spread its result to add TanStack DB's options"
  throw new TabstepError('invalid-declaration', message)
}

function findCollection(db: Partial<Database<Schema>> | undefined, name: string): AnyCollection {
  if (!db?.collections) {
    const message =
      'tabstepCollectionOptions() takes the database that `createDatabase()` or `await open()` gives, and the name of a collection'
    throw new TabstepError('invalid-declaration', message)
  }
  if (Object.hasOwn(db.collections, name)) return db.collections[name] as AnyCollection
  const known = Object.keys(db.collections).join(', ')
  throw new TabstepError(
    'invalid-declaration',
    `the database has no collection ${JSON.stringify(name)}; it has ${known}`,
  )
}

function keyOf({ key }: Table, row: AnyRow): RowKey {
  const parts = key.map((name) => {
    const value = row[name]
    if (typeof value === 'string' || typeof value === 'number') return value
    if (Array.isArray(value)) return JSON.stringify(value.map(String))
    if (value !== undefined && value !== null) return `${value}`
    throw new TabstepError(
      'invalid-value',
      `a row needs its key column "${name}" before TanStack DB can take it`,
    )
  })
  return parts.length > 1 ? JSON.stringify(parts) : (parts[0] as RowKey)
}
