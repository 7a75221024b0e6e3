// Over HTTP/1.1 a browser opens six connections to an origin, for all of its tabs together.
// Web Locks share five of them out, and the sixth is left to the app.
//
// The page holds these locks for its runtime, whose side is workers/connections.ts. Chromium
// crashes a tab if it grants a lock to a worker that it has frozen in the middle of a task.

import type { SlotAnswer, SlotMessage, SlotRequest } from '../bridge/protocol.js'
import { aborted } from './role.js'

const LIVE_SLOTS = 3
const BRIEF_SLOTS = 2

/** How long a request waits for a slot. Past that, those who hold them may be hung. */
const PATIENCE_MS = 4000

/** Lends slots until `signal` aborts, and returns the port through which they are asked for. */
export function lendSlots(signal: AbortSignal): MessagePort {
  const { port1: port, port2 } = new MessageChannel()
  const loans = new Map<number, AbortController>()
  port.onmessage = async ({ data: { id, request } }: MessageEvent<SlotMessage>) => {
    const answer = (granted: boolean) => port.postMessage({ id, granted } satisfies SlotAnswer)
    if (!request) return loans.get(id)?.abort()
    const loan = new AbortController()
    loans.set(id, loan)
    const use = () => {
      answer(true)
      return aborted(loan.signal)
    }
    // Locks that fail ration nothing.
    const used = await withSlot(request, loan.signal, use).catch(() => use().then(() => true))
    if (!used) answer(false)
    loans.delete(id)
  }
  const recall = () => {
    for (const loan of loans.values()) loan.abort()
  }
  addEventListener('pagehide', recall, { signal })
  document.addEventListener('freeze', recall, { signal })
  aborted(signal).then(() => {
    port.close()
    recall()
  })
  return port2
}

/** Runs `use` when there is a slot for it, and returns true. A live request does not wait: it gets false. */
async function withSlot(
  { origin, live }: SlotRequest,
  signal: AbortSignal,
  use: () => Promise<void>,
): Promise<boolean> {
  const slots = Array.from(
    { length: live ? LIVE_SLOTS : BRIEF_SLOTS },
    (_, i) => `tabstep ${origin} ${live ? 'live' : 'brief'} ${i}`,
  )
  const takeIfFree = (lock: Lock | null) => !!lock && use().then(() => true)
  for (const slot of slots) {
    if (await navigator.locks.request(slot, { ifAvailable: true }, takeIfFree)) return true
  }
  if (live) return false

  const waiting = new AbortController()
  const over = AbortSignal.any([signal, waiting.signal, AbortSignal.timeout(PATIENCE_MS)])
  let using: Promise<void> | undefined
  const takeOnce = () => {
    if (using) return
    waiting.abort()
    using = use()
    return using
  }
  await Promise.allSettled(slots.map((slot) => navigator.locks.request(slot, { signal: over }, takeOnce)))
  await (using ?? use())
  return true
}
