import { toError } from './errors.js'
import type { Lifetime } from './lifetime.js'
import type { Command, Event, ResultEvent } from './protocol.js'
import { spawnRuntime } from './spawn.js'

/** So many commands make a message of their own, which bounds the work of any one. */
const BATCH = 1000

type Done = Extract<Event, { type: 'done' }>

/** The page's end of its runtime worker. */
export class Runtime {
  readonly #worker: Worker
  readonly #life: Lifetime
  #outbox: Command[] = []
  #lastId = 0
  readonly #calls = new Map<number, (event: Done) => void>()
  readonly #queries = new Map<number, (event: ResultEvent) => void>()

  constructor(scope: string, life: Lifetime, onEvent: (event: Event) => void) {
    this.#life = life
    this.#worker = spawnRuntime(
      { scope, id: crypto.randomUUID() },
      ({ error }) => error && life.end(toError(error)),
    )
    this.#worker.addEventListener('message', ({ data }) => {
      const events: Event[] = typeof data === 'string' ? JSON.parse(data) : []
      // A runtime that closes fails its calls first. They must find the page closed too.
      for (const event of events) if (event.type === 'closed') life.end(toError(event.error))
      for (const event of events) {
        if (life.reason) return
        if (event.type === 'done') this.#calls.get(event.id)?.(event)
        else if (event.type === 'result') this.#queries.get(event.id)?.(event)
        else onEvent(event)
      }
    })
    life.watch(() => this.#worker.terminate())
  }

  /** Commands that are sent together reach the runtime as one step. */
  send(command: Command): void {
    if (this.#life.reason) return
    const length = this.#outbox.push(command)
    if (length === 1) queueMicrotask(() => this.#flush())
    if (length === BATCH) this.#flush()
  }

  #flush(): void {
    if (this.#outbox.length > 0) this.#worker.postMessage(JSON.stringify(this.#outbox))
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
            signal?.removeEventListener('abort', abort)
            if (done.error) reject(toError(done.error))
            else resolve(done)
          })
          this.send(command(id))
        }),
    )
  }

  /** Returns an id whose results go to `onResult`, until it is forgotten. */
  listen(onResult: (event: ResultEvent) => void): number {
    this.#queries.set(++this.#lastId, onResult)
    return this.#lastId
  }

  forget(id: number): void {
    this.#queries.delete(id)
  }
}
