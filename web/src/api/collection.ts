import type { CollectionStatus, Member } from '../bridge/collection-host.js'
import type { Declared } from '../schema/declaration.js'
import { toSearch, toSpec } from '../schema/filter.js'
import type { Table } from '../schema/table.js'
import type { Columns, CountOptions, Key, NewRow, Patch, QueryOptions, Row, Txid } from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import type { Session } from '../tabs/session.js'
import { options as checkOptions } from './check.js'
import { Count } from './count.js'
import type { Editor } from './edits.js'
import { Listeners } from './listeners.js'
import type { Scope, WaitOptions } from './live.js'
import { Opaque } from './opaque.js'
import { Query } from './query.js'
import { type Write, type WriteOptions, write } from './write.js'

/** One collection of an open database. `D` names the columns that have defaults. */
export class Collection<C extends Columns, K, D = never> extends Opaque {
  readonly #scope: Scope
  readonly #declared: Declared
  readonly #uploads: boolean
  readonly #listeners = new Listeners<CollectionStatus>()
  #status: CollectionStatus

  /** @internal */
  constructor(session: Session, member: Member, scope: Scope) {
    super()
    this.#scope = scope
    this.#declared = member.declared
    this.#uploads = session.uploads
    this.#status = member.status
    const show = (status: CollectionStatus) => {
      this.#status = status
      this.#listeners.notify(status)
    }
    const stop = session.changes.add((changed) => changed === member && show(member.status))
    scope.life.watch(() => {
      stop()
      show({ ...this.#status, connection: 'stopped', owner: false })
    })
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
    this.#scope.life.check()
    return this.#listeners.add(listener)
  }

  /** Describes a query. It throws if the options are wrong. */
  query(options: QueryOptions<C> = {}): Query<Row<C>> {
    this.#scope.life.check()
    const { table, spec } = this.#declared
    const known = ['where', 'search', 'orderBy', 'limit']
    const given = checkOptions(options, known, 'invalid-query', `a query of ${table.name}`)
    return new Query(this.#scope, table, toSpec(table, given), toSearch(spec, given.search))
  }

  /** Describes a count of the matching rows. It throws if the options are wrong. */
  count(options: CountOptions<C> = {}): Count {
    this.#scope.life.check()
    const { table, spec } = this.#declared
    const given = checkOptions(options, ['where', 'search'], 'invalid-query', `a count of ${table.name}`)
    return new Count(this.#scope, table.name, toSpec(table, given), toSearch(spec, given.search))
  }

  /** Resolves once the row is on disk and shown, with a write that also has the row's key. */
  insert(row: NewRow<C, D>, options?: WriteOptions): Promise<Write & { readonly key: Key<C, K> }> {
    return this.#put('insert', row, options)
  }

  /** Inserts or replaces a row of a local collection. */
  upsert(row: NewRow<C, D>, options?: WriteOptions): Promise<Write & { readonly key: Key<C, K> }> {
    return this.#put('upsert', row, options)
  }

  async #put(verb: 'insert' | 'upsert', row: NewRow<C, D>, options: WriteOptions | undefined) {
    let key: unknown
    const made = await this.#write(options, (editor) => {
      key = editor[verb](row)
    })
    return Object.assign(made, { key: key as Key<C, K> })
  }

  /** Changes some columns of a stored row. It resolves once that is on disk and shown. */
  update(key: Key<C, K>, patch: Patch<C>, options?: WriteOptions): Promise<Write> {
    return this.#write(options, (editor) => editor.update(key, patch))
  }

  /** Deletes a row, whether or not it is stored. It resolves once that is on disk and shown. */
  delete(key: Key<C, K>, options?: WriteOptions): Promise<Write> {
    return this.#write(options, (editor) => editor.delete(key))
  }

  #write(options: WriteOptions | undefined, edit: (editor: Editor<C, K, D>) => void): Promise<Write> {
    return write(this.#scope, this.#uploads, options ?? {}, (edits) => edit(edits.editor(this.#declared)))
  }

  /** Resolves with the row that has this key, or undefined if the server has none. */
  async get(key: Key<C, K>, options?: WaitOptions): Promise<Row<C> | undefined> {
    this.#scope.life.check()
    const { table } = this.#declared
    const cells = Object.entries(table.keyCells(key))
    const args = cells.map(([column, cell]) => ({ op: 'eq', column, values: [cell] }))
    const [row] = await new Query<Row<C>>(this.#scope, table, { where: { op: 'and', args } }).once(options)
    return row
  }

  /**
   * Resolves once this tab's queries show a server transaction. One that changed nothing in the
   * shape never arrives, so give a signal such as `AbortSignal.timeout(5000)`.
   */
  async awaitTxId(txid: Txid, { signal }: WaitOptions = {}): Promise<void> {
    const { runtime, life } = this.#scope
    const { table } = this.#declared
    life.check()
    const low = toTxid(txid)
    // The runtime may outlive this handle, and must be told to stop asking.
    const over = signal ? AbortSignal.any([signal, life.signal]) : life.signal
    await runtime.call((id) => ({ type: 'awaitTxId', collection: table.name, id, txid: low }), over)
  }

  /**
   * Forgets the cursor, so that the source loads everything again. It resolves once that is on
   * disk. Subscribers keep their rows until the new ones are whole.
   */
  async resync(): Promise<void> {
    const { runtime, life } = this.#scope
    const { table } = this.#declared
    await life.during(() => runtime.call((id) => ({ type: 'resync', collection: table.name, id })))
  }
}
