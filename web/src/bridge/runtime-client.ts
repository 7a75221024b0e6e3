import { newDeferred } from '../base/deferred.js'
import { toError } from '../base/errors.js'
import type { Lifetime } from '../base/lifetime.js'
import { runIsolated } from '../base/listeners.js'
import type { Platform } from '../tabs/platform.js'
import type { Command, DoneEvent, Event, Fault, OpenCommand, ResultEvent } from './protocol.js'
import { ReplayLog } from './replay-log.js'
import type { SupervisorHooks } from './runtime-supervisor.js'

/** The most commands in one message, which bounds the work that the runtime does in one step. */
const MAX_BATCH = 1000

/**
 * Each worker numbers its own requests to the page from a multiple of this. So a late answer to a crashed
 * worker is never taken for an answer to its replacement.
 */
const IDS_PER_WORKER = 2 ** 40

const CRASHED: Fault = { code: 'aborted', message: "the runtime's worker crashed; the source starts again" }

type Rows = NonNullable<ResultEvent['rows']>

/** The part of an event's handling that may call the app's code. */
export type NotifyApp = () => void

/** Records a result without calling the app, and may return a function that does call it. */
export type ResultHandler = (event: ResultEvent) => NotifyApp | undefined

/** What the page knows of the database, for a runtime that it starts. */
export type Opening = Omit<OpenCommand, 'type' | 'id'>

export interface RuntimeHooks {
  /** Describes the database, and what the page knows of it by now. Each new worker is told this first. */
  describeDatabase(): Opening
  /** Takes each event that is not a result, an answer to a call, or a pong. */
  onEvent(event: Event): void
  /** The worker has crashed and been replaced. All that it had asked of the page is void. */
  onCrash(): void
}

/**
 * The page's end of the connection to its runtime. Calls and subscriptions outlive the worker that they
 * were sent to.
 */
export class RuntimeClient {
  readonly opened: Promise<unknown>
  readonly #supervisor: ReturnType<Platform['startRuntime']>
  readonly #lifetime: Lifetime
  readonly #hooks: RuntimeHooks
  readonly #replayLog = new ReplayLog()
  /** The commands that have yet to be posted to the worker. */
  #batch: Command[] = []
  #lastId = 0
  #openCallId = 0
  readonly #firstEvents = newDeferred()
  #onPong: (() => void) | undefined
  /** By id, the function that settles each call that has no answer yet. */
  readonly #pendingCalls = new Map<number, (event: DoneEvent) => void>()
  readonly #resultHandlers = new Map<number, ResultHandler>()
  /** A large result comes in several events. These are the rows that have come ahead of the last one. */
  readonly #resultParts = new Map<number, Rows[]>()

  constructor(platform: Platform, lifetime: Lifetime, hooks: RuntimeHooks, previews: MessagePort) {
    this.#lifetime = lifetime
    this.#hooks = hooks
    const supervisorHooks: SupervisorHooks = {
      onEvents: (events) => this.#onEvents(events),
      onLoadFailure: (error) => hooks.onEvent({ type: 'store', error }),
      onReplaced: (formerIds) => this.#replayToNewWorker(formerIds),
    }
    this.#supervisor = platform.startRuntime(lifetime, supervisorHooks, previews)
    this.opened = this.call((id) => {
      this.#openCallId = id
      return { type: 'open', id, ...hooks.describeDatabase() }
    })
  }

