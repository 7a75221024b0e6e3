import type { sendRequest } from './http.js'
import { Stepper } from './stepper.js'

/** How the tab, or its previewer, is given events. wasm/runtime/driver.go is the other side. */
export interface Core {
  command(json: string): void
  tick(): void
  idle(): void
  fetched(id: number, head: string, body: Uint8Array[]): void
}

/** Gives one core its commands, its fetches and one timer. */
export class CoreDriver {
  /** What Go calls to have the core's effects carried out. */
  readonly host: object
  #core: Core | undefined
  /** Commands that come while the module loads wait here. */
  readonly #earlyCommands: string[] = []
  readonly #stepper = new Stepper(() => this.#core?.idle())
  readonly #fetches = new Map<number, AbortController>()
  readonly #send: typeof sendRequest
  #timer: number | undefined

  constructor(emit: (events: string) => void, send: typeof sendRequest) {
    this.#send = send
    this.host = {
      emit,
      // The promise is not returned: Go's call must end before the response calls Go back.
      fetch: (id: number, request: string, maxBytes: number) => void this.#fetch(id, request, maxBytes),
      abort: (id: number) => this.#abort(id),
      wake: (ms: number) => this.#setTimer(ms),
      stepAfter: this.#stepper.stepAfter,
    }
  }

  start(core: Core): void {
    this.#core = core
    for (const commands of this.#earlyCommands.splice(0)) core.command(commands)
  }

  command(commands: string): void {
    this.onMessage()
    if (this.#core) this.#core.command(commands)
    else this.#earlyCommands.push(commands)
  }

  /** Call it before the core is given a message in any other way. */
  onMessage(): void {
    this.#stepper.onMessage()
  }

  async #fetch(id: number, request: string, maxBytes: number): Promise<void> {
    const controller = new AbortController()
    this.#fetches.set(id, controller)
    await this.#send(JSON.parse(request), maxBytes, controller.signal, ({ head, body }) => {
      if (!controller.signal.aborted) this.#core?.fetched(id, JSON.stringify(head), body)
    })
    this.#fetches.delete(id)
  }

  #abort(id: number): void {
    this.#fetches.get(id)?.abort()
    this.#fetches.delete(id)
  }

  /** A negative time only clears the timer. */
  #setTimer(ms: number): void {
    clearTimeout(this.#timer)
    if (ms >= 0) this.#timer = setTimeout(() => this.#core?.tick(), Math.ceil(ms))
  }
}
