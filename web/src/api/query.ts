import type { Command, QuerySpec } from '../bridge/protocol.js'
import { toLimit } from '../schema/filter.js'
import { type Level, usesRelations } from '../schema/levels.js'
import type { RowDecoder } from '../schema/row-shape.js'
import { comparable, type DatabaseContext } from './context.js'
import { type EarlySettings, EarlyView } from './early-view.js'
import { Live, type QueryKey, type Result } from './live.js'
import type { SubscriptionSpec } from './subscription.js'

/** A query of one collection, with any related rows. */
export class Query<R> extends Live<R> {
  readonly #context: DatabaseContext
  /** The subscribe command holds its `spec.query` itself, so a later subscription has the limit that was last set. */
  readonly #level: Level
  readonly #search: string
  readonly #early: EarlySettings<R> | undefined

  /** @internal */
  constructor(context: DatabaseContext, level: Level, search = '', early?: EarlySettings<R>) {
    super(context, toSubscriptionSpec(level, search), early)
    this.#context = context
    this.#level = level
    this.#search = search
    this.#early = early
  }

  /** @internal */
  override queryKey(): QueryKey<Result<R>> {
    const { spec, shape } = this.#level
    const { limit, ...withoutLimit } = spec.query
    const withQuery = (query: QuerySpec) => ({ spec: { ...spec, query }, shape })
    return {
      context: this.#context,
      text: JSON.stringify([
        comparable(this.#context, withQuery(withoutLimit).spec),
        shape.outline,
        this.#search,
      ]),
      limit,
      initial: this.#initial(),
      createQuery: (options) => {
        const early =
          this.#early && options?.skipInitialRows ? { ...this.#early, initialResult: undefined } : this.#early
        return new Query(this.#context, withQuery({ ...withoutLimit, limit }), this.#search, early)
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
    const query = { limit: toLimit(limit) }
    Object.assign(this.#level.spec.query, query)
    const id = this.subscriptionId
    if (id === undefined) return
    this.#context.client.send({ type: 'limit', id, query })
  }
}

function toSubscriptionSpec<R>({ spec, shape }: Level, search: string): SubscriptionSpec<R> {
  if (usesRelations(spec)) {
    return {
      subscribeCommand: (id) => ({ ...spec, id, type: 'nest', search }),
      rowDecoder: () => shape.decodeNested as RowDecoder<R>,
    }
  }
  // A plain query is a window. A search is a rerun query.
  const subscribeCommand = (id: number): Command =>
    search ? { ...spec, id, type: 'select', search } : { ...spec, id, type: 'subscribe' }
  return { subscribeCommand, rowDecoder: () => (cells) => shape.table.decodeRow(cells) }
}
