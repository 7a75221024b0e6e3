import type { UploadBody, UploadResult } from '../api/upload-body.js'
import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError, toFault, WriteRejected } from '../base/errors.js'
import { toTxid } from '../schema/values.js'
import { whenAborted } from '../tabs/signals.js'
import type { UploadOutcome } from './protocol.js'
import type { RuntimeClient } from './runtime-client.js'

/** Resolves once the server has committed the write. Any throw but `WriteRejected` is tried again. */
export type Upload = (
  write: UploadBody,
  options: { signal: AbortSignal },
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must fit.
) => Promise<UploadResult | undefined | void>

/** Resolves with an outcome for each write, in order. A shorter list leaves the rest to be sent again, and a throw all. */
export type UploadBatch = (
  writes: UploadBody[],
  options: { signal: AbortSignal },
) => Promise<readonly (UploadResult | WriteRejected | undefined)[]>

/** The app's function, of whichever kind. */
export type UploadFunction =
  { upload: Upload; uploadBatch?: undefined } | { upload?: undefined; uploadBatch: UploadBatch }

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

/** The words in which the handlers and the development server that read only version 1 refuse another. */
const READS_VERSION_1 = /(is not a write of|this server reads) version 1\b(?! or)/

const UPGRADE_ADVICE =
  "batches and writes of version 2 need you to upgrade the server: use createUploadHandler from 'tabstep/server' or Go's server/upload in the place of a pasted handler, or a newer tabstep-dev"

/** Calls the app's `upload` or `uploadBatch` for the runtime, which decides what to send and when. */
export class Uploader {
  readonly #runtime: RuntimeClient
  readonly #app: UploadFunction
  readonly #onUploadEnded: (failed: boolean) => void
  readonly #running = new Map<number, AbortController>()

  /** `onUploadEnded` is told of each upload that the runtime still waited for, and whether it must be tried again. */
  constructor(runtime: RuntimeClient, app: UploadFunction, onUploadEnded: (failed: boolean) => void) {
    this.#runtime = runtime
    this.#app = app
    this.#onUploadEnded = onUploadEnded
  }

  /** Has the runtime drain the outbox until `released` aborts. */
  async actAsUploader(released: AbortSignal): Promise<undefined> {
    const whenReleased = whenAborted(released)
    this.#runtime.send({ type: 'uploader', on: true, inBatches: !!this.#app.uploadBatch })
    await whenReleased
    this.#runtime.send({ type: 'uploader', on: false })
    this.cancelAll()
  }

  cancelAll(): void {
    for (const id of this.#running.keys()) this.cancel(id)
  }

  /** Each of `bodies` is JSON. */
  async upload(id: number, bodies: string[]): Promise<void> {
    const controller = new AbortController()
    const { signal } = controller
    const writes: UploadBody[] = bodies.map((body) => JSON.parse(body))
    // The app's function may change what it is given.
    const versions = writes.map(({ v }) => v)
    const { upload, uploadBatch } = this.#app
    this.#running.set(id, controller)
    const outcomes = upload
      ? [await sendOne(upload, writes[0] as UploadBody, signal)]
      : await sendBatch(uploadBatch, writes, signal)
    this.#runtime.send({
      type: 'answer',
      id,
      outcomes: outcomes.map((one, i) => (uploadBatch || versions[i] === 2 ? withAdvice(one) : one)),
    })
    this.#running.delete(id)
    if (!signal.aborted) this.#onUploadEnded(outcomes.some(hasFailed))
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort(new TabstepError('aborted', 'this upload is no longer waited for'))
  }
}

async function sendOne(upload: Upload, write: UploadBody, signal: AbortSignal): Promise<UploadOutcome> {
  try {
    return readResult(await upload(write, { signal }), 'upload() must resolve with { txid } or nothing')
  } catch (thrown) {
    return outcomeOfError(thrown, 'upload()')
  }
}

/** The list ends with any outcome that is a failure. */
async function sendBatch(
  uploadBatch: UploadBatch,
  writes: UploadBody[],
  signal: AbortSignal,
): Promise<UploadOutcome[]> {
  const count = writes.length
  const outcomes: UploadOutcome[] = []
  try {
    const results: unknown = await uploadBatch(writes, { signal })
    if (!Array.isArray(results) || results.length === 0 || results.length > count) {
      const got = Array.isArray(results) ? `a list of ${results.length}` : describeBadResult(results)
      throw uploadFailed(`uploadBatch() must resolve with a list of 1 to ${count} outcomes, not ${got}`)
    }
    for (const result of results) {
      const rule = 'an outcome of uploadBatch() must be { txid }, a WriteRejected or nothing'
      const isRejection = result instanceof WriteRejected
      outcomes.push(isRejection ? outcomeOfError(result, 'uploadBatch()') : readResult(result, rule))
    }
  } catch (thrown) {
    // A thrown rejection does not say which write it is for, so it must reject none.
    const misplaced =
      thrown instanceof WriteRejected &&
      uploadFailed(`uploadBatch() must put a WriteRejected in its list, and not throw it (${thrown.reason})`)
    outcomes.push(outcomeOfError(misplaced || thrown, 'uploadBatch()'))
  }
  return outcomes
}

function uploadFailed(message: string): TabstepError {
  return new TabstepError('upload-failed', message)
}

function hasFailed({ error }: UploadOutcome): boolean {
  return error?.code === 'upload-failed'
}

/** It throws, and states the `rule`, if the result is no success. */
function readResult(result: unknown, rule: string): UploadOutcome {
  if (result === undefined || result === null) return {}
  // Refuse a Response, `false` or an error's body. To take one for success would lose the write at a server's error.
  if (!isPlainObject(result) || !('txid' in result)) {
    throw uploadFailed(`${rule}, not ${describeBadResult(result)}`)
  }
  const keys = JSON.stringify(result.keys, (_, value) => (typeof value === 'bigint' ? `${value}` : value))
  return { txid: readTxid(result.txid), keys }
}

/** Returns the txid by which the write's echo will be known, if the server gave one. */
function readTxid(txid: unknown): string | undefined {
  if (txid === undefined || txid === null) return undefined
  try {
    return `${toTxid(txid)}`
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

function outcomeOfError(thrown: unknown, who: string): UploadOutcome {
  const code = thrown instanceof WriteRejected ? 'write-rejected' : 'upload-failed'
  return { error: { code, message: toFault(thrown, who).message.slice(0, MAX_REASON_LENGTH) } }
}

function withAdvice(outcome: UploadOutcome): UploadOutcome {
  const { error } = outcome
  if (!error || !READS_VERSION_1.test(error.message)) return outcome
  return { error: { ...error, message: `${error.message.trim()}; ${UPGRADE_ADVICE}` } }
}
