import { ElectricSource, firstPreviewUrl } from '../api/electric.js'
import { newDeferred } from '../base/deferred.js'
import { runIsolated } from '../base/listeners.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { isFirstVisit } from '../tabs/file-names.js'
import { answerWithHeaders } from './collection-host.js'
import {
  type Command,
  type Event,
  type HttpRequest,
  type ResultEvent,
  type SubscribeCommand,
  VERSION,
} from './protocol.js'

type Phase =
  | 'unwanted' // No database of the session shows early rows.
  | 'checking' // It is finding out whether this browser has the database already.
  | 'previewing' // This is a first visit, and the store has not opened.
  | 'over'

/** The store's module waits for that check, so a file system that does not answer is given no longer. */
const CHECK_TIMEOUT_MS = 1000

interface Request {
  command: SubscribeCommand
  onPreview(result: ResultEvent): void
}

const OPEN_ID = 0

/**
 * The page's end of the previewer in its runtime's worker, which answers queries from their sources before
 * there is a store. It is used only where no file is stored, so no preview contradicts an earlier visit's writes.
 */
export class Previewer {
  /** The runtime's worker is given this. */
  readonly workerPort: MessagePort
  readonly #ended = newDeferred()
  /** Resolves when previews are over, as they are if the runtime crashes. */
  readonly ended = this.#ended.promise
  readonly #port: MessagePort
  readonly #scope: string
  /** Those whose sources run in the runtime, that are in no atomic group, and that have no partitions. */
  readonly #declared: readonly DeclaredCollection[]
  #phase: Phase = 'unwanted'
  /** Resolves once the check has had its answer, or has been given up. */
  readonly #checked = newDeferred()
  readonly #requests = new Map<number, Request>()
  /** The names of the collections that have had no request yet. */
  readonly #unasked: Set<string>
  #lastId = OPEN_ID

  constructor(scope: string, declared: readonly DeclaredCollection[]) {
    const { port1, port2 } = new MessageChannel()
    this.#port = port1
    this.workerPort = port2
    this.#scope = scope
    this.#declared = declared.filter(({ spec }) => spec.source && !spec.group && !spec.partitionBy)
    this.#unasked = new Set(this.#declared.map(({ table }) => table.name))
    port1.onmessage = ({ data }) => {
      for (const event of JSON.parse(data)) runIsolated(() => this.#onEvent(event))
    }
  }

  /** Says that previews may be asked for. */
  async prepare(): Promise<void> {
    if (this.#phase !== 'unwanted' || this.#declared.length === 0) return
    this.#phase = 'checking'
    const timer = setTimeout(() => this.stop(), CHECK_TIMEOUT_MS)
    const isFirst = await isFirstVisit(this.#scope)
    clearTimeout(timer)
    if (isFirst) this.#begin()
    else this.stop()
  }

  /** Calls `onPreview` once at most. It returns a function that gives the preview up. */
  request(query: Omit<SubscribeCommand, 'id'>, onPreview: Request['onPreview']): () => void {
    if (this.#phase === 'over') return () => {}
    this.#lastId++
    const command = { ...query, id: this.#lastId }
    this.#requests.set(command.id, { command, onPreview })
    if (this.#phase === 'previewing') this.#subscribe(command)
    return () => {
      const wasWaiting = this.#requests.delete(command.id)
      if (wasWaiting) this.#send({ type: 'unsubscribe', id: command.id })
    }
  }

  /** Resolves with whether this is a first visit on which previews may be asked for. */
  async isPreviewing(): Promise<boolean> {
    if (this.#phase === 'checking') await this.#checked.promise
    return this.#phase === 'previewing'
  }

  stop(): void {
    this.#send({ type: 'close', error: { code: 'closed', message: 'previews are over' } })
    this.#phase = 'over'
    this.#requests.clear()
    this.#checked.resolve()
    this.#ended.resolve()
    this.#port.close()
  }

  #begin(): void {
    if (this.#phase === 'over') return
    this.#phase = 'previewing'
    this.#checked.resolve()
    const collections = this.#declared.map(({ spec }) => spec)
    this.#send({
      type: 'open',
      id: OPEN_ID,
      version: VERSION,
      appVersion: 0,
      collections,
      drop: [],
      memory: false,
    })
    for (const { command } of this.#requests.values()) this.#subscribe(command)
  }

  #subscribe(command: SubscribeCommand): void {
    const isFirst = this.#unasked.delete(command.collection)
    // If the app's headers fail, the store's request will report that.
    if (isFirst) this.#requestEarly(command.collection).catch(() => {})
    this.#send(command)
  }

  /** Has the worker make a collection's first request while it loads its module. */
  async #requestEarly(name: string): Promise<void> {
    const { spec, source } = this.#declared.find(({ table }) => table.name === name) ?? {}
    if (!spec?.source || !(source instanceof ElectricSource)) return
    const headers = source.headers ? await source.requestHeaders() : {}
    this.#port.postMessage({ url: firstPreviewUrl(spec.source.settings), headers } satisfies HttpRequest)
  }

  #send(command: Command): void {
    if (this.#phase === 'previewing') this.#port.postMessage(JSON.stringify([command]))
  }

  #onEvent(event: Event): void {
    switch (event.type) {
      case 'result': {
        const request = this.#requests.get(event.id)
        this.#requests.delete(event.id)
        request?.onPreview(event)
        break
      }
      case 'headers': {
        const declared = this.#declared.find(({ table }) => table.name === event.collection)
        if (declared) answerWithHeaders(declared, event.id, (answer) => this.#send(answer))
        break
      }
    }
  }
}
