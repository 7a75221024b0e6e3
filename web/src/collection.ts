import { toSpec } from './filter.js'
import type { Lifetime } from './lifetime.js'
import { Listeners } from './listeners.js'
import { Query, type Scope, type WaitOptions } from './query.js'
import type { CollectionStatus, Member, Session } from './session.js'
import type { Columns, Key, QueryOptions, Row, Txid } from './types.js'
import { toTxid } from './values.js'

/** One collection of an open database. */
export class Collection<C extends Columns, K> {
  readonly #scope: Scope
  readonly #listeners = new Listeners<CollectionStatus>()
  #status: CollectionStatus

  /** @internal */
  constructor(session: Session, member: Member, life: Lifetime) {
    this.#scope = { runtime: session.runtime, table: member.table, life }
    this.#status = member.status
    const show = (status: CollectionStatus) => {
      this.#status = status
      this.#listeners.notify(status)
    }
    const stop = session.changes.add((changed) => changed === member && show(member.status))
    life.watch(() => {
      stop()
      show({ ...this.#status, connection: 'stopped', owner: false })
    })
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
    return new Query(this.#scope, toSpec(this.#scope.table, options))
  }

  /** Resolves with the row that has this key, or undefined if the server has none. */
  async get(key: Key<C, K>, options?: WaitOptions): Promise<Row<C> | undefined> {
    this.#scope.life.check()
    const cells = Object.entries(this.#scope.table.keyCells(key))
    const args = cells.map(([column, cell]) => ({ op: 'eq', column, values: [cell] }))
    const [row] = await new Query<Row<C>>(this.#scope, { where: { op: 'and', args } }).once(options)
    return row
  }

  /**
   * Resolves once this tab's queries show a server transaction. One that changed nothing in the
   * shape never arrives, so give a signal such as `AbortSignal.timeout(5000)`.
   */
  async awaitTxId(txid: Txid, { signal }: WaitOptions = {}): Promise<void> {
    const { runtime, table, life } = this.#scope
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
    const { runtime, table, life } = this.#scope
    await life.during(() => runtime.call((id) => ({ type: 'resync', collection: table.name, id })))
  }
}
