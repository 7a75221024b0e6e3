import type { FailingWrite } from '../bridge/uploader.js'
import type { Schema } from '../schema/declaration.js'
import type { Session } from '../tabs/session.js'
import { Collection } from './collection.js'
import type { Editor } from './edits.js'
import { show, TabstepError } from './errors.js'
import { Lifetime } from './lifetime.js'
import { Listeners } from './listeners.js'
import type { Live, Scope } from './live.js'
import { Opaque } from './opaque.js'
import { type SqlValue, sql } from './sql.js'
import { persist, type StorageUsage, usage } from './storage.js'
import { type Write, type WriteOptions, write } from './write.js'
import { Writes } from './writes.js'

type Defaulted<T> = T extends { defaults?: infer D } ? keyof D : never

/** What `db.write` gives its function: each collection, to change as part of that write. */
export type WriteTransaction<S extends Schema> = {
  readonly [N in keyof S]: Editor<S[N]['columns'], S[N]['key'], Defaulted<S[N]>>
}

export interface DatabaseStatus {
  readonly state: 'open' | 'outdated' | 'closed'
  /** `memory` if the browser denies OPFS and the app allows that fallback. */
  readonly storage: 'opfs' | 'memory'
  /** Whether this tab hosts the store. */
  readonly leader: boolean
  /** How many writes, from all tabs, the server has yet to accept. */
  readonly pendingWrites: number
  /** The next write to upload, once three tries have failed. It is still tried again. */
  readonly failingWrite?: FailingWrite | undefined
  /** Why the database closed by itself, or what is wrong with it while it is open. */
  readonly error?: TabstepError | undefined
}

/** What `open` resolves with. */
export class Database<S extends Schema> extends Opaque {
  readonly collections: { readonly [N in keyof S]: Collection<S[N]['columns'], S[N]['key'], Defaulted<S[N]>> }
  readonly writes: Writes
  readonly #scope: Scope
  readonly #session: Session
  readonly #release: (reason: TabstepError) => Promise<void>
  readonly #life = new Lifetime()
  readonly #listeners = new Listeners<DatabaseStatus>()
  #status: DatabaseStatus
  #closing: Promise<void> | undefined

  /** @internal */
  constructor(session: Session, release: (reason: TabstepError) => Promise<void>) {
    super()
    this.#session = session
    this.#release = release
    this.#scope = { runtime: session.runtime, life: this.#life, wiped: session.wiped }
    this.#status = this.#read()
    this.writes = new Writes(this.#scope)
    const entries = [...session.members].map(([name, member]) => [
      name,
      new Collection(session, member, this.#scope),
    ])
    this.collections = Object.freeze(Object.fromEntries(entries))

    const stop = session.changes.add((member) => this.#update(!member))
    const unwatch = session.life.watch((reason) => this.#life.end(reason))
    this.#life.watch(() => {
      stop()
      unwatch()
      this.#update(true)
    })
  }

  /** It is the same object until it changes. */
  get status(): DatabaseStatus {
    return this.#status
  }

  /** Calls `listener` when the status of the database or of any collection changes. */
  readonly onStatus = (listener: (status: DatabaseStatus) => void): (() => void) => {
    this.#life.check()
    return this.#listeners.add(listener)
  }

  /** Makes one write of all that `edit` does, or none. It resolves once that is on disk and shown. */
  write<T>(
    edit: (tx: WriteTransaction<S>) => T extends PromiseLike<unknown> ? never : T,
    options: WriteOptions = {},
  ): Promise<Write> {
    return write(this.#scope, this.#session.uploads, options, (edits) => {
      if (typeof edit !== 'function') {
        throw new TabstepError('invalid-value', `db.write() takes a function, not ${show(edit)}`)
      }
      const editors = [...this.#session.members].map(([name, member]) => [
        name,
        edits.editor(member.declared),
      ])
      const result: unknown = edit(Object.fromEntries(editors))
      if (!(result instanceof Promise)) return
      // Its later ops will be refused, and this error says why.
      result.catch(() => {})
      const message =
        'the function of db.write() cannot be async, and nothing was written; await first, then write'
      throw new TabstepError('invalid-value', message)
    })
  }

  /** Describes a live statement of SQLite's, which may only read. Each `${value}` is bound. */
  readonly sql = <R = Record<string, unknown>>(
    strings: TemplateStringsArray,
    ...values: SqlValue[]
  ): Live<R> => {
    this.#life.check()
    return sql(this.#scope, strings, values)
  }

  /** Resolves with the browser's figures for this whole site. */
  usage(): Promise<StorageUsage> {
    return this.#life.during(usage)
  }

  /** Asks the browser not to evict this site's data, and resolves with whether it agrees. It may ask the user. */
  persist(): Promise<boolean> {
    return this.#life.during(persist)
  }

  /** In every tab: restarts what has failed, cuts pauses short, and clears the report of a lost or damaged file. */
  retry(): void {
    this.#life.check()
    this.#session.runtime.send({ type: 'retry' })
  }

  /** Fails all that waits, and hands this tab's roles on. Stored rows stay. */
  close(): Promise<void> {
    const reason = new TabstepError('closed', 'the database was closed; call open() to use it again')
    this.#life.end(reason)
    this.#closing ??= this.#release(reason)
    return this.#closing
  }

  /** @internal For tabstep/devtools, which has an outbox of its own so that the app's `current` stays as it is. */
  '~inspect'(): { session: Session; life: Lifetime; writes: Writes } {
    return { session: this.#session, life: this.#life, writes: new Writes(this.#scope) }
  }

  #read(): DatabaseStatus {
    const { reason } = this.#life
    const state = !reason ? 'open' : reason.code === 'outdated' ? 'outdated' : 'closed'
    const error = !reason ? this.#session.trouble : reason.code === 'closed' ? undefined : reason
    const { leading, storage } = this.#session
    const pendingWrites = reason?.code === 'wiped' ? 0 : this.#session.pendingWrites
    const failingWrite = reason ? undefined : this.#session.failingWrite
    const troubles = { ...(failingWrite && { failingWrite }), ...(error && { error }) }
    return { state, storage, leader: !reason && leading, pendingWrites, ...troubles }
  }

  #update(ownChange: boolean): void {
    if (ownChange) this.#status = this.#read()
    this.#listeners.notify(this.#status)
  }
}
