import { checkOptions } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Edit } from '../bridge/protocol.js'
import { SQL_GROUP } from '../remembered/cache.js'
import { json, toMetadataJson } from '../schema/json.js'
import { reachOfDelete } from '../schema/relations.js'
import type { Columns, Json } from '../schema/types.js'
import type { DatabaseContext } from './context.js'
import { Edits, type ExpectOptions } from './edits.js'
import { Opaque } from './opaque.js'

export interface WriteOptions {
  /** Stored with the write, and uploaded with it. */
  meta?: Json | undefined
  /** Names a function of the server's, which it runs with `args`. The write's ops are then only a prediction. */
  action?: string | undefined
  args?: Json | undefined
}

export interface DeleteOptions<C extends Columns> extends WriteOptions, ExpectOptions<C> {}

export interface UpdateOptions<C extends Columns> extends DeleteOptions<C> {
  /** Joins the outbox's last write, if that is an unsent one to this row alone, with the same `meta`. */
  coalesce?: boolean | undefined
}

/**
 * A write that is on disk. Its promises cost nothing, and cannot go unhandled, until they are read.
 * `Accepted` has the real key of an insert whose key the server sets.
 */
export class Write<Accepted = void> extends Opaque {
  /** The idempotency key of its uploads. */
  readonly id: string
  readonly #context: DatabaseContext
  /**
   * The store that took the write. With it, the runtime can tell a confirmed write from one that was lost
   * with its file.
   */
  readonly #storeId: string | undefined
  readonly #outcomes: { accepted?: Promise<unknown>; confirmed?: Promise<unknown> } = {}
  readonly #readAccepted: (() => Promise<unknown>) | undefined

  /** @internal */
  constructor(context: DatabaseContext, id: string, storeId?: string, readAccepted?: () => Promise<unknown>) {
    super()
    this.id = id
    this.#context = context
    this.#storeId = storeId
    this.#readAccepted = readAccepted
  }

  /** Resolves once the server has committed the write. Rejects with `WriteRejected` if it never will. */
  get accepted(): Promise<Accepted> {
    return this.#outcome('accepted') as Promise<Accepted>
  }

  /** Resolves once the synced rows have the write's effect. It rejects as `accepted` does. */
  get confirmed(): Promise<void> {
    return this.#outcome('confirmed') as Promise<void>
  }

  #outcome(type: 'accepted' | 'confirmed'): Promise<unknown> {
    const { client, lifetime } = this.#context
    if (lifetime.endReason) return Promise.reject(lifetime.endReason)
    this.#outcomes[type] ??= lifetime.whileOpen(async () => {
      await client.call((id) => ({ type, id, write: this.id, store: this.#storeId }))
      return type === 'accepted' ? this.#readAccepted?.() : undefined
    })
    return this.#outcomes[type]
  }
}

/** What a call adds to the making of its write. */
export interface WriteHooks {
  /** The options that it takes besides those of every write. */
  ownOptions?: readonly string[]
  /** Is told of a write that is on its way. `answered` settles just before the write's own promise. */
  onSent?(edits: readonly Edit[], answered: Promise<unknown>): void
  /** Returns what `accepted` resolves with, once the server has accepted the write. */
  readAccepted?(): Promise<unknown>
}

/** Makes one write of whatever `edit` does. It takes its place before this returns, so writes keep their order. */
export async function makeWrite(
  context: DatabaseContext,
  settings: unknown,
  edit: (edits: Edits) => void,
  { ownOptions = [], onSent, readAccepted }: WriteHooks = {},
): Promise<Write> {
  const { write, forgotten } = await context.client.whileOpen(async () => {
    const options = encodeOptions(context, settings, ownOptions)
    const edits = new Edits({ canUpload: context.canUpload, isPrediction: !!options.action })
    try {
      edit(edits)
    } finally {
      edits.close()
    }
    if (options.meta !== 'null' && edits.list.length === 0 && !options.action) {
      console.warn(
        'tabstep: this write changes no row, so neither it nor its meta is uploaded. An action would be.',
      )
    }
    const writeId = crypto.randomUUID()
    const send = () =>
      context.client.call((id) => ({ type: 'write', id, write: writeId, ...options, edits: edits.list }))
    const answered = context.writeGate?.pass(context, edits.list, send) ?? send()
    context.client.trackWrite(answered)
    // This is ahead of `onSent`, so that a remembered row has left the screen before its early update does.
    const forgotten = answered.then(
      () => forgetResults(context, edits.list),
      () => {},
    )
    onSent?.(edits.list, answered)
    const { store, joinedWrite = writeId } = await answered
    return { write: new Write(context, joinedWrite, store, readAccepted), forgotten }
  })
  // The write is on disk, so it resolves even if the database closes during this wait.
  await forgotten
  return write
}

/** Checks a write's options, and returns them as its command has them. */
function encodeOptions({ canUpload }: DatabaseContext, settings: unknown, ownOptions: readonly string[]) {
  const invalid = (message: string) => new TabstepError('invalid-value', message)
  const given = checkOptions(settings, ['meta', 'action', 'args', ...ownOptions], 'invalid-value', 'a write')
  const { meta = null, action, args, coalesce = false } = given
  if (typeof coalesce !== 'boolean') throw invalid(`coalesce is true or false, not ${showValue(coalesce)}`)
  const common = { meta: toMetadataJson(meta, 'meta'), coalesce }
  if (action === undefined) {
    if (args !== undefined) throw invalid('args go with an action; name one, or use meta')
    return { ...common, action }
  }
  if (typeof action !== 'string' || action === '') {
    throw invalid(`an action is the name of a function of the server's, not ${showValue(action)}`)
  }
  if (!canUpload) {
    throw new TabstepError(
      'read-only',
      `the action ${action} must be uploaded; give the database an upload function`,
    )
  }
  const argsJson = json.encode(args ?? null)
  if (argsJson === undefined) throw invalid(`args is ${json.expects}, not ${json.describe(args)}`)
  return { ...common, action, args: argsJson }
}

/** Makes void the remembered results that these edits may have changed, which is law E2. */
function forgetResults({ client, declared }: DatabaseContext, edits: readonly Edit[]): Promise<void> {
  const groups = new Set(edits.map(({ collection }) => collection))
  const deletedFrom = new Set(edits.filter(({ op }) => op === 'delete').map(({ collection }) => collection))
  for (const collection of declared) {
    if (!deletedFrom.has(collection.table.name)) continue
    for (const { table } of reachOfDelete(collection)) groups.add(table.name)
  }
  return client.forgetResults(groups.add(SQL_GROUP))
}
