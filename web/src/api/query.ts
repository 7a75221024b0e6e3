import type { QuerySpec } from '../bridge/protocol.js'
import { toLimit } from '../schema/filter.js'
import type { Table } from '../schema/table.js'
import { Live, type Recipe, type Result, type Scope } from './live.js'

/** A query of one collection. */
export class Query<R> extends Live<R> {
  readonly #scope: Scope
  readonly #table: Table
  readonly #spec: QuerySpec
  readonly #search: string

  /** @internal */
  constructor(scope: Scope, table: Table, query: QuerySpec, search = '') {
    const collection = table.name
    super(scope, {
      collection,
      subscribe: (id) => ({
        collection,
        id,
        query,
        ...(search ? { type: 'select', search } : { type: 'subscribe' }),
      }),
      reader: () => (cells) => table.row(cells),
    })
    this.#scope = scope
    this.#table = table
    this.#spec = query
    this.#search = search
  }

  /** @internal */
  override recipe(): Recipe<Result<R>> {
    const { limit, ...rest } = this.#spec
    return {
      scope: this.#scope,
      key: JSON.stringify([this.#table.name, rest, this.#search]),
      limit,
      make: () => new Query(this.#scope, this.#table, { ...rest, limit }, this.#search),
    }
  }

  /** Changes the limit. Subscribers keep their rows until the new ones are there. */
  setLimit(limit: number | undefined): void {
    this.#scope.life.check()
    this.#spec.limit = toLimit(limit)
    const id = this.subscription
    if (id === undefined) return
    const query = { limit: this.#spec.limit }
    this.#scope.runtime.send({ type: 'limit', collection: this.#table.name, id, query })
  }
}
