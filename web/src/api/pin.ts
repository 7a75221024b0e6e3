import { newDeferred } from '../base/deferred.js'
import { TabstepError, toError } from '../base/errors.js'
import { Listeners } from '../base/listeners.js'
import { FIRST_STATUS, type SourceStatus, toSourceStatus } from '../bridge/collection-host.js'
import type { Cell, ResultEvent } from '../bridge/protocol.js'
import type { DatabaseContext } from './context.js'
import { Opaque } from './opaque.js'

const { owner: _, ...FIRST_SOURCE_STATUS } = FIRST_STATUS

/** Keeps one partition synced, with no query, until it is stopped. */
export class Pin extends Opaque {
  /**
   * Resolves once the partition's first load is stored, which it may have been on an earlier visit. It rejects if
   * the server refuses that load, or if the pin is stopped first. Nothing needs to await it.
   */
  readonly ready: Promise<void>
  readonly #context: DatabaseContext
  readonly #listeners = new Listeners<SourceStatus>()
  readonly #readiness = newDeferred()
  readonly #removeEndListener: () => void
  #status: SourceStatus = Object.freeze(FIRST_SOURCE_STATUS)
  /** It is undefined until the runtime has been asked. */
  #id: number | undefined
  #isStopped = false

  /** @internal */
  constructor(context: DatabaseContext, collection: string, values: Record<string, Cell>) {
    super()
    this.#context = context
    this.ready = this.#readiness.promise
    this.ready.catch(() => {})
    this.#removeEndListener = context.lifetime.onEnd((reason) => this.#end(reason))
    context.client.withSession(({ runtime }) => {
      if (this.#isStopped) return
      this.#id = runtime.addResultHandler((event) => () => this.#onEvent(event))
      runtime.send({ type: 'sync', id: this.#id, collection, values })
    })
  }

  /** How the partition's source is doing. It is the same object until it changes. */
  get status(): SourceStatus {
    return this.#status
  }

  /** Calls `listener` when `status` changes. Returns a function that stops it. */
  readonly onStatus = (listener: (status: SourceStatus) => void): (() => void) =>
    this.#listeners.add(listener)

  /** Lets the partition go. Its rows stay for as long as `keepFor` says. */
  readonly stop = (): void =>
    this.#end(new TabstepError('aborted', 'the pin was stopped before its partition had loaded'))

  #onEvent({ status, error }: ResultEvent): void {
    if (this.#isStopped) return
    if (error) this.#end(toError(error))
    if (!status) return
    this.#setStatus(toSourceStatus(status))
    if (status.state === 'ready') this.#readiness.resolve()
    if (status.state === 'error') this.#readiness.reject(this.#status.error)
  }

  #setStatus(status: SourceStatus): void {
    this.#status = Object.freeze(status)
    this.#listeners.notify(this.#status)
  }

  #end(reason: TabstepError): void {
    if (this.#isStopped) return
    this.#isStopped = true
    this.#removeEndListener()
    this.#readiness.reject(reason)
    if (this.#id !== undefined) {
      this.#context.client.session?.runtime.removeResultHandler(this.#id)
      this.#context.client.send({ type: 'unsubscribe', id: this.#id })
    }
    this.#setStatus({ ...this.#status, connection: 'stopped' })
  }
}
