import { checkOptions } from '../base/check.js'
import type { Edit } from '../bridge/protocol.js'
import { SQL_GROUP } from '../remembered/cache.js'
import { Forgetter } from '../remembered/forgetter.js'
import { toMetadataJson } from '../schema/json.js'
import { reachOfDelete } from '../schema/relations.js'
import type { Json } from '../schema/types.js'
import type { DatabaseContext } from './context.js'
import { Edits } from './edits.js'
import { Opaque } from './opaque.js'

export interface WriteOptions {
  /** Stored with the write, and uploaded with it. */
  meta?: Json | undefined
}

/** A write that is on disk. Its promises cost nothing, and cannot go unhandled, until they are read. */
export class Write extends Opaque {
  /** The idempotency key of its uploads. */
  readonly id: string
  readonly #context: DatabaseContext
  /**
   * The store that took the write. With it, the runtime can tell a confirmed write from one that was lost
   * with its file.
   */
  readonly #storeId: string | undefined
  readonly #outcomes: { accepted?: Promise<void>; confirmed?: Promise<void> } = {}

  /** @internal */
  constructor(context: DatabaseContext, id: string, storeId?: string) {
    super()
    this.id = id
    this.#context = context
    this.#storeId = storeId
  }

  /** Resolves once the server has committed the write. Rejects with `WriteRejected` if it never will. */
  get accepted(): Promise<void> {
    return this.#outcome('accepted')
  }

  /** Resolves once the synced rows have the write's effect. It rejects as `accepted` does. */
  get confirmed(): Promise<void> {
    return this.#outcome('confirmed')
  }

  #outcome(type: 'accepted' | 'confirmed'): Promise<void> {
    const { client, lifetime } = this.#context
    if (lifetime.endReason) return Promise.reject(lifetime.endReason)
    this.#outcomes[type] ??= lifetime.whileOpen(async () => {
      await client.call((id) => ({ type, id, write: this.id, store: this.#storeId }))
    })
    return this.#outcomes[type]
  }
}

/** Is told of a write that is on its way. `answered` settles just before the write's own promise. */
export type OnSent = (edits: readonly Edit[], answered: Promise<unknown>) => void

/** Makes one write of whatever `edit` does. It takes its place before this returns, so writes keep their order. */
export async function makeWrite(
  context: DatabaseContext,
  settings: unknown,
  edit: (edits: Edits) => void,
  onSent?: OnSent,
): Promise<Write> {
  const { write, forgotten } = await context.client.whileOpen(async () => {
    const { meta = null } = checkOptions(settings, ['meta'], 'invalid-value', 'a write')
    const metaJson = toMetadataJson(meta, 'meta')
    const edits = new Edits(context.canUpload)
    try {
      edit(edits)
    } finally {
      edits.close()
    }
    if (meta !== null && edits.list.length === 0) {
      console.warn('tabstep: this write changes no row, so neither it nor its meta is uploaded.')
    }
    const writeId = crypto.randomUUID()
    const send = () =>
      context.client.call((id) => ({ type: 'write', id, write: writeId, meta: metaJson, edits: edits.list }))
    const answered = context.writeGate?.pass(context, edits.list, send) ?? send()
    // This is ahead of `onSent`, so that a remembered row has left the screen before its early update does.
    const forgotten = answered.then(
      () => forgetResults(context, edits.list),
      () => {},
    )
    onSent?.(edits.list, answered)
    const { store } = await answered
    return { write: new Write(context, writeId, store), forgotten }
  })
  // The write is on disk, so it resolves even if the database closes during this wait.
  await forgotten
  return write
}

/** Makes void the remembered results that these edits may have changed, which is law E2. */
function forgetResults({ scope, declared }: DatabaseContext, edits: readonly Edit[]): Promise<void> {
  const groups = new Set(edits.map(({ collection }) => collection))
  const deletedFrom = new Set(edits.filter(({ op }) => op === 'delete').map(({ collection }) => collection))
  for (const collection of declared) {
    if (!deletedFrom.has(collection.table.name)) continue
    for (const { table } of reachOfDelete(collection)) groups.add(table.name)
  }
  return Forgetter.of(scope).forget(groups.add(SQL_GROUP))
}
