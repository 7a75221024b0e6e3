import type { QuerySpec } from '../bridge/protocol.js'
import { toLimit } from '../schema/filter.js'
import type { Table } from '../schema/table.js'
import type { DatabaseContext } from './context.js'
import { type EarlySettings, EarlyView } from './early-view.js'
import { Live, type QueryKey, type Result } from './live.js'
import type { SubscriptionSpec } from './subscription.js'

/** A query of one collection. */
export class Query<R> extends Live<R> {
  readonly #context: DatabaseContext
  readonly #table: Table
  /** The subscribe command holds this same object, so a later subscription has the limit that was last set. */
  readonly #spec: QuerySpec
  readonly #search: string
  readonly #early: EarlySettings<R> | undefined

  /** @internal */
  constructor(
    context: DatabaseContext,
    table: Table,
    query: QuerySpec,
    search = '',
    early?: EarlySettings<R>,
  ) {
    const collection = table.name
    const subscriptionSpec: SubscriptionSpec<R> = {
      // A plain query is a window. A search is a rerun query.
      subscribeCommand: (id) =>
        search
          ? { collection, id, query, type: 'select', search }
          : { collection, id, query, type: 'subscribe' },
      rowDecoder: () => (cells) => table.decodeRow(cells),
    }
    super(context, subscriptionSpec, early)
    this.#context = context
    this.#table = table
    this.#spec = query
    this.#search = search
    this.#early = early
  }

  /** @internal */
  override queryKey(): QueryKey<Result<R>> {
    const { limit, ...withoutLimit } = this.#spec
    return {
      context: this.#context,
      text: JSON.stringify([this.#table.name, withoutLimit, this.#search]),
      limit,
      initial: this.#initial(),
      createQuery: (options) => {
        const early =
          this.#early && options?.skipInitialRows ? { ...this.#early, initialResult: undefined } : this.#early
        return new Query(this.#context, this.#table, { ...withoutLimit, limit }, this.#search, early)
      },
    }
  }

  #initial(): QueryKey<Result<R>>['initial'] {
    const early = this.#early
    if (!early?.initialResult) return undefined
    const withUpdates = new EarlyView(early, this.#context.lifetime).peek()
    return { onServer: early.initialResult, withUpdates }
  }

  /** Changes the limit. Subscribers keep their rows until the new ones are there. */
  setLimit(limit: number | undefined): void {
    this.#context.client.checkTakesQueries()
    this.#spec.limit = toLimit(limit)
    const id = this.subscriptionId
    if (id === undefined) return
    const query = { limit: this.#spec.limit }
    this.#context.client.send({ type: 'limit', id, query })
  }
}
