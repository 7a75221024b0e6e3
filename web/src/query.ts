import { toLimit } from './filter.js'
import { Live, type Scope } from './live.js'
import type { QuerySpec } from './protocol.js'
import type { Table } from './table.js'

/** A query of one collection. */
export class Query<R> extends Live<R> {
  readonly #scope: Scope
  readonly #collection: string
  readonly #spec: QuerySpec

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
    this.#collection = collection
    this.#spec = query
  }

  /** Changes the limit. Subscribers keep their rows until the new ones are there. */
  setLimit(limit: number | undefined): void {
    this.#scope.life.check()
    this.#spec.limit = toLimit(limit)
    const id = this.subscription
    if (id === undefined) return
    const query = { limit: this.#spec.limit }
    this.#scope.runtime.send({ type: 'limit', collection: this.#collection, id, query })
  }
}
