// The outbox as the app sees it. internal/outbox declares its columns.

import { showValue, TabstepError, toError } from '../base/errors.js'
import { type Cell, type FilterSpec, OUTBOX, OUTBOX_COLUMNS } from '../bridge/protocol.js'
import { ALL_GROUPS } from '../remembered/cache.js'
import type { Json } from '../schema/types.js'
import type { DatabaseContext } from './context.js'
import { Live } from './live.js'
import type { SubscriptionSpec } from './subscription.js'
import type { UploadOp } from './upload-body.js'
import { Write } from './write.js'

export interface WriteEntry {
  readonly id: string
  readonly state: 'pending' | 'accepted' | 'rejected'
  readonly createdAt: Date
  readonly meta: Json
  /** The server's function that the write is for, if it names one. */
  readonly action?: string | undefined
  readonly args?: Json | undefined
  /** As they are uploaded. */
  readonly ops: readonly UploadOp[]
  /** How many uploads have failed. */
  readonly attempts: number
  /** Why the last upload failed, or why the write was rejected. A rejection's `reason` is fit to show. */
  readonly error?: (TabstepError & { readonly reason?: string }) | undefined
}

function toEntry(cells: Cell[]): WriteEntry {
  const cell = (column: (typeof OUTBOX_COLUMNS)[number]) => `${cells[OUTBOX_COLUMNS.indexOf(column)]}`
  const fault = JSON.parse(cell('error'))
  // A write of version 2 has an object in this column, with its ops and any action.
  const content = JSON.parse(cell('ops'))
  return Object.freeze({
    id: cell('id'),
    state: cell('state') as WriteEntry['state'],
    createdAt: new Date(Number(cell('created'))),
    meta: JSON.parse(cell('meta')),
    ...(Array.isArray(content) ? { ops: content } : content),
    attempts: Number(cell('attempts')),
    ...(fault && { error: toError(fault) }),
  })
}

/** Asks for the writes that have not been dismissed, and that match any further filters. */
function outboxQuery(...filters: FilterSpec[]): SubscriptionSpec<WriteEntry> {
  const where: FilterSpec = {
    op: 'and',
    args: [{ op: 'ne', column: 'state', values: ['dismissed'] }, ...filters],
  }
  return {
    subscribeCommand: (id) => ({ type: 'subscribe', collection: OUTBOX, id, query: { where } }),
    rowDecoder: () => toEntry,
  }
}

function checkWriteId(id: unknown): string {
  if (typeof id === 'string') return id
  throw new TabstepError('invalid-value', `a write is named by its id, not by ${showValue(id)}`)
}

/** The writes of all tabs that are not confirmed or dismissed, oldest first. */
export class Writes extends Live<WriteEntry> {
  readonly #context: DatabaseContext

  /** @internal */
  constructor(context: DatabaseContext) {
    super(context, outboxQuery())
    this.#context = context
  }

  /** Resolves with a listed write, to follow its outcome from another tab or after a reload. */
  async get(id: string): Promise<Write | undefined> {
    const query = new Live(this.#context, {
      ...outboxQuery({ op: 'eq', column: 'id', values: [checkWriteId(id)] }),
      rowDecoder: (event) => () => new Write(this.#context, id, event.store),
    })
    const [write] = await query.once()
    return write
  }

  /** Takes a rejected write off the list. It does nothing to any other. */
  dismiss(id: string): Promise<void> {
    return this.#remove('dismiss', id)
  }

  /** Gives a write up and rolls it back. If an upload of it has begun, the server may still apply it. */
  async discard(id: string): Promise<void> {
    await this.#remove('discard', id)
    await this.#context.client.forgetResults([ALL_GROUPS])
  }

  #remove(type: 'dismiss' | 'discard', write: string): Promise<void> {
    const { client } = this.#context
    return client.whileOpen(async () => {
      await client.call((id) => ({ type, id, write: checkWriteId(write) }))
    })
  }
}
