// The worker that every tab runs. It gives runtime.wasm its channels, fetch and one timer.

import type { Start } from '../bridge/worker-messages.js'
import { Channels } from './channels.js'
import { setSlotPort } from './connections.js'
import { startModule } from './go-module.js'
import { sendRequest } from './http.js'
import { Stepper } from './stepper.js'

/** What wasm/runtime offers. */
interface RuntimeModule {
  command(json: string): void
  receive(data: Uint8Array): void
  tick(): void
  idle(): void
  fetched(id: number, head: string, body: Uint8Array[]): void
}

let module: RuntimeModule
let timer: number | undefined
const stepper = new Stepper(() => module.idle())
const fetches = new Map<number, AbortController>()

async function startFetch(id: number, request: string, maxBytes: number): Promise<void> {
  const controller = new AbortController()
  fetches.set(id, controller)
  await sendRequest(JSON.parse(request), maxBytes, controller.signal, ({ head, body }) => {
    if (!controller.signal.aborted) module.fetched(id, JSON.stringify(head), body)
  })
  fetches.delete(id)
}

function receive(data: Uint8Array): void {
  stepper.onMessage()
  module.receive(data)
}

// The first message starts the worker. All later ones are batches of commands.
self.onmessage = async ({ data: { wasm, scope, id: tab, slots } }: MessageEvent<Start>) => {
  if (slots) setSlotPort(slots)
  // Commands that come while the module loads wait here.
  const earlyCommands: string[] = []
  self.onmessage = ({ data }) => earlyCommands.push(data)
  const channels = new Channels(scope)
  const started = await startModule<RuntimeModule>(wasm, {
    tab,
    post: channels.post,
    emit: (events: string) => postMessage(events),
    // The promise is not returned: Go's call must end before the response calls Go back.
    fetch: (id: number, request: string, maxBytes: number) => void startFetch(id, request, maxBytes),
    abort(id: number) {
      fetches.get(id)?.abort()
      fetches.delete(id)
    },
    // Sets the one timer. A negative time only clears it.
    wake(ms: number) {
      clearTimeout(timer)
      if (ms >= 0) timer = setTimeout(() => module.tick(), Math.ceil(ms))
    },
    stepAfter: stepper.stepAfter,
  })
  module = started.module
  channels.listen('all', receive)
  channels.listen(tab, receive)
  self.onmessage = ({ data }) => {
    stepper.onMessage()
    module.command(data)
  }
  for (const commands of earlyCommands) module.command(commands)
}
