import { type Schema, TabstepError, type UploadBody, type UploadResult, WriteRejected } from '../../index.js'
import { MAX_BODY_BYTES, parseWrite } from '../../server/body.js'
import { ownField } from '../../server/json.js'
import { parseOp } from '../../server/op.js'
import { quoted, Refusal } from '../../server/refusal.js'
import type { TestAction } from '../types.js'
import type { ServerDatabase, Transaction } from './database.js'
import { type Network, OFFLINE } from './network.js'
import { applyOps } from './ops.js'
import { runWithEditor } from './row-editor.js'

/** The stand-in for the app's endpoint that takes writes. */
export class UploadEndpoint<S extends Schema> {
  readonly received: UploadBody[] = []
  readonly #database: ServerDatabase
  readonly #network: Network
  readonly #actions: Record<string, TestAction<S>>
  /** The reasons for which the next writes are to be rejected. */
  readonly #rejections: (string | undefined)[] = []
  /** By a write's id, its first outcome, which a repeat gets too. */
  readonly #outcomes = new Map<string, UploadResult | WriteRejected>()

  constructor(database: ServerDatabase, network: Network, actions: Record<string, TestAction<S>>) {
    this.#database = database
    this.#network = network
    this.#actions = actions
  }

  rejectNext(reason: string | undefined): void {
    this.#rejections.push(reason)
  }

  /** Does what an app's `upload` does. */
  async receive(body: UploadBody): Promise<UploadResult> {
    if (this.#network.isOffline) throw new Error(OFFLINE)
    const json = JSON.stringify(body)
    this.received.push(JSON.parse(json))
    const outcome = this.#outcomes.get(body.id) ?? this.#decide(json)
    this.#outcomes.set(body.id, outcome)
    if (outcome instanceof WriteRejected) throw outcome
    return outcome
  }

  /** It throws for a failure that may pass, as when an action has a bug. */
  #decide(json: string): UploadResult | WriteRejected {
    if (this.#rejections.length > 0) return new WriteRejected(this.#rejections.shift())
    if (Buffer.byteLength(json) > MAX_BODY_BYTES) {
      return new WriteRejected(`the write is larger than ${MAX_BODY_BYTES} bytes`)
    }
    try {
      const keys = this.#database.transact((tx) => this.#apply(tx, JSON.parse(json)))
      return { txid: this.#database.txid, ...(keys?.length && { keys }) }
    } catch (error) {
      if (error instanceof WriteRejected) return error
      if (error instanceof Refusal || error instanceof TabstepError) return new WriteRejected(error.message)
      console.error('tabstep/testing: the server failed to apply a write, which will be sent again.', error)
      throw error
    }
  }

  #apply(tx: Transaction, body: UploadBody): UploadResult['keys'] {
    const { version, ops } = parseWrite(body)
    const parsed = ops.map((op) => parseOp(op, version))
    if (body.action === undefined) return applyOps(tx, parsed, version) as UploadResult['keys']
    const action = ownField(this.#actions, body.action)
    if (!action)
      throw new Refusal(`there is no action ${quoted(body.action)}; give it to openTest() in actions`)
    const call = { args: body.args ?? null, meta: body.meta, ops: body.ops }
    return runWithEditor<S, ReturnType<TestAction<S>>>(tx, (editor) => action(editor, call))?.keys
  }
}
