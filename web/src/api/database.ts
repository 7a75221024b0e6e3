import { showValue, TabstepError } from '../base/errors.js'
import type { Lifetime } from '../base/lifetime.js'
import { Listeners } from '../base/listeners.js'
import type { FailingWrite } from '../bridge/uploader.js'
import type { DeclaredCollection, Schema } from '../schema/declaration.js'
import type { LinksOf } from '../schema/relation-types.js'
import type { Session } from '../tabs/session.js'
import { Collection } from './collection.js'
import type { DatabaseContext } from './context.js'
import { EarlyUpdates } from './early-updates.js'
import type { Editor } from './edits.js'
import type { Live } from './live.js'
import { Opaque } from './opaque.js'
import type { CheckedOptions } from './open-options.js'
import { startRemembering } from './remembered-results.js'
import { SessionClient } from './session-client.js'
import { bindParams, createStatement, type RowFormat, type SqlFunction, Statement } from './sql.js'
import { type SqlTable, toSqlTable } from './sql-tables.js'
import { persist, type StorageUsage, usage } from './storage.js'
import { makeWrite, type Write, type WriteOptions } from './write.js'
import { WriteGate } from './write-gate.js'
import { Writes } from './writes.js'

/** The names of a declaration's columns that the server sets. */
type ServerSet<T> = 'serverSet' extends keyof T
  ? NonNullable<T['serverSet']> extends readonly (infer Name)[]
    ? Name
    : never
  : never

/** The names of a declaration's columns that an insert may leave out, though they cannot be null. */
type Defaulted<T> = (T extends { defaults?: infer D } ? keyof D : never) | ServerSet<T>

/** What `db.write` gives its function: each collection, to change as part of that write. */
export type WriteTransaction<S extends Schema> = {
  readonly [N in keyof S]: Editor<S[N]['columns'], S[N]['key'], Defaulted<S[N]>>
}

export interface DatabaseStatus {
  /** Only a database from `createDatabase` is ever `opening`. One that fails to open is `closed` or `outdated`. */
  readonly state: 'opening' | 'open' | 'outdated' | 'closed'
  /** `memory` if the browser denies OPFS and the app allows that fallback. */
  readonly storage: 'opfs' | 'memory'
  /** Whether this tab hosts the store. */
  readonly leader: boolean
  /** How many writes, from all tabs, the server has yet to accept. */
  readonly pendingWrites: number
  /** True while the source of any collection has failed to reach its server, and will try again. */
  readonly offline?: true | undefined
  /** The next write to upload, once three tries have failed. It is still tried again. */
  readonly failingWrite?: FailingWrite | undefined
  /** Why the database closed by itself, or what is wrong with it while it is open. */
  readonly error?: TabstepError | undefined
}

/** What `createDatabase` returns, and `open` resolves with. */
export class Database<S extends Schema> extends Opaque {
  readonly collections: {
    readonly [N in keyof S]: Collection<
      S[N]['columns'],
      S[N]['key'],
      Defaulted<S[N]>,
      LinksOf<S, N>,
      ServerSet<S[N]>
    >
  }
  readonly writes: Writes
  /** Resolves once stored rows can be read, or rejects with why they cannot. Nothing needs to await it. */
  readonly ready: Promise<void>
  readonly #context: DatabaseContext
  readonly #declared: readonly DeclaredCollection[]
  readonly #client: SessionClient
  readonly #lifetime: Lifetime
  readonly #listeners = new Listeners<DatabaseStatus>()
  #status: DatabaseStatus

