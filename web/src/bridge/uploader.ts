import type { UploadBody } from '../api/upload-body.js'
import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError, toFault, WriteRejected } from '../base/errors.js'
import type { Txid } from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import { whenAborted } from '../tabs/signals.js'
import type { Fault } from './protocol.js'
import type { RuntimeClient } from './runtime-client.js'

/** Resolves once the server has committed the write. Any throw but `WriteRejected` is tried again. */
export type Upload = (
  write: UploadBody,
  options: { signal: AbortSignal },
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must fit.
) => Promise<{ txid: Txid | null | undefined } | undefined | void>

/** A write whose uploads keep failing. All later writes wait behind it. */
export interface FailingWrite {
  readonly id: string
  /** How many uploads have failed. */
  readonly attempts: number
  /** Why the last one did. */
  readonly error: TabstepError
}

/** A server's whole error page would otherwise be stored, and sent to every tab. */
const MAX_REASON_LENGTH = 10_000

/** Calls the app's `upload` for the runtime, which decides what to send and when. */
export class Uploader {
  readonly #runtime: RuntimeClient
  readonly #uploadFunction: Upload
  readonly #onUploadEnded: (failed: boolean) => void
  readonly #running = new Map<number, AbortController>()

  /** `onUploadEnded` is told of each upload that the runtime still waited for, and whether it must be tried again. */
  constructor(runtime: RuntimeClient, upload: Upload, onUploadEnded: (failed: boolean) => void) {
    this.#runtime = runtime
    this.#uploadFunction = upload
    this.#onUploadEnded = onUploadEnded
  }

  /** Has the runtime drain the outbox until `released` aborts. */
  async actAsUploader(released: AbortSignal): Promise<undefined> {
    const whenReleased = whenAborted(released)
    this.#runtime.send({ type: 'uploader', on: true })
    await whenReleased
    this.#runtime.send({ type: 'uploader', on: false })
    this.cancelAll()
  }

  cancelAll(): void {
    for (const id of this.#running.keys()) this.cancel(id)
  }

  async upload(id: number, body: UploadBody): Promise<void> {
    const controller = new AbortController()
    // Called as a method, the app's function would get this object as its `this`.
    const upload = this.#uploadFunction
    this.#running.set(id, controller)
    let failure: Fault | undefined
    try {
      const result = await upload(body, { signal: controller.signal })
      const txid = readTxid(result)
      this.#runtime.send({ type: 'answer', id, ...(txid && { txid }) })
    } catch (thrown) {
      failure = toUploadFault(thrown)
      this.#runtime.send({ type: 'answer', id, error: failure })
    }
    this.#running.delete(id)
    if (!controller.signal.aborted) this.#onUploadEnded(failure?.code === 'upload-failed')
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort(new TabstepError('aborted', 'this upload is no longer waited for'))
  }
}

/**
 * Returns the txid by which the write's echo will be known, if `upload` gave one. It throws if the result
 * is no success.
 */
function readTxid(result: unknown): string | undefined {
  if (result === undefined || result === null) return undefined
  // Refuse a Response, `false` or an error's body. To take one for success would lose the write at a server's error.
  if (!isPlainObject(result) || !('txid' in result)) {
    const got = describeBadResult(result)
    throw new TabstepError('upload-failed', `upload() must resolve with { txid } or nothing, not ${got}`)
  }
  if (result.txid === undefined || result.txid === null) return undefined
  try {
    return `${toTxid(result.txid)}`
  } catch (error) {
    // The server has the write all the same, and it is confirmed without a txid.
    console.warn('tabstep cannot use what upload() returned.', error)
    return undefined
  }
}

function describeBadResult(result: unknown): string {
  if (result instanceof Response) return 'a Response; check its status'
  return isPlainObject(result) ? 'an object with no txid' : showValue(result)
}

function toUploadFault(thrown: unknown): Fault {
  const code = thrown instanceof WriteRejected ? 'write-rejected' : 'upload-failed'
  return { code, message: toFault(thrown, 'upload()').message.slice(0, MAX_REASON_LENGTH) }
}
