// The worker that every tab runs. It gives runtime.wasm its channels, fetch and one timer.

import type { Start } from '../bridge/protocol.js'
import { Channels } from './channels.js'
import { borrowFrom } from './connections.js'
import { startModule } from './go-module.js'
import { send } from './http.js'
import { Stepper } from './stepper.js'

/** What wasm/runtime offers. */
interface Module {
  command(json: string): void
  receive(data: Uint8Array): void
  tick(): void
  idle(): void
  fetched(id: number, head: string, body: Uint8Array[]): void
}

let module: Module
let timer: number | undefined
const stepper = new Stepper(() => module.idle())
const fetches = new Map<number, AbortController>()

async function startFetch(id: number, request: string, maxBytes: number): Promise<void> {
  const controller = new AbortController()
  fetches.set(id, controller)
  await send(JSON.parse(request), maxBytes, controller.signal, (head, body) => {
    if (!controller.signal.aborted) module.fetched(id, JSON.stringify(head), body)
  })
  fetches.delete(id)
}

function receive(data: Uint8Array): void {
  stepper.noteMessage()
  module.receive(data)
}

self.onmessage = async ({ data: { wasm, scope, id: tab, slots } }: MessageEvent<Start>) => {
  if (slots) borrowFrom(slots)
  const early: string[] = []
  self.onmessage = ({ data }) => early.push(data)
  const channels = new Channels(scope)
  const started = await startModule<Module>(wasm, {
    tab,
    post: channels.post,
    emit: (events: string) => postMessage(events),
    // Go is calling, and must return before it is called back.
    fetch: (id: number, request: string, maxBytes: number) => void startFetch(id, request, maxBytes),
    abort(id: number) {
      fetches.get(id)?.abort()
      fetches.delete(id)
    },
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
    stepper.noteMessage()
    module.command(data)
  }
  for (const commands of early) module.command(commands)
}
