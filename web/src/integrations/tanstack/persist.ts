// Turns each TanStack DB transaction into one tabstep write.

import type { PendingMutation } from '@tanstack/db'
import { type Database, type Editor, type Json, type Schema, TabstepError, type Write } from '../../index.js'
import type { SyncRun } from './sync-run.js'
import type { AnyCollection, AnyRow } from './types.js'

/** What one call of `tabstepCollectionOptions` stands for. */
export interface Adapter {
  db: Database<Schema>
  collection: AnyCollection
  /** By the TanStack DB collection that is syncing. */
  runs: Map<object, SyncRun>
}

/** By the options' `sync` function, which stays the same however they are spread. */
export const adapters = new WeakMap<object, Adapter>()

type Mutation = Pick<PendingMutation, 'type' | 'metadata'> &
  Record<'original' | 'modified' | 'changes', object> & {
    collection: { id: string; config: { sync: { sync: object } } }
  }

interface Transaction {
  mutations: readonly Mutation[]
  metadata?: Record<string, unknown>
}

/** By mutation, so that it is found even if the app persists only a part of a transaction. */
const writes = new WeakMap<Mutation, Write>()

/** What TanStack DB adds to the rows that it gives out, and an app may copy into a new one. */
const VIRTUAL_FIELDS = /^\$(hasPendingWrites|synced|origin|key|collectionId)$/

/**
 * A `mutationFn` that makes one write of a transaction, across any collections of one database. It resolves once
 * that is on disk and TanStack DB has its rows. To wait for the server would hold up every change from there too.
 */
export async function persist({ transaction }: { transaction: Transaction }): Promise<Write> {
  const { mutations, metadata = {} } = transaction
  const edits = mutations.map((mutation) => ({ mutation, ...adapterOf(mutation) }))
  const [db, secondDb] = new Set(edits.map(({ db }) => db))
  if (!db || secondDb) {
    const message = `persist() takes a transaction on the collections of one database, and this is on ${db ? 'several' : 'none'}`
    throw new TabstepError('invalid-value', message)
  }
  // The write's meta is the transaction's metadata, or else that of the first mutation that has any.
  const meta =
    Object.keys(metadata).length > 0 ? metadata : mutations.find((m) => m.metadata !== undefined)?.metadata
  const write = await db.write(
    (tx) => {
      for (const { mutation, collection } of edits)
        applyMutation(mutation, collection, tx[collection.table.name])
    },
    { meta: meta as Json },
  )
  for (const mutation of mutations) writes.set(mutation, write)
  // TanStack DB drops its optimistic rows when this resolves, so it must have the stored ones first.
  // A failure to give it those is ignored: the write stands even if the database has closed since.
  const runs = new Set(edits.map(({ mutation, runs }) => runs.get(mutation.collection)))
  await Promise.allSettled([...runs].map((run) => run?.caughtUp()))
  return write
}

/**
 * Resolves with the write that a transaction became, whose `accepted` and `confirmed` tell its outcome on the
 * server, or with undefined if it changed nothing. It rejects if the transaction failed.
 */
export async function writeOf(
  transaction: Transaction & { when(state: 'settled'): Promise<unknown> },
): Promise<Write | undefined> {
  await transaction.when('settled')
  return transaction.mutations.map((mutation) => writes.get(mutation)).find((write) => write)
}

function adapterOf({ collection }: Mutation): Adapter {
  const adapter = adapters.get(collection.config.sync.sync)
  if (adapter) return adapter
  const message = `the collection ${JSON.stringify(collection.id)} is not tabstep's, and nothing was written; give persist() only the other mutations`
  throw new TabstepError('invalid-value', message)
}

function applyMutation(mutation: Mutation, { table }: AnyCollection, given: unknown): void {
  const editor = given as { [Verb in keyof Editor<never, never>]: (...args: unknown[]) => void }
  const isColumn = (name: string) => table.columns.some((column) => column.name === name)
  const storedFields = (row: object) =>
    Object.entries(row).filter(([name]) => !VIRTUAL_FIELDS.test(name) || isColumn(name))
  const key = Object.fromEntries(table.key.map((name) => [name, (mutation.original as AnyRow)[name]]))
  if (mutation.type === 'insert') {
    editor.insert(Object.fromEntries(storedFields(mutation.modified)))
  } else if (mutation.type === 'delete') {
    editor.delete(key)
  } else {
    // A field that was deleted from the draft is set to null. To tabstep, undefined would mean that it stays.
    const changes = storedFields(mutation.changes).map(([name, value]) => [name, value ?? null])
    editor.update(key, Object.fromEntries(changes))
  }
}
