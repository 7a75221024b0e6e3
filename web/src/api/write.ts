import { toSideJson } from '../schema/json.js'
import type { Json } from '../schema/types.js'
import { options } from './check.js'
import { Edits } from './edits.js'
import type { Scope } from './live.js'
import { Opaque } from './opaque.js'

export interface WriteOptions {
  /** Stored with the write, and uploaded with it. */
  meta?: Json | undefined
}

/** A write that is on disk. Its promises cost nothing, and cannot go unhandled, until they are read. */
export class Write extends Opaque {
  /** The idempotency key of its uploads. */
  readonly id: string
  readonly #scope: Scope
  readonly #store: string | undefined
  readonly #fates: { accepted?: Promise<void>; confirmed?: Promise<void> } = {}

  /** @internal */
  constructor(scope: Scope, id: string, store?: string) {
    super()
    this.id = id
    this.#scope = scope
    this.#store = store
  }

  /** Resolves once the server has committed the write. Rejects with `WriteRejected` if it never will. */
  get accepted(): Promise<void> {
    return this.#fate('accepted')
  }

  /** Resolves once the synced rows have the write's effect. It rejects as `accepted` does. */
  get confirmed(): Promise<void> {
    return this.#fate('confirmed')
  }

  #fate(type: 'accepted' | 'confirmed'): Promise<void> {
    const { runtime, life } = this.#scope
    if (life.reason) return Promise.reject(life.reason)
    this.#fates[type] ??= life.during(async () => {
      await runtime.call((id) => ({ type, id, write: this.id, store: this.#store }))
    })
    return this.#fates[type]
  }
}

/** Makes one write of whatever `edit` does. It is sent before this returns, so writes keep their order. */
export function write(
  scope: Scope,
  uploads: boolean,
  settings: unknown,
  edit: (edits: Edits) => void,
): Promise<Write> {
  return scope.life.during(async () => {
    const { meta: given = null } = options(settings, ['meta'], 'invalid-value', 'a write')
    const meta = toSideJson(given, 'meta')
    const edits = new Edits(uploads)
    try {
      edit(edits)
    } finally {
      edits.end()
    }
    if (given !== null && edits.end().length === 0) {
      console.warn('tabstep: this write changes no row, so neither it nor its meta is uploaded.')
    }
    const write = crypto.randomUUID()
    const { store } = await scope.runtime.call((id) => ({
      type: 'write',
      id,
      write,
      meta,
      edits: edits.end(),
    }))
    return new Write(scope, write, store)
  })
}
