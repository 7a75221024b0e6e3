import type { QuerySpec } from '../bridge/protocol.js'
import type { TabstepError } from './errors.js'
import { checkListener } from './listeners.js'
import { Live, type Recipe, type Result, type Scope, type WaitOptions, type Watchable } from './live.js'
import { Opaque } from './opaque.js'

export interface CountResult {
  readonly count: number
  /** Whether all of the server's rows were counted. */
  readonly complete: boolean
  readonly error?: TabstepError | undefined
}

/** How many rows match. It costs nothing until it has a subscriber. */
export class Count extends Opaque implements Watchable<CountResult> {
  readonly #live: Live<number>
  readonly #copy: () => Count
  readonly #results = new WeakMap<Result<number>, CountResult>()

  /** @internal */
  constructor(scope: Scope, collection: string, query: QuerySpec, search: string) {
    super()
    this.#live = new Live(scope, {
      collection,
      subscribe: (id) => ({ type: 'select', collection, id, query, search, count: true }),
      reader: () => (cells) => Number(cells[0]),
    })
    this.#copy = () => new Count(scope, collection, query, search)
  }

  /** @internal */
  get settled(): boolean {
    return this.#live.settled
  }

  /** @internal */
  recipe(): Recipe<CountResult> {
    return { ...this.#live.recipe(), make: this.#copy }
  }

  /** The latest result. It is the same object until something changes. */
  get current(): CountResult {
    return this.#read(this.#live.current)
  }

  /** Calls `listener` with the first result and each change. Returns a function that stops it. */
  readonly subscribe = (listener: (result: CountResult) => void): (() => void) => {
    checkListener(listener)
    return this.#live.subscribe((result) => listener(this.#read(result)))
  }

  /** Resolves with the first complete count that is made from now on. */
  async once(options?: WaitOptions): Promise<number> {
    return (await this.#live.once(options))[0] ?? 0
  }

  #read(result: Result<number>): CountResult {
    const { rows, complete, error } = result
    const read = this.#results.get(result) ?? { count: rows[0] ?? 0, complete, ...(error && { error }) }
    this.#results.set(result, Object.freeze(read))
    return read
  }
}
