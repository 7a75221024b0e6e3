import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads'
import type { Lifetime } from '../base/lifetime.js'
import type { Command, Event } from '../bridge/protocol.js'
import { TabstepError } from '../index.js'
import { type FetchId, type FromThread, showsActivity, type ToThread } from './messages.js'
import type { ShapeEndpoint } from './server/shape-endpoint.js'

/** All the sites of a process share one thread, so that the WebAssembly is compiled once. */
let thread: Worker | undefined
const openSites = new Set<Site>()

function startThread(): Worker {
  // Not `new URL(…, import.meta.url)`, which Vite would turn into an address on its server.
  const script = join(dirname(fileURLToPath(import.meta.url)), 'thread.js')
  // The test runner's own flags and loaders are not for this thread.
  const worker = new Worker(script, { execArgv: [] })
  worker.on('error', (cause) => {
    thread = undefined
    const message = `tabstep's WebAssembly could not be run (${cause}); check that the package is whole, and is not bundled into the test`
    for (const site of openSites) site.end(new TabstepError('asset-failed', message, { cause }))
  })
  // Until it runs, only the thread itself can keep the process alive for its error.
  worker.once('message', () => worker.unref())
  return worker
}

interface Tab {
  lifetime: Lifetime
  onEvents(events: Event[]): void
  /** By a request's id, the function that withdraws it from the server. */
  requests: Map<number, () => void>
}

/** One test's browser: a store and its tabs' runtimes, in the thread. It keeps the process alive only while it is in use. */
export class Site {
  readonly #port: MessagePort
  readonly #shapes: ShapeEndpoint
  readonly #tabs = new Map<string, Tab>()
  /** In order, what waits for each `drained`. */
  readonly #drains: (() => void)[] = []
  #tabsOpened = 0
  /** How many messages have given the thread work, and how many have shown activity. */
  #tasksSent = 0
  #activities = 0
  #endReason: TabstepError | undefined

  constructor(shapes: ShapeEndpoint) {
    const { port1, port2 } = new MessageChannel()
    this.#port = port1
    this.#shapes = shapes
    port1.on('message', (message: FromThread) => this.#onMessage(message))
    thread ??= startThread()
    thread.postMessage(port2, [port2])
    openSites.add(this)
  }

  /** Runs a tab's runtime until `lifetime` ends, and returns the function that gives it commands. */
  startRuntime(lifetime: Lifetime, onEvents: Tab['onEvents']): (commands: Command[]) => void {
    if (this.#endReason) throw this.#endReason
    this.#tabsOpened++
    const tab = `tab-${this.#tabsOpened}`
    const requests: Tab['requests'] = new Map()
    this.#tabs.set(tab, { lifetime, onEvents, requests })
    this.#post({ type: 'openTab', tab })
    lifetime.onEnd(() => {
      this.#tabs.delete(tab)
      for (const withdraw of requests.values()) withdraw()
      this.#post({ type: 'closeTab', tab })
      if (this.#tabs.size === 0 && this.#drains.length === 0) this.#port.unref()
    })
    return (commands) => this.#post({ type: 'commands', tab, json: JSON.stringify(commands) })
  }

  /** Resolves once no message is on its way between the pages, their runtimes, the store and the server. */
  async settled(): Promise<void> {
    let tasksSentBefore: number
    do {
      tasksSentBefore = this.#tasksSent
      await this.#drain()
    } while (this.#tasksSent > tasksSentBefore)
  }

  /** Closes every tab, and frees the store. */
  end(reason: TabstepError): void {
    this.#endReason ??= reason
    openSites.delete(this)
    for (const { lifetime } of this.#tabs.values()) lifetime.end(reason)
    for (const resolve of this.#drains.splice(0)) resolve()
    this.#port.close()
  }

  #drain(): Promise<void> {
    if (this.#endReason) return Promise.resolve()
    this.#post({ type: 'drain' })
    return new Promise((resolve) => this.#drains.push(resolve))
  }

  #post(message: ToThread): void {
    if (this.#endReason) return
    if (message.type !== 'drain') this.#tasksSent++
    if (showsActivity(message)) {
      this.#activities++
      this.#port.ref()
    }
    this.#port.postMessage(message)
  }

  #onMessage(message: FromThread): void {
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
        if (message.activities === this.#activities) this.#port.unref()
        break
      case 'crashed':
        this.end(new TabstepError('internal', message.message))
        break
    }
  }

  #sendToServer({ tab, fetch, request }: Extract<FromThread, { type: 'request' }>): void {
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
