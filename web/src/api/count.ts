import type { TabstepError } from '../base/errors.js'
import { checkListener } from '../base/listeners.js'
import type { NestedSpec } from '../bridge/protocol.js'
import { usesRelations } from '../schema/levels.js'
import { comparable, type DatabaseContext } from './context.js'
import { rememberedOnly } from './early-view.js'
import { checkUntil, Live, type OnceOptions, type QueryKey, type Result, type Watchable } from './live.js'
import { Opaque } from './opaque.js'
import type { SubscriptionSpec } from './subscription.js'

export interface CountResult {
  readonly count: number
  /** Whether all of the server's rows were counted. */
  readonly complete: boolean
  /** True while `count` is a remembered one, and not yet the store's. Such a result is never complete. */
  readonly provisional?: boolean | undefined
  readonly error?: TabstepError | undefined
}

/** How many rows match. It costs nothing until it has a subscriber. */
export class Count extends Opaque implements Watchable<CountResult> {
  /** The runtime answers with one row, which holds the count. */
  readonly #live: Live<number>
  readonly #queryKey: () => QueryKey<CountResult>
  /** Each result is converted once, so that `current` stays the same object. */
  readonly #countResults = new WeakMap<Result<number>, CountResult>()

  /** @internal */
  constructor(context: DatabaseContext, counted: NestedSpec, search: string) {
    super()
    const type = usesRelations(counted) ? 'nest' : 'select'
    const spec: SubscriptionSpec<number> = {
      subscribeCommand: (id) => ({ ...counted, type, id, search, count: true }),
      rowDecoder: () => (cells) => Number(cells[0]),
    }
    this.#live = new Live(context, spec, rememberedOnly(context))
    this.#queryKey = () => ({
      context,
      text: JSON.stringify(['count', comparable(context, counted), search]),
      createQuery: () => new Count(context, counted, search),
    })
  }

  /** @internal */
  get settled(): boolean {
    return this.#live.settled
  }

  /** @internal */
  queryKey(): QueryKey<CountResult> {
    return this.#queryKey()
  }

  /** The latest result. It is the same object until something changes. */
  get current(): CountResult {
    return this.#toCountResult(this.#live.current)
  }

  /** Calls `listener` with the first result and each change. Returns a function that stops it. */
  readonly subscribe = (listener: (result: CountResult) => void): (() => void) => {
    checkListener(listener)
    return this.#live.subscribe((result) => listener(this.#toCountResult(result)))
  }

  /** Resolves with the first complete count that is made from now on. */
  async once({ signal, until }: OnceOptions<number> = {}): Promise<number> {
    if (until !== undefined) checkUntil(until)
    const [count] = await this.#live.once({ signal, until: until && (([count = 0]) => until(count)) })
    return count ?? 0
  }

  #toCountResult(result: Result<number>): CountResult {
    const known = this.#countResults.get(result)
    if (known) return known
    const { rows, complete, provisional, error } = result
    const converted = Object.freeze({
      count: rows[0] ?? 0,
      complete,
      ...(provisional && { provisional }),
      ...(error && { error }),
    })
    this.#countResults.set(result, converted)
    return converted
  }
}
