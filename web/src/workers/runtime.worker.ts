// The worker that every tab runs. It gives runtime.wasm its channels, fetch and one timer.

import type { Start } from '../protocol.js'
import { Channels } from './channels.js'
import { startModule } from './module.js'

/** What wasm/runtime offers. */
interface Module {
  command(json: string): void
  receive(data: Uint8Array): void
  tick(): void
  progress(id: number): void
  fetched(id: number, head: string, body: Uint8Array[]): void
}

const PROGRESS_MS = 1000

let module: Module
let timer: number | undefined
const fetches = new Map<number, AbortController>()

/** Browsers read a header's bytes as Latin-1, but the column names in `electric-schema` are UTF-8. */
function readHeaders({ headers }: Response): Record<string, string> {
  const decode = (text: string) => new TextDecoder().decode(Uint8Array.from(text, (c) => c.charCodeAt(0)))
  return Object.fromEntries([...headers].map(([name, value]) => [name, decode(value)]))
}

async function get(id: number, url: string, headers: string): Promise<void> {
  const controller = new AbortController()
  fetches.set(id, controller)
  let head: object
  const body: Uint8Array[] = []
  try {
    // The rows go to SQLite. A copy in the HTTP cache could only be stale, or another user's.
    const response = await fetch(url, {
      headers: JSON.parse(headers) ?? {},
      cache: 'no-store',
      signal: controller.signal,
    })
    const reader = response.body?.getReader()
    for (let told = performance.now(); reader; ) {
      const { value } = await reader.read()
      if (!value) break
      body.push(value)
      if (performance.now() - told < PROGRESS_MS) continue
      told = performance.now()
      module.progress(id)
    }
    head = { status: response.status, header: readHeaders(response) }
  } catch (error) {
    head = { failure: `${error}` }
    body.length = 0
  }
  if (fetches.delete(id)) module.fetched(id, JSON.stringify(head), body)
}

self.onmessage = async ({ data: { wasm, scope, id: tab } }: MessageEvent<Start>) => {
  const early: string[] = []
  self.onmessage = ({ data }) => early.push(data)
  const channels = new Channels(scope)
  const started = await startModule<Module>(wasm, {
    tab,
    post: channels.post,
    emit: (events: string) => postMessage(events),
    // Go is calling, and must return before it is called back.
    fetch: (id: number, url: string, headers: string) => void get(id, url, headers),
    abort(id: number) {
      fetches.get(id)?.abort()
      fetches.delete(id)
    },
    wake(ms: number) {
      clearTimeout(timer)
      if (ms >= 0) timer = setTimeout(() => module.tick(), Math.ceil(ms))
    },
  })
  module = started.module
  channels.listen('all', module.receive)
  channels.listen(tab, module.receive)
  self.onmessage = ({ data }) => module.command(data)
  for (const commands of early) module.command(commands)
}
