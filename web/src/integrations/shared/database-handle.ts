// This folder is what the bindings for React, Vue and Svelte share. It is bundled into each of them.

import type { CollectionStatus, Database, DatabaseStatus, Schema } from '../../index.js'
import { TabstepError } from '../../index.js'

/** What `open` gave, awaited or not. `undefined` stands for a database to come, as on a server. */
export type DatabaseSource<S extends Schema> = Database<S> | PromiseLike<Database<S>> | undefined

/** `db.status`, which a binding also has before there is a database. */
export interface Status extends Omit<DatabaseStatus, 'state'> {
  /** If `open` failed, it is `closed`, with the reason in `error`. */
  readonly state: DatabaseStatus['state'] | 'opening'
}

/** The result of whatever has no answer yet, be it a query or a count. */
export const BLANK = Object.freeze({ rows: Object.freeze([]), count: 0, complete: false, hasMore: false })

/** A database's stage in life. It is the same object until the database opens, fails to open or ends. */
export interface Stage<S extends Schema> {
  readonly db?: Database<S> | undefined
  /** Its error says why no query can begin. */
  readonly blank: typeof BLANK & { readonly error?: TabstepError }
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
export class Handle<S extends Schema> {
  stage: Stage<S> = { blank: BLANK }
  /** Resolves once the database has opened or failed to. */
  readonly arrived: Promise<void>
  #statuses = { database: OPENING, collection: LOADING }
  readonly #listeners = new Set<() => void>()

  constructor(source: DatabaseSource<S>) {
    if (source === undefined) {
      this.arrived = new Promise(() => {})
    } else if (isPromise(source)) {
      const opened = Promise.resolve(source).then((db) => this.#take(db))
      this.arrived = opened.catch((error) => this.#fail(error))
    } else {
      this.#take(source)
      this.arrived = Promise.resolve()
    }
  }

  /** Hears each change of the stage or of any status. */
  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  /** The status of the database, or of the collection of that name. */
  status(name?: string): Status | CollectionStatus {
    const { db } = this.stage
    if (name === undefined) return db?.status ?? this.#statuses.database
    if (!db) return this.#statuses.collection
    if (Object.hasOwn(db.collections, name)) return db.collections[name as keyof S].status
    const known = Object.keys(db.collections).join(', ')
    throw new TabstepError(
      'invalid-value',
      `useStatus() takes the name of a collection, which is one of: ${known}`,
    )
  }

  #take(db: Database<S>): void {
    if (typeof db?.onStatus !== 'function') {
      throw new TabstepError('invalid-value', 'a binding takes what open() returns, awaited or not')
    }
    const update = () => {
      const { state, error } = db.status
      if (state !== 'open') this.stage = { db, blank: failed(error ?? new TabstepError('closed', CLOSED)) }
      this.#notify()
    }
    this.stage = { db, blank: BLANK }
    if (db.status.state === 'open') db.onStatus(update)
    update()
  }

  #fail(cause: unknown): void {
    const error =
      cause instanceof TabstepError
        ? cause
        : new TabstepError('closed', `the promise of the database was rejected with ${cause}`, { cause })
    this.stage = { blank: failed(error) }
    this.#statuses = {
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

const failed = (error: TabstepError) => Object.freeze({ ...BLANK, error })

function isPromise<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as Partial<PromiseLike<T>> | null)?.then === 'function'
}

const handles = new WeakMap<object, unknown>()

/** The handle of no database, which is all that a server sees. */
export const NONE = new Handle<never>(undefined)

/** A source has one handle, so a promise that has been seen to resolve is never waited for again. */
export function handleOf<S extends Schema>(source: DatabaseSource<S>): Handle<S> {
  if (source === undefined) return NONE as unknown as Handle<S>
  if (!handles.has(source)) handles.set(source, new Handle(source))
  return handles.get(source) as Handle<S>
}
