// This folder is what the bindings for React, Vue and Svelte share. It is bundled into each of them.

import type { CollectionStatus, Database, DatabaseStatus, Schema } from '../../index.js'
import { TabstepError } from '../../index.js'

/** What `createDatabase` gave, or what `open` did, awaited or not. `undefined` stands for a database to come, as on a server. */
export type DatabaseSource<S extends Schema> = Database<S> | PromiseLike<Database<S>> | undefined

/** `db.status`, which a binding also has before there is a database. */
export type Status = DatabaseStatus

/** The result of whatever has no answer yet, be it a query or a count. */
export const PLACEHOLDER = Object.freeze({
  rows: Object.freeze([]),
  count: 0,
  complete: false,
  hasMore: false,
})

/** Where a handle's database stands. It is the same object until the database arrives, fails to or ends. */
export interface HandleState<S extends Schema> {
  /** Absent while there is only a promise of it. */
  readonly db?: Database<S> | undefined
  /** What a query shows before it has a result. If no query can begin, its error says why. */
  readonly placeholder: typeof PLACEHOLDER & { readonly error?: TabstepError }
}

const OPENING: Status = Object.freeze({ state: 'opening', storage: 'opfs', leader: false, pendingWrites: 0 })

const LOADING: CollectionStatus = Object.freeze({
  state: 'loading',
  connection: 'connecting',
  received: 0,
  replacing: false,
  owner: false,
})

/** A database that may still be opening. */
export class DatabaseHandle<S extends Schema> {
  state: HandleState<S> = { placeholder: PLACEHOLDER }
  /** The state that a server has for the same source, which is the one to hydrate its HTML with. */
  readonly serverState: HandleState<S> = this.state
  /** Resolves once there is a database, or its promise has failed. */
  readonly arrivedOrFailed: Promise<void>
  #statusesWithoutDb = { database: OPENING, collection: LOADING }
  readonly #listeners = new Set<() => void>()

  constructor(source: DatabaseSource<S>) {
    if (source === undefined) {
      this.arrivedOrFailed = new Promise(() => {})
    } else if (isPromise(source)) {
      const opened = Promise.resolve(source).then((db) => this.#onDatabase(db))
      this.arrivedOrFailed = opened.catch((error) => this.#onOpenFailed(error))
    } else {
      this.#onDatabase(source)
      this.arrivedOrFailed = Promise.resolve()
      // Only createDatabase gives a database on a server.
      if (source['~showsEarly']) this.serverState = { db: source, placeholder: PLACEHOLDER }
    }
  }

  /** Calls `listener` at each change of `state` or of any status. */
  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** The status of the database, or of the collection of that name. */
  status(name?: string): Status | CollectionStatus {
    const { db } = this.state
    if (name === undefined) return db?.status ?? this.#statusesWithoutDb.database
    if (!db) return this.#statusesWithoutDb.collection
    if (Object.hasOwn(db.collections, name)) return db.collections[name as keyof S].status
    const known = Object.keys(db.collections).join(', ')
    throw new TabstepError(
      'invalid-value',
      `useStatus() takes the name of a collection, which is one of: ${known}`,
    )
  }

  #onDatabase(db: Database<S>): void {
    if (typeof db?.onStatus !== 'function') {
      throw new TabstepError(
        'invalid-value',
        'a binding takes what open() returns, awaited or not, or what createDatabase() does',
      )
    }
    const update = () => {
      if (hasEnded(db.status)) {
        const error = db.status.error ?? new TabstepError('closed', CLOSED)
        this.state = { db, placeholder: failedResult(error) }
      }
      this.#notify()
    }
    this.state = { db, placeholder: PLACEHOLDER }
    if (!hasEnded(db.status)) db.onStatus(update)
    update()
  }

  #onOpenFailed(cause: unknown): void {
    const error =
      cause instanceof TabstepError
        ? cause
        : new TabstepError('closed', `the promise of the database was rejected with ${cause}`, { cause })
    this.state = { placeholder: failedResult(error) }
    this.#statusesWithoutDb = {
      database: { ...OPENING, state: 'closed', error },
      collection: { ...LOADING, state: 'error', connection: 'stopped', error },
    }
    this.#notify()
  }

  #notify(): void {
    for (const listener of [...this.#listeners]) listener()
  }
}

const CLOSED = 'the database was closed; open it again, and give the binding the new one'

const failedResult = (error: TabstepError) => Object.freeze({ ...PLACEHOLDER, error })

const hasEnded = ({ state }: DatabaseStatus) => state !== 'opening' && state !== 'open'

function isPromise<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | null)?.then === 'function'
}

const handles = new WeakMap<object, unknown>()

/** The handle of no database. A server sees its statuses, whatever the source. */
export const NO_DATABASE = new DatabaseHandle<never>(undefined)

/** Each database or promise has one handle, so a promise that has been seen to resolve is never waited for again. */
export function handleOf<S extends Schema>(source: DatabaseSource<S>): DatabaseHandle<S> {
  if (source === undefined) return NO_DATABASE as unknown as DatabaseHandle<S>
  if (!handles.has(source)) handles.set(source, new DatabaseHandle(source))
  return handles.get(source) as DatabaseHandle<S>
}
