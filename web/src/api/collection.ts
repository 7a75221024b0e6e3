import { checkOptions } from '../base/check.js'
import { WriteRejected } from '../base/errors.js'
import { Listeners } from '../base/listeners.js'
import { type CollectionHost, type CollectionStatus, FIRST_STATUS } from '../bridge/collection-host.js'
import { SQL_GROUP } from '../remembered/cache.js'
import type { Update } from '../schema/changes.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { invalidQuery, toSearch } from '../schema/filter.js'
import { toTopLevel, usesRelations } from '../schema/levels.js'
import { parseKey } from '../schema/parse-key.js'
import { toPartitionCells } from '../schema/partitions.js'
import type { Include, NestedRow, Nothing } from '../schema/relation-types.js'
import { serverSetKey } from '../schema/server-set.js'
import type { Table } from '../schema/table.js'
import type {
  Columns,
  CountOptions,
  IncludeOptions,
  Key,
  NewRow,
  Patch,
  QueryOptions,
  Row,
  StoredKey,
  Txid,
  Where,
} from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import type { Session } from '../tabs/session.js'
import type { DatabaseContext } from './context.js'
import { Count } from './count.js'
import type { Editor } from './edits.js'
import { toInitialResult } from './initial-rows.js'
import type { WaitOptions } from './live.js'
import { Opaque } from './opaque.js'
import { Pin } from './pin.js'
import { Query } from './query.js'
import { awaitRealKey } from './real-key.js'
import {
  type DeleteOptions,
  makeWrite,
  type UpdateOptions,
  type Write,
  type WriteHooks,
  type WriteOptions,
} from './write.js'

type KeyName<K> = K extends readonly (infer Name)[] ? Name : K

/**
 * What `accepted` resolves with for an insert. `S` names the columns that the server sets. It is a
 * kind of void, so that any insert's write fits where a `Write` is wanted.
 */
// biome-ignore lint/suspicious/noConfusingVoidType: see above.
type AcceptedInsert<C extends Columns, K, S> = void &
  ([S & KeyName<K>] extends [never] ? unknown : { readonly key: StoredKey<C, K> })

/**
 * One collection of a database. `D` names the columns that an insert may leave out, `L` has its relations,
 * and `S` names the columns that the server sets.
 */
export class Collection<C extends Columns, K, D = never, L = Nothing, S = never> extends Opaque {
  readonly #context: DatabaseContext
  readonly #declared: DeclaredCollection
  readonly #listeners = new Listeners<CollectionStatus>()
  #status = FIRST_STATUS

