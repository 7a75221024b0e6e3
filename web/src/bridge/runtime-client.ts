import { toError } from '../api/errors.js'
import type { Lifetime } from '../api/lifetime.js'
import { attempt } from '../api/listeners.js'
import type { Assets } from './assets.js'
import type { Command, Event, Opening, ResultEvent } from './protocol.js'
import { Standing } from './replay-log.js'
import { Supervisor } from './runtime-supervisor.js'

/** So many commands make a message of their own, which bounds the work of any one. */
const BATCH = 1000

/** Each worker numbers its questions from a multiple of this, so none takes an answer that was meant for another. */
const IDS_PER_WORKER = 2 ** 40

type Done = Extract<Event, { type: 'done' }>
type Rows = NonNullable<ResultEvent['rows']>

/** Takes a result in, and may return a function that tells the app of it. */
export type ResultHandler = (event: ResultEvent) => (() => void) | undefined

export interface RuntimeOwner {
  /** Describes the database, and what the page knows of it by now. */
  opening(): Opening
  hear(event: Event): void
  /** The worker has crashed, and all that it had asked of the page is off. */
  crashed(): void
}

/** The page's end of its runtime. Calls and subscriptions outlive the worker that they were sent to. */
export class Runtime {
  readonly opened: Promise<unknown>
  readonly #supervisor: Supervisor
  readonly #life: Lifetime
  readonly #owner: RuntimeOwner
  readonly #standing = new Standing()
  #outbox: Command[] = []
  #lastId = 0
  #openId = 0
  #onPong: (() => void) | undefined
  readonly #calls = new Map<number, (event: Done) => void>()
  readonly #queries = new Map<number, ResultHandler>()
  /** The rows that have come ahead of each query's next result. */
  readonly #parts = new Map<number, Rows[]>()

  constructor(scope: string, assets: Assets, life: Lifetime, owner: RuntimeOwner) {
    this.#life = life
    this.#owner = owner
    this.#supervisor = new Supervisor(scope, assets, life, {
      hear: (events) => this.#hear(events),
      missing: (error) => owner.hear({ type: 'store', error }),
      replaced: (former) => this.#resume(former),
    })
    this.opened = this.call((id) => {
      this.#openId = id
      return { type: 'open', id, ...owner.opening() }
    })
  }

  #hear(events: Event[]): void {
    // A runtime that closes fails its calls first. They must find the page closed too.
    for (const event of events) if (event.type === 'closed') this.#life.end(toError(event.error))
    // Every query has its new result before any of the app's code runs, so that a commit is seen whole.
    const steps = events.map((event) => attempt(() => this.#take(event)))
    for (const step of steps) {
      if (step && !this.#life.reason) attempt(step)
    }
  }

  /** Returns the part of an event's handling that may call the app. */
  #take(event: Event): (() => void) | undefined {
    if (event.type === 'rows') return void this.#keepPart(event.id, event.rows)
    if (event.type === 'result') return this.#queries.get(event.id)?.(this.#withParts(event))
    if (event.type === 'done') return () => this.#calls.get(event.id)?.(event)
    if (event.type === 'pong') return () => this.#pong()
    return () => this.#owner.hear(event)
  }

  #keepPart(id: number, rows: Rows): void {
    if (this.#queries.has(id)) this.#parts.set(id, [...(this.#parts.get(id) ?? []), rows])
  }

  #withParts(result: ResultEvent): ResultEvent {
    const parts = this.#parts.get(result.id)
    this.#parts.delete(result.id)
    return parts ? { ...result, rows: [...parts, result.rows ?? []].flat() } : result
  }

  /** The commands that are still in force. */
  get standing(): Command[] {
    return this.#standing.again()
  }

  /** Calls `alive` once the worker shows that it is running, unless a later call takes its place. */
  ping(alive: () => void): void {
    this.#onPong = alive
    this.send({ type: 'ping' })
  }

  #pong(): void {
    this.#onPong?.()
    this.#onPong = undefined
  }

  #resume(former: string[]): void {
    this.#parts.clear()
    const id = this.#openId
    const firstId = former.length * IDS_PER_WORKER
    const again = !this.#calls.has(id)
    const open: Command = { type: 'open', id, ...this.#owner.opening(), firstId, again, former }
    this.#outbox = [open, ...this.#standing.again()]
    this.#flush()
    this.#owner.crashed()
    const error = {
      code: 'aborted',
      message: "the runtime's worker crashed; the source starts again",
    } as const
    for (const [call, answer] of this.#calls) {
      if (call !== id && !this.#standing.has(call)) answer({ type: 'done', id: call, error })
    }
  }

  /** Commands that are sent together reach the runtime as one step. */
  send(command: Command): void {
    if (this.#life.reason) return
    this.#standing.note(command)
    const length = this.#outbox.push(command)
    if (length === 1) queueMicrotask(() => this.#flush())
    if (length === BATCH) this.#flush()
  }

  #flush(): void {
    if (this.#outbox.length > 0) this.#supervisor.post(this.#outbox)
    this.#outbox = []
  }

  /** Sends a command that is answered once. */
  call(command: (id: number) => Command, signal?: AbortSignal): Promise<Done> {
    return this.#life.during(
      () =>
        new Promise((resolve, reject) => {
          signal?.throwIfAborted()
          const id = ++this.#lastId
          const abort = () => {
            this.send({ type: 'cancel', id })
            reject(signal?.reason)
          }
          signal?.addEventListener('abort', abort)
          this.#calls.set(id, (done) => {
            this.#calls.delete(id)
            this.#standing.end(id)
            signal?.removeEventListener('abort', abort)
            if (done.error) reject(toError(done.error))
            else resolve(done)
          })
          this.send(command(id))
        }),
    )
  }

  /** Returns an id whose results go to `onResult`, until it is forgotten. */
  listen(onResult: ResultHandler): number {
    this.#queries.set(++this.#lastId, onResult)
    return this.#lastId
  }

  forget(id: number): void {
    this.#queries.delete(id)
    this.#parts.delete(id)
  }
}
