// The outbox as the app sees it. internal/outbox declares its columns.

import type { Cell, FilterSpec } from '../bridge/protocol.js'
import type { Json } from '../schema/types.js'
import { show, TabstepError, toError } from './errors.js'
import { Live, type Scope, type Subject } from './live.js'
import type { UploadOp } from './upload-body.js'
import { Write } from './write.js'

const collection = 'tabstep_writes'

export interface WriteEntry {
  readonly id: string
  readonly state: 'pending' | 'accepted' | 'rejected'
  readonly createdAt: Date
  readonly meta: Json
  /** As they are uploaded. */
  readonly ops: readonly UploadOp[]
  /** How many uploads have failed. */
  readonly attempts: number
  /** Why the last upload failed, or why the write was rejected. */
  readonly error?: TabstepError | undefined
}

function toEntry([, attempts, created, error, id, meta, , ops, state]: Cell[]): WriteEntry {
  const fault = JSON.parse(`${error}`)
  return Object.freeze({
    id: `${id}`,
    state: state as WriteEntry['state'],
    createdAt: new Date(Number(created)),
    meta: JSON.parse(`${meta}`),
    ops: JSON.parse(`${ops}`),
    attempts: Number(attempts),
    ...(fault && { error: toError(fault) }),
  })
}

function entries(...filters: FilterSpec[]): Subject<WriteEntry> {
  const where = { op: 'and', args: [{ op: 'ne', column: 'state', values: ['dismissed'] }, ...filters] }
  return {
    collection,
    subscribe: (id) => ({ type: 'subscribe', collection, id, query: { where } }),
    reader: () => toEntry,
  }
}

function toId(id: unknown): string {
  if (typeof id === 'string') return id
  throw new TabstepError('invalid-value', `a write is named by its id, not by ${show(id)}`)
}

/** The writes of all tabs that are not confirmed or dismissed, oldest first. */
export class Writes extends Live<WriteEntry> {
  readonly #scope: Scope

  /** @internal */
  constructor(scope: Scope) {
    super(scope, entries())
    this.#scope = scope
  }

  /** Resolves with a listed write, to follow its fate from another tab or after a reload. */
  async get(id: string): Promise<Write | undefined> {
    const [write] = await new Live(this.#scope, {
      ...entries({ op: 'eq', column: 'id', values: [toId(id)] }),
      reader: (event) => () => new Write(this.#scope, id, event.store),
    }).once()
    return write
  }

  /** Takes a rejected write off the list. It does nothing to any other. */
  dismiss(id: string): Promise<void> {
    return this.#settle('dismiss', id)
  }

  /** Gives a write up and rolls it back. If an upload of it has begun, the server may still apply it. */
  discard(id: string): Promise<void> {
    return this.#settle('discard', id)
  }

  #settle(type: 'dismiss' | 'discard', write: string): Promise<void> {
    const { runtime, life } = this.#scope
    return life.during(async () => {
      await runtime.call((id) => ({ type, id, write: toId(write) }))
    })
  }
}
