import { type FromEngine, showsActivity, type ToEngine } from '../messages.js'
import { startModule } from './go-modules.js'
import { MemoryFiles } from './memory-files.js'
import { TaskQueue } from './task-queue.js'

/** What wasm/store offers. */
interface Store {
  open(term: string, storage: 'new' | 'established'): void
  receive(data: Uint8Array): void
  step(): void
}

/** What wasm/runtime offers. */
interface Runtime {
  command(json: string): void
  receive(data: Uint8Array): void
  fetched(id: number, head: string, body: Uint8Array[]): void
  tick(): void
  idle(): void
}

/**
 * How long a site that is left open keeps its process alive. A test may be waiting for one of the runtime's
 * timers. This outlasts those for an upload's first retry, and for confirming a write that has no echo.
 */
const IDLE_MS = 3000

/**
 * For each set of declarations, the files of a store that has made their tables and has no rows. That is most
 * of the work of opening, so later tests begin with a copy.
 */
const templates = new Map<string, Uint8Array[]>()

/** Runs one test's store, and a runtime for each of its tabs. */
export class SiteHost {
  readonly #post: (message: FromEngine) => void
  readonly #tasks = new TaskQueue((error) => this.#crash(`${error}`))
  readonly #runtimes = new Map<string, Runtime>()
  #store: Store | undefined
  #files = new MemoryFiles()
  #activities = 0

  constructor(post: (message: FromEngine) => void) {
    this.#post = post
  }

  stop(): void {
    this.#tasks.stop()
  }

  #crash(message: string): void {
    this.#tasks.stop()
    this.#post({ type: 'crashed', message })
  }

  onMessage(message: Exclude<ToEngine, { type: 'close' }>): void {
    if (showsActivity(message)) this.#restartIdleTimer()
    switch (message.type) {
      case 'drain':
        this.#tasks.whenDrained(() => this.#post({ type: 'drained' }))
        break
      case 'openStore':
        this.#tasks.add(() => this.#openStore(templates.get(message.template)))
        break
      case 'saveTemplate':
        if (!templates.has(message.template)) templates.set(message.template, this.#files.copyContents())
        break
      default:
        this.#tasks.add(() => this.#giveToTab(message))
    }
  }

  #restartIdleTimer(): void {
    this.#activities++
    const idle: FromEngine = { type: 'idle', activities: this.#activities }
    this.#tasks.addAfter('idle', IDLE_MS, () => this.#tasks.whenDrained(() => this.#post(idle)))
  }

  #giveToTab(message: Extract<ToEngine, { tab: string }>): void {
    const runtime = this.#runtimes.get(message.tab)
    switch (message.type) {
      case 'openTab':
        this.#runtimes.set(message.tab, this.#startRuntime(message.tab))
        break
      case 'closeTab':
        this.#runtimes.delete(message.tab)
        break
      case 'commands':
        runtime?.command(message.json)
        break
      case 'response':
        runtime?.fetched(message.fetch, JSON.stringify(message.head), [Buffer.from(message.body)])
        break
    }
  }

  /** Stands in for the BroadcastChannels. A channel is named `store`, `all`, or after a tab. */
  #broadcast(sender: string, channel: string, data: Uint8Array): void {
    this.#tasks.add(() => {
      if (channel === 'store') this.#store?.receive(data)
      for (const [tab, runtime] of this.#runtimes) {
        const listens = channel === 'all' || channel === tab
        if (listens && tab !== sender) runtime.receive(data)
      }
    })
  }

  #openStore(template: Uint8Array[] | undefined): void {
    const step = this.#stepper('store', () => this.#store?.step())
    const host = {
      post: (channel: string, data: Uint8Array) => this.#broadcast('store', channel, data),
      fail: (_how: string, code: string, message: string) =>
        this.#crash(`the store failed as ${code}: ${message}`),
      opened: () => {},
      stepAfter: step,
    }
    this.#files = new MemoryFiles(template)
    const { module, memory } = startModule<Store>('store', host, { opfs: this.#files.imports })
    this.#files.memory = memory
    this.#store = module
    module.open(crypto.randomUUID(), template ? 'established' : 'new')
  }

  #startRuntime(tab: string): Runtime {
    const running = () => this.#runtimes.get(tab)
    const host = {
      tab,
      post: (channel: string, data: Uint8Array) => this.#broadcast(tab, channel, data),
      emit: (json: string) => this.#post({ type: 'events', tab, json }),
      fetch: (fetch: number, json: string) =>
        this.#post({ type: 'request', tab, fetch, request: JSON.parse(json) }),
      abort: (fetch: number) => this.#post({ type: 'abort', tab, fetch }),
      wake: (ms: number) => this.#tasks.addAfter(`${tab} tick`, ms, () => running()?.tick()),
      stepAfter: this.#stepper(tab, () => running()?.idle()),
    }
    return startModule<Runtime>('runtime', host).module
  }

  /** Returns the function by which a module asks for the next step of its long work. It gets one, however often it asks. */
  #stepper(name: string, step: () => void): (delayMs: number) => void {
    let isQueued = false
    return (delayMs) => {
      if (isQueued) return
      isQueued = delayMs === 0
      this.#tasks.addAfter(`${name} step`, delayMs, () => {
        isQueued = false
        step()
      })
    }
  }
}
