// Over HTTP/1.1 a browser opens six connections to an origin, for all of its tabs together.
// Web Locks share five of them out, and the sixth is left to the app.

import type { HttpRequest } from './http.js'

const LIVE_SLOTS = 3
const BRIEF_SLOTS = 2

/** How long a request waits for a slot. Past that, those who hold them may be hung. */
const PATIENCE_MS = 4000

/** The origins that are known to carry any number of requests on one connection. */
const multiplexed = new Set<string>()

/** Across origins, the protocol shows only if the server sends Timing-Allow-Origin. */
export function noteProtocols(): void {
  for (const entry of performance.getEntriesByType('resource') as PerformanceResourceTiming[]) {
    if (/^h[23]/.test(entry.nextHopProtocol)) multiplexed.add(new URL(entry.name).origin)
  }
  performance.clearResourceTimings()
}

/** Runs `use` when there is a connection for it. A live request does not wait: it gets undefined. */
export async function withConnection<T extends object>(
  { url, live }: HttpRequest,
  signal: AbortSignal,
  use: () => Promise<T>,
): Promise<T | undefined> {
  const { origin } = new URL(url)
  if (multiplexed.has(origin)) return use()
  const slots = Array.from(
    { length: live ? LIVE_SLOTS : BRIEF_SLOTS },
    (_, i) => `tabstep ${origin} ${live ? 'live' : 'brief'} ${i}`,
  )
  for (const slot of slots) {
    const result = await navigator.locks.request(slot, { ifAvailable: true }, (lock) => lock && use())
    if (result) return result
  }
  if (live) return undefined

  const waiting = new AbortController()
  const over = AbortSignal.any([signal, waiting.signal, AbortSignal.timeout(PATIENCE_MS)])
  let using: Promise<T> | undefined
  const useOnce = () => {
    if (using) return
    waiting.abort()
    using = use()
    return using
  }
  await Promise.allSettled(slots.map((slot) => navigator.locks.request(slot, { signal: over }, useOnce)))
  return using ?? use()
}
