import { isPlain } from '../api/check.js'
import { show, TabstepError, toFault, WriteRejected } from '../api/errors.js'
import type { UploadBody } from '../api/upload-body.js'
import type { Txid } from '../schema/types.js'
import { toTxid } from '../schema/values.js'
import { aborted } from '../tabs/role.js'
import type { Fault } from './protocol.js'
import type { Runtime } from './runtime-client.js'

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
const MAX_REASON = 10_000

/** Calls the app's `upload` for the runtime, which decides what to send and when. */
export class Uploader {
  readonly #runtime: Runtime
  readonly #upload: Upload
  readonly #ended: (failed: boolean) => void
  readonly #running = new Map<number, AbortController>()

  /** `ended` hears of each upload that the runtime still waited for, and whether it must be tried again. */
  constructor(runtime: Runtime, upload: Upload, ended: (failed: boolean) => void) {
    this.#runtime = runtime
    this.#upload = upload
    this.#ended = ended
  }

  async play(resigned: AbortSignal): Promise<undefined> {
    const over = aborted(resigned)
    this.#runtime.send({ type: 'uploader', on: true })
    await over
    this.#runtime.send({ type: 'uploader', on: false })
    this.cancelAll()
  }

  cancelAll(): void {
    for (const id of this.#running.keys()) this.cancel(id)
  }

  async send(id: number, body: UploadBody): Promise<void> {
    const controller = new AbortController()
    const upload = this.#upload
    this.#running.set(id, controller)
    let failure: Fault | undefined
    try {
      const echo = toEcho(await upload(body, { signal: controller.signal }))
      this.#runtime.send({ type: 'answer', id, ...(echo && { echo }) })
    } catch (thrown) {
      failure = toFailure(thrown)
      this.#runtime.send({ type: 'answer', id, error: failure })
    }
    this.#running.delete(id)
    if (!controller.signal.aborted) this.#ended(failure?.code === 'upload-failed')
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort(new TabstepError('aborted', 'this upload is no longer waited for'))
  }
}

function toEcho(result: unknown): string | undefined {
  if (result === undefined || result === null) return undefined
  // Were a Response, a false or an error's body taken for success, a server's error would lose the write.
  if (!isPlain(result) || !('txid' in result)) {
    const other = isPlain(result) ? 'an object with no txid' : show(result)
    const got = result instanceof Response ? 'a Response; check its status' : other
    throw new TabstepError('upload-failed', `upload() must resolve with { txid } or nothing, not ${got}`)
  }
  try {
    return result.txid === undefined || result.txid === null ? undefined : `${toTxid(result.txid)}`
  } catch (error) {
    // The server has the write all the same, and it is confirmed without a txid.
    console.warn('tabstep cannot use what upload() returned.', error)
    return undefined
  }
}

function toFailure(thrown: unknown): Fault {
  const code = thrown instanceof WriteRejected ? 'write-rejected' : 'upload-failed'
  return { code, message: toFault(thrown, 'upload()').message.slice(0, MAX_REASON) }
}