  /** @internal */
  constructor(context: DatabaseContext, declared: DeclaredCollection) {
    super()
    const { client, lifetime } = context
    this.#context = context
    this.#declared = declared
    client.withSession((session) => this.#followSession(session))
    lifetime.onEnd(() => {
      const error = client.failureToOpen
      const failure = error && ({ state: 'error', error } as const)
      this.#setStatus({ ...this.#status, ...failure, connection: 'stopped', owner: false })
    })
  }

  #followSession({ collectionHosts, statusChanges }: Session): void {
    const host = collectionHosts.get(this.table.name) as CollectionHost
    const stopListening = statusChanges.add((changed) => {
      if (changed === host) this.#setStatus(host.status)
    })
    this.#context.lifetime.onEnd(stopListening)
    // A shared session may be well under way. The app is told later, so that no call of its own overtakes those that wait.
    if (host.status === this.#status) return
    this.#status = host.status
    queueMicrotask(() => this.#listeners.notify(this.#status))
  }

  #setStatus(status: CollectionStatus): void {
    this.#status = status
    this.#listeners.notify(status)
  }

  /** @internal */
  get table(): Table {
    return this.#declared.table
  }

  /** How the source is doing, in whichever tab it runs. It is the same object until it changes. */
  get status(): CollectionStatus {
    return this.#status
  }

  /** Calls `listener` when `status` changes. Returns a function that stops it. */
  readonly onStatus = (listener: (status: CollectionStatus) => void): (() => void) => {
    this.#context.client.checkTakesQueries()
    return this.#listeners.add(listener)
  }

  /** Describes a query. It throws if the options are wrong. */
  query<const I extends Include<L> = Nothing>(
    options: QueryOptions<C, L, I> = {},
  ): Query<NestedRow<C, L, NoInfer<I>>> {
    return this.#query(options, { provisional: true, updates: true })
  }

  /** @internal Describes a query that shows no update early, so that its rows always fit its filter and order. */
  sortedQuery(options: QueryOptions<C>, { provisional }: { provisional: boolean }): Query<Row<C>> {
    return this.#query(options, { provisional, updates: false })
  }

  #query<R>(options: unknown, early: { provisional: boolean; updates: boolean }): Query<R> {
    const context = this.#context
    context.client.checkTakesQueries()
    const { table, spec } = this.#declared
    const known = ['where', 'search', 'orderBy', 'limit', 'after', 'before', 'include', 'initialRows']
    const given = checkOptions(options, known, 'invalid-query', `a query of ${table.name}`)
    const level = toTopLevel(this.#declared, given)
    const { query } = level.spec
    const search = toSearch(spec, given.search)
    if (search && query.orderBy?.length === 0 && (query.after || query.before)) {
      throw invalidQuery(
        `a search of ${table.name} needs an orderBy for after or before, since a row has no rank of its own`,
      )
    }
    if (!context.showsEarly || !early.provisional) return new Query(context, level, search)
    const initialResult = toInitialResult<R>(level.shape, given.initialRows, query)
    // A write does not wait for searches, so one would fall back to the old value when the update resolved.
    const updates = early.updates && !search ? context.earlyUpdates : undefined
    return new Query(context, level, search, { shape: level.shape, initialResult, updates })
  }

  /** Describes a count of the matching rows. It throws if the options are wrong. */
  count(options: CountOptions<C, L> = {}): Count {
    this.#context.client.checkTakesQueries()
    const { table, spec } = this.#declared
    const given = checkOptions(options, ['where', 'search'], 'invalid-query', `a count of ${table.name}`)
    return new Count(this.#context, toTopLevel(this.#declared, given).spec, toSearch(spec, given.search))
  }

  /**
   * Resolves once the row is on disk and shown, with a write that also has the row's key. If the server sets
   * that, it is a temporary one, and `accepted` resolves with the real one.
   */
  insert(
    row: NewRow<C, D>,
    options?: WriteOptions,
  ): Promise<Write<AcceptedInsert<C, K, S>> & { readonly key: Key<C, K> }> {
    return this.#put('insert', row, options)
  }

  /** Inserts a row, or replaces the one that has its key. */
  upsert(row: NewRow<C, D>, options?: WriteOptions): Promise<Write & { readonly key: Key<C, K> }> {
    return this.#put('upsert', row, options)
  }

  async #put<Accepted>(verb: 'insert' | 'upsert', row: NewRow<C, D>, options: WriteOptions | undefined) {
    let key: unknown
    const edit = (editor: Editor<C, K, D>) => {
      key = editor[verb](row)
    }
    const hasTemporaryKey = serverSetKey(this.#declared).length > 0
    const readAccepted = async () => ({ key: await this.#acceptedKey(key as Key<C, K>) })
    const write = await this.#write(options, edit, hasTemporaryKey ? { readAccepted } : {})
    return Object.assign(write as Write<unknown> as Write<Accepted>, { key: key as Key<C, K> })
  }

  /** An action need not return a key. Its write is accepted all the same, and keeps the temporary one. */
  #acceptedKey(temporary: Key<C, K>): Promise<unknown> {
    return this.realKey(temporary).catch((error) => {
      if (error instanceof WriteRejected) return temporary
      throw error
    })
  }

  /**
   * Changes some columns of a stored row. It resolves once that is on disk and shown. In a database from
   * `createDatabase`, this tab's queries show plain values before it returns.
   */
  update(key: Key<C, K>, patch: Update<C>, options?: UpdateOptions<C>): Promise<Write> {
    const earlyUpdates = this.#context.earlyUpdates?.get(this.table.name)
    return this.#write(options, (editor) => editor.update(key, patch, { expect: options?.expect }), {
      ownOptions: ['expect', 'coalesce'],
      // An empty patch makes no edit.
      onSent: ([edit], answered) => {
        if (!edit || edit.terms?.changes?.length) return
        earlyUpdates?.show(edit.row, answered, this.#context.client.session?.temporaryKeys)
      },
    })
  }

  /** Deletes a row, whether or not it is stored. It resolves once that is on disk and shown. */
  delete(key: Key<C, K>, options?: DeleteOptions<C>): Promise<Write> {
    const edit = (editor: Editor<C, K, D>) => editor.delete(key, { expect: options?.expect })
    return this.#write(options, edit, { ownOptions: ['expect'] })
  }

  #write(
    options: WriteOptions | undefined,
    edit: (editor: Editor<C, K, D>) => void,
    hooks: WriteHooks,
  ): Promise<Write> {
    return makeWrite(this.#context, options ?? {}, (edits) => edit(edits.editor(this.#declared)), hooks)
  }

  /**
   * Resolves with the server's key for a temporary one, as soon as there is one, and with any other key as it
   * is. It rejects with `WriteRejected` if the row never gets one.
   */
  async realKey(key: Key<C, K>, { signal }: WaitOptions = {}): Promise<StoredKey<C, K>> {
    const cells = await awaitRealKey(this.#context, this.table.name, this.table.encodeKey(key), signal)
    return this.table.decodeKey(cells) as StoredKey<C, K>
  }

  /** Returns a text that tells a row from the collection's others. It stays the same when the server's key replaces a temporary one. */
  renderKey(row: Pick<Row<C>, KeyName<K> & keyof C>): string {
    const { table } = this
    const cells = table.encodeKey(row)
    const first = this.#context.client.session?.temporaryKeys?.withFirstKeys(table.name, cells) ?? cells
    return table.keyText(table.decodeCells(first))
  }

  /** Reads a key of one column from text, such as a part of a URL. It returns undefined if the text is no such key. */
  parseKey(text: string | null | undefined): StoredKey<C, K> | undefined {
    return parseKey(this.table, text) as StoredKey<C, K> | undefined
  }

  /** Resolves with the row that has this key, or undefined if the server has none. */
  async get<const I extends Include<L> = Nothing>(
    key: Key<C, K>,
    options: WaitOptions & IncludeOptions<L, I> = {},
  ): Promise<NestedRow<C, L, NoInfer<I>> | undefined> {
    this.#context.lifetime.throwIfEnded()
    const cells = Object.entries(this.table.encodeKey(key))
    const args = cells.map(([column, cell]) => ({ op: 'eq' as const, column, values: [cell] }))
    const level = toTopLevel(this.#declared, { include: options.include })
    level.spec.query = { where: { op: 'and', args } }
    const query = new Query<NestedRow<C, L, NoInfer<I>>>(this.#context, level)
    const [row] = await query.once({ signal: options.signal })
    return row
  }

  /**
   * Resolves once this tab's queries show a server transaction. One that changed nothing in the
   * shape never arrives, so give a signal such as `AbortSignal.timeout(5000)`.
   */
  async awaitTxId(txid: Txid, { signal }: WaitOptions = {}): Promise<void> {
    const { client, lifetime } = this.#context
    const { table } = this.#declared
    lifetime.throwIfEnded()
    const lowBits = toTxid(txid)
    // The runtime may outlive this Database, so closing must cancel the call as the app's signal does.
    const cancelled = signal ? AbortSignal.any([signal, lifetime.signal]) : lifetime.signal
    await client.call((id) => ({ type: 'awaitTxId', collection: table.name, id, txid: lowBits }), cancelled)
  }

  /** Keeps one partition synced with no query, until the pin is stopped. It throws if the values are wrong. */
  sync(values: Patch<C>): Pin {
    const { client, lifetime } = this.#context
    const { table, spec } = this.#declared
    lifetime.throwIfEnded()
    client.throwIfOnServer()
    return new Pin(this.#context, table.name, toPartitionCells(table, spec, values))
  }

  /**
   * Takes the server's rows that match out of this browser, or all of them with no `where`. Unsent writes
   * stay, and a query that is still open loads its rows again. It resolves once no result has them remembered.
   */
  async evict(options: { where?: Where<C> } = {}): Promise<void> {
    const { client } = this.#context
    const { table } = this.#declared
    const given = checkOptions(options, ['where'], 'invalid-query', `evict() of ${table.name}`)
    const { spec } = toTopLevel(this.#declared, given)
    if (usesRelations(spec))
      throw invalidQuery(`evict() can filter ${table.name} by its columns, but not by relations`)
    await client.whileOpen(() =>
      client.call((id) => ({ type: 'evict', collection: table.name, id, query: spec.query })),
    )
    await client.forgetResults([table.name, SQL_GROUP])
  }

  /**
   * Forgets the cursor, so that the source loads everything again. It resolves once that is on
   * disk. Subscribers keep their rows until the new ones are whole.
   */
  async resync(): Promise<void> {
    const { client } = this.#context
    const { table } = this.#declared
    await client.whileOpen(() => client.call((id) => ({ type: 'resync', collection: table.name, id })))
  }
}