  /** @internal */
  constructor(options: CheckedOptions, { showsEarly }: { showsEarly: boolean }) {
    super()
    const { scope, declared, upload } = options.settings
    const client = new SessionClient(options)
    this.#client = client
    this.#lifetime = client.lifetime
    this.#declared = declared
    const remembered = startRemembering(client, options, { showsEarly })
    this.#context = {
      scope,
      declared,
      client,
      lifetime: client.lifetime,
      canUpload: !!upload,
      showsEarly,
      earlyUpdates: showsEarly ? EarlyUpdates.ofDatabase(scope, declared, client) : undefined,
      remembered,
      writeGate: showsEarly && client.canRun ? WriteGate.inThisPage(scope) : undefined,
    }
    this.#status = this.#computeStatus()
    this.writes = new Writes(this.#context)
    const entries = declared.map((one) => [one.table.name, new Collection(this.#context, one)])
    this.collections = Object.freeze(Object.fromEntries(entries))

    client.withSession((session) => this.#followSession(session))
    if (showsEarly && client.canRun) client.withSession(({ previewer }) => void previewer.prepare())
    this.#lifetime.onEnd(() => this.#updateStatus())
    this.ready = client.opened.then(() => this.#updateStatus())
    // A failure is in the status and in every result too, so it is no fault of the app's if it never looks here.
    this.ready.catch(() => {})
  }

  /** It is the same object until it changes. */
  get status(): DatabaseStatus {
    return this.#status
  }

  /** Calls `listener` when the status of the database or of any collection changes. */
  readonly onStatus = (listener: (status: DatabaseStatus) => void): (() => void) => {
    this.#client.checkTakesQueries()
    return this.#listeners.add(listener)
  }

  /** Makes one write of all that `edit` does, or none. It resolves once that is on disk and shown. */
  write<T>(
    edit: (tx: WriteTransaction<S>) => T extends PromiseLike<unknown> ? never : T,
    options: WriteOptions = {},
  ): Promise<Write> {
    return makeWrite(this.#context, options, (edits) => {
      if (typeof edit !== 'function') {
        throw new TabstepError('invalid-value', `db.write() takes a function, not ${showValue(edit)}`)
      }
      const editors = this.#declared.map((declared) => [declared.table.name, edits.editor(declared)])
      const result: unknown = edit(Object.fromEntries(editors))
      if (!(result instanceof Promise)) return
      // The async function's later ops will be refused. Silence that rejection, since the error below explains it.
      result.catch(() => {})
      const message =
        'the function of db.write() cannot be async, and nothing was written; await first, then write'
      throw new TabstepError('invalid-value', message)
    })
  }

  /** Describes a live statement of SQLite's, which may only read. Each `${value}` is bound, unless it is a fragment. */
  readonly sql = ((first: unknown, ...values: unknown[]) => {
    this.#client.checkTakesQueries()
    return createStatement(this.#context, first, values)
  }) as SqlFunction

  /** Resolves with the browser's figures for this whole site. */
  usage(): Promise<StorageUsage> {
    return this.#client.whileOpen(usage)
  }

  /** Asks the browser not to evict this site's data, and resolves with whether it agrees. It may ask the user. */
  persist(): Promise<boolean> {
    return this.#client.whileOpen(persist)
  }

  /** In every tab: restarts what has failed, cuts pauses short, and clears the report of a lost or damaged file. */
  retry(): void {
    this.#lifetime.throwIfEnded()
    this.#client.send({ type: 'retry' })
  }

  /** Fails all that waits, and hands this tab's roles on. Stored rows stay. */
  close(): Promise<void> {
    const reason = new TabstepError('closed', 'the database was closed; call open() to use it again')
    return this.#client.close(reason)
  }

  /**
   * @internal For tabstep/devtools. It gets its own `Writes`, so that it does not change the app's
   * `db.writes.current`.
   */
  '~inspect'(): { client: SessionClient; writes: Writes } {
    return { client: this.#client, writes: new Writes(this.#context) }
  }

  /** @internal For the query builders. */
  '~statement'<R>(text: string, params: readonly unknown[], format: RowFormat<R>): Live<R> {
    this.#client.checkTakesQueries()
    return new Statement(this.#context, bindParams(text, params), format)
  }

  /** @internal For the query builders. It is undefined unless this database declares the collection. */
  '~table'(name: string): SqlTable | undefined {
    const declared = this.#declared.find(({ table }) => table.name === name)
    return declared && toSqlTable(declared)
  }

  /** @internal For the bindings. */
  get '~showsEarly'(): boolean {
    return this.#context.showsEarly
  }

  /** @internal For the bindings. */
  get '~takesQueries'(): boolean {
    return this.#client.takesQueries
  }

  #updateStatus(): void {
    this.#status = this.#computeStatus()
    this.#listeners.notify(this.#status)
  }

  #followSession({ statusChanges }: Session): void {
    const stopListening = statusChanges.add((changed) => {
      const hasConnectionChanged = this.#isOffline() !== !!this.#status.offline
      if (changed === 'database' || hasConnectionChanged) this.#updateStatus()
      else this.#listeners.notify(this.#status)
    })
    this.#lifetime.onEnd(stopListening)
  }

  #isOffline(): boolean {
    const hosts = this.#client.session?.collectionHosts.values() ?? []
    return [...hosts].some(({ status }) => status.connection === 'offline')
  }

  #computeStatus(): DatabaseStatus {
    const { session } = this.#client
    const { storage = 'opfs', isLeader = false, pendingWrites = 0, failingWrite, storeError } = session ?? {}
    const reason = this.#lifetime.endReason
    if (!reason) {
      return {
        state: this.#client.hasOpened ? 'open' : 'opening',
        storage,
        leader: isLeader,
        pendingWrites,
        ...(this.#isOffline() && { offline: true }),
        ...(failingWrite && { failingWrite }),
        ...(storeError && { error: storeError }),
      }
    }
    return {
      state: reason.code === 'outdated' ? 'outdated' : 'closed',
      storage,
      leader: false,
      pendingWrites: reason.code === 'wiped' ? 0 : pendingWrites,
      // The app's own close() is not an error.
      ...(reason.code !== 'closed' && { error: reason }),
    }
  }
}
