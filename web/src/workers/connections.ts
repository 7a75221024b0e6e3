// Borrows connections from the page, which rations them in ../tabs/connection-slots.ts.

import type { HttpRequest } from '../bridge/protocol.js'
import type { SlotAnswer, SlotMessage } from '../bridge/worker-messages.js'

/** The origins that are known to carry any number of requests on one connection. */
const multiplexedOrigins = new Set<string>()

/**
 * Looks for HTTP/2 or HTTP/3 in the finished requests. Another origin shows that only if it sends
 * Timing-Allow-Origin.
 */
export function recordMultiplexedOrigins(): void {
  for (const entry of performance.getEntriesByType('resource') as PerformanceResourceTiming[]) {
    if (/^h[23]/.test(entry.nextHopProtocol)) multiplexedOrigins.add(new URL(entry.name).origin)
  }
  performance.clearResourceTimings()
}

let pagePort: MessagePort | undefined
let lastId = 0
const awaitingSlot = new Map<number, (granted: boolean) => void>()

export function setSlotPort(port: MessagePort): void {
  pagePort = port
  port.onmessage = ({ data: { id, granted } }: MessageEvent<SlotAnswer>) => awaitingSlot.get(id)?.(granted)
}

/** Runs `use` when there is a connection for it. A live request does not wait: it gets undefined. */
export async function withConnection<T extends object>(
  { url, live = false }: HttpRequest,
  signal: AbortSignal,
  use: () => Promise<T>,
): Promise<T | undefined> {
  const { origin } = new URL(url)
  if (multiplexedOrigins.has(origin)) return use()
  lastId++
  const id = lastId
  const post = (message: SlotMessage) => pagePort?.postMessage(message)
  try {
    const granted = await new Promise<boolean>((resolve) => {
      awaitingSlot.set(id, resolve)
      signal.addEventListener('abort', () => resolve(false))
      post({ id, request: { origin, live } })
    })
    return granted ? await use() : undefined
  } finally {
    awaitingSlot.delete(id)
    // A message with no request gives the slot back.
    post({ id })
  }
}
