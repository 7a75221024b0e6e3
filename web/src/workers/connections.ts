// Borrows connections from the page, which rations them in ../slots.ts.

import type { SlotAnswer, SlotMessage } from '../bridge/protocol.js'
import type { HttpRequest } from './http.js'

/** The origins that are known to carry any number of requests on one connection. */
const multiplexed = new Set<string>()

/** Across origins, the protocol shows only if the server sends Timing-Allow-Origin. */
export function noteProtocols(): void {
  for (const entry of performance.getEntriesByType('resource') as PerformanceResourceTiming[]) {
    if (/^h[23]/.test(entry.nextHopProtocol)) multiplexed.add(new URL(entry.name).origin)
  }
  performance.clearResourceTimings()
}

let page: MessagePort | undefined
let lastId = 0
const asked = new Map<number, (granted: boolean) => void>()

export function borrowFrom(port: MessagePort): void {
  page = port
  port.onmessage = ({ data: { id, granted } }: MessageEvent<SlotAnswer>) => asked.get(id)?.(granted)
}

/** Runs `use` when there is a connection for it. A live request does not wait: it gets undefined. */
export async function withConnection<T extends object>(
  { url, live = false }: HttpRequest,
  signal: AbortSignal,
  use: () => Promise<T>,
): Promise<T | undefined> {
  const { origin } = new URL(url)
  if (multiplexed.has(origin)) return use()
  const id = ++lastId
  const tell = (message: SlotMessage) => page?.postMessage(message)
  try {
    const granted = await new Promise<boolean>((resolve) => {
      asked.set(id, resolve)
      signal.addEventListener('abort', () => resolve(false))
      tell({ id, request: { origin, live } })
    })
    return granted ? await use() : undefined
  } finally {
    asked.delete(id)
    tell({ id })
  }
}