  /** Commands that are sent together reach the runtime in one message, which it handles as one step. */
  send(command: Command): void {
    if (this.#lifetime.hasEnded) return
    this.#replayLog.record(command)
    this.#batch.push(command)
    if (this.#batch.length === 1) queueMicrotask(() => this.#flush())
    if (this.#batch.length === MAX_BATCH) this.#flush()
  }

  /** Sends a command that is answered once. `makeCommand` is given the id that it must carry. */
  call(makeCommand: (id: number) => Command, signal?: AbortSignal): Promise<DoneEvent> {
    return this.#lifetime.whileOpen(() => this.#startCall(makeCommand, signal))
  }

  /** Returns a new id. The results of a command with that id go to `handler`. */
  addResultHandler(handler: ResultHandler): number {
    const id = this.#nextId()
    this.#resultHandlers.set(id, handler)
    return id
  }

  removeResultHandler(id: number): void {
    this.#resultHandlers.delete(id)
    this.#resultParts.delete(id)
  }

  /** Calls `onPong` once the worker shows that it is running, unless a later call takes its place. */
  ping(onPong: () => void): void {
    this.#onPong = onPong
    this.send({ type: 'ping' })
  }

  /** Resolves once any worker's module has loaded. */
  whenRunning(): Promise<void> {
    this.send({ type: 'ping' })
    return this.#firstEvents.promise
  }

  /** The commands that are still in force, for the inspector. */
  get activeCommands(): Command[] {
    return this.#replayLog.commands()
  }

  #nextId(): number {
    this.#lastId++
    return this.#lastId
  }

  #startCall(makeCommand: (id: number) => Command, signal: AbortSignal | undefined): Promise<DoneEvent> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted()
      const id = this.#nextId()
      const command = makeCommand(id)
      const abort = () => {
        this.send({ type: 'cancel', id })
        reject(signal?.reason)
      }
      signal?.addEventListener('abort', abort)
      this.#pendingCalls.set(id, (done) => {
        this.#pendingCalls.delete(id)
        this.#replayLog.remove(id)
        signal?.removeEventListener('abort', abort)
        if (done.error) reject(toError(done.error))
        else resolve(done)
      })
      this.send(command)
    })
  }

  #flush(): void {
    if (this.#batch.length > 0) this.#supervisor.post(this.#batch)
    this.#batch = []
  }

  #onEvents(events: Event[]): void {
    this.#firstEvents.resolve()
    // A runtime that closes fails its calls before it says so. Close first, so that their callers find
    // the database closed.
    for (const event of events) {
      if (event.type === 'closed') this.#lifetime.end(toError(event.error))
    }
    // Every query gets its new result before any of the app's code runs, so that a commit is seen whole.
    const notifications = events.map((event) => runIsolated(() => this.#recordEvent(event)))
    for (const notifyApp of notifications) {
      if (notifyApp && !this.#lifetime.hasEnded) runIsolated(notifyApp)
    }
  }

  /** Does the part of an event's handling that cannot call the app, and returns the rest. */
  #recordEvent(event: Event): NotifyApp | undefined {
    switch (event.type) {
      case 'rows':
        this.#keepResultPart(event.id, event.rows)
        return undefined
      case 'result': {
        const handler = this.#resultHandlers.get(event.id)
        return handler?.(this.#joinResultParts(event))
      }
      case 'done':
        return () => this.#pendingCalls.get(event.id)?.(event)
      case 'pong':
        return () => {
          this.#onPong?.()
          this.#onPong = undefined
        }
      default:
        return () => this.#hooks.onEvent(event)
    }
  }

  #keepResultPart(id: number, rows: Rows): void {
    if (!this.#resultHandlers.has(id)) return
    const earlier = this.#resultParts.get(id) ?? []
    this.#resultParts.set(id, [...earlier, rows])
  }

  #joinResultParts(result: ResultEvent): ResultEvent {
    const parts = this.#resultParts.get(result.id)
    if (!parts) return result
    this.#resultParts.delete(result.id)
    return { ...result, rows: [...parts, result.rows ?? []].flat() }
  }

  /** Brings a new worker to where the crashed one was, and fails the calls that cannot be sent again. */
  #replayToNewWorker(formerIds: string[]): void {
    this.#resultParts.clear()
    const hadOpened = !this.#pendingCalls.has(this.#openCallId)
    const open: Command = {
      type: 'open',
      id: this.#openCallId,
      ...this.#hooks.describeDatabase(),
      firstId: formerIds.length * IDS_PER_WORKER,
      repeated: hadOpened,
      crashedRuntimes: formerIds,
    }
    this.#batch = [open, ...this.#replayLog.commands()]
    this.#flush()
    this.#hooks.onCrash()
    for (const [id, settle] of this.#pendingCalls) {
      const wasReplayed = id === this.#openCallId || this.#replayLog.has(id)
      if (!wasReplayed) settle({ type: 'done', id, error: CRASHED })
    }
  }
}
