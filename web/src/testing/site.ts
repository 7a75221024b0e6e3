import { randomUUID } from 'node:crypto'
import type { Lifetime } from '../base/lifetime.js'
import type { CollectionSpec, Command, Event } from '../bridge/protocol.js'
import { TabstepError } from '../index.js'
import { linkToEngine } from './engine-process.js'
import { type FetchId, type FromEngine, showsActivity, type ToEngine } from './messages.js'
import type { ShapeEndpoint } from './server/shape-endpoint.js'

interface Tab {
  lifetime: Lifetime
  onEvents(events: Event[]): void
  /** By a request's id, the function that withdraws it from the server. */
  requests: Map<number, () => void>
}

/** One test's browser: a store and its tabs' runtimes, in the engine. It keeps the process alive only while it is in use. */
export class Site {
  readonly #engine = linkToEngine((message) => this.#onMessage(message))
  readonly #shapes: ShapeEndpoint
  readonly #template: string
  readonly #tabs = new Map<string, Tab>()
  /** In order, what waits for each `drained`. */
  readonly #drains: (() => void)[] = []
  /** How many messages have given the engine work, and how many have shown activity. */
  #tasksSent = 0
  #activities = 0
  #endReason: TabstepError | undefined

  constructor(shapes: ShapeEndpoint, specs: CollectionSpec[]) {
    this.#shapes = shapes
    this.#template = JSON.stringify(specs)
    this.#post({ type: 'openStore', template: this.#template })
  }

  /** Lets later tests with the same declarations begin with a copy of the store. It must have no rows yet. */
  saveAsTemplate(): void {
    this.#post({ type: 'saveTemplate', template: this.#template })
  }

  /** Runs a tab's runtime until `lifetime` ends, and returns the function that gives it commands. */
  startRuntime(lifetime: Lifetime, onEvents: Tab['onEvents']): (commands: Command[]) => void {
    if (this.#endReason) throw this.#endReason
    const tab = randomUUID()
    const requests: Tab['requests'] = new Map()
    this.#tabs.set(tab, { lifetime, onEvents, requests })
    this.#post({ type: 'openTab', tab })
    lifetime.onEnd(() => {
      this.#tabs.delete(tab)
      for (const withdraw of requests.values()) withdraw()
      this.#post({ type: 'closeTab', tab })
      if (this.#tabs.size === 0 && this.#drains.length === 0) this.#engine.setInUse(false)
    })
    return (commands) => this.#post({ type: 'commands', tab, json: JSON.stringify(commands) })
  }

  /** Resolves once no message is on its way between the pages, their runtimes, the store and the server. */
  async settled(): Promise<void> {
    let tasksSentBefore: number
    do {
      tasksSentBefore = this.#tasksSent
      await this.#drain()
      // Events can come together with the first answer. By the second, the page has done all that they began.
      await this.#drain()
    } while (this.#tasksSent > tasksSentBefore)
  }

  /** Closes every tab, and frees the store. */
  end(reason: TabstepError): void {
    this.#endReason ??= reason
    for (const { lifetime } of this.#tabs.values()) lifetime.end(reason)
    for (const resolve of this.#drains.splice(0)) resolve()
    this.#engine.close()
  }

  #drain(): Promise<void> {
    if (this.#endReason) return Promise.resolve()
    this.#post({ type: 'drain' })
    return new Promise((resolve) => this.#drains.push(resolve))
  }

  #post(message: ToEngine): void {
    if (this.#endReason) return
    if (message.type !== 'drain') this.#tasksSent++
    if (showsActivity(message)) {
      this.#activities++
      this.#engine.setInUse(true)
    }
    this.#engine.post(message)
  }

  #onMessage(message: FromEngine): void {
    switch (message.type) {
      case 'events':
        this.#tabs.get(message.tab)?.onEvents(JSON.parse(message.json))
        break
      case 'request':
        this.#sendToServer(message)
        break
      case 'abort':
        this.#withdraw(message)
        break
      case 'drained':
        this.#drains.shift()?.()
        break
      case 'idle':
        if (message.activities === this.#activities) this.#engine.setInUse(false)
        break
      case 'crashed':
        this.end(new TabstepError('internal', message.message))
        break
    }
  }

  #sendToServer({ tab, fetch, request }: Extract<FromEngine, { type: 'request' }>): void {
    const requests = this.#tabs.get(tab)?.requests
    if (!requests) return
    const withdraw = this.#shapes.handle(request, ({ head, body }) => {
      requests.delete(fetch)
      this.#post({ type: 'response', tab, fetch, head, body })
    })
    if (withdraw) requests.set(fetch, withdraw)
  }

  #withdraw({ tab, fetch }: FetchId): void {
    const requests = this.#tabs.get(tab)?.requests
    requests?.get(fetch)?.()
    requests?.delete(fetch)
  }
}
