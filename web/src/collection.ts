import { toSpec } from './filter.js'
import type { Lifetime } from './lifetime.js'
import { Query, type Scope, type WaitOptions } from './query.js'
import type { CollectionStatus, Member, Session } from './session.js'
import type { Columns, Key, QueryOptions, Row } from './types.js'

/** One collection of an open database. */
export class Collection<C extends Columns, K> {
  readonly #session: Session
  readonly #member: Member
  readonly #scope: Scope

  /** @internal */
  constructor(session: Session, member: Member, life: Lifetime) {
    this.#session = session
    this.#member = member
    this.#scope = { runtime: session.runtime, table: member.table, life }
  }

  /** How the source is doing, in whichever tab it runs. It is the same object until it changes. */
  get status(): CollectionStatus {
    return this.#member.status
  }

  /** Calls `listener` when `status` changes. Returns a function that stops it. */
  readonly onStatus = (listener: (status: CollectionStatus) => void): (() => void) => {
    const { life } = this.#scope
    life.check()
    return this.#session.changes.add((member) => {
      if (member === this.#member && !life.reason) listener(member.status)
    })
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
   * Forgets the cursor, so that the source loads everything again. It resolves once that is on
   * disk. Subscribers keep their rows until the new ones are whole.
   */
  async resync(): Promise<void> {
    const { runtime, table, life } = this.#scope
    await life.during(() => runtime.call((id) => ({ type: 'resync', collection: table.name, id })))
  }
}
