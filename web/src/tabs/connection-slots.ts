// Over HTTP/1.1 a browser opens six connections to an origin, for all of its tabs together.
// Five of them are *slots*, which Web Locks share out, and the sixth is left to the app.
//
// The page holds these locks for its runtime, whose side is workers/connections.ts. Chromium
// crashes a tab if it grants a lock to a worker that it has frozen in the middle of a task.

import type { SlotAnswer, SlotMessage, SlotRequest } from '../bridge/worker-messages.js'
import { requestLock } from './locks.js'
import { whenAborted } from './signals.js'

/** For long polls and event streams. */
const LIVE_SLOTS = 3
/** For all other requests. */
const BRIEF_SLOTS = 2

/** How long a request waits for a slot. After that it goes without one, since their holders may be hung. */
const MAX_WAIT_MS = 4000

/** Lends slots until `signal` aborts, and returns the port through which they are asked for. */
export function lendSlots(signal: AbortSignal): MessagePort {
  const { port1: port, port2 } = new MessageChannel()
  const loans = new Map<number, AbortController>()
  port.onmessage = async ({ data: { id, request } }: MessageEvent<SlotMessage>) => {
    const answer = (granted: boolean) => port.postMessage({ id, granted } satisfies SlotAnswer)
    if (!request) {
      // The runtime gives the slot back.
      loans.get(id)?.abort()
      return
    }
    const loan = new AbortController()
    loans.set(id, loan)
    const use = () => {
      answer(true)
      return whenAborted(loan.signal)
    }
    // If the browser refuses the locks, the request goes ahead without a slot.
    const used = await withSlot(request, loan.signal, use).catch(() => use().then(() => true))
    if (!used) answer(false)
    loans.delete(id)
  }
  const endAllLoans = () => {
    for (const loan of loans.values()) loan.abort()
  }
  addEventListener('pagehide', endAllLoans, { signal })
  document.addEventListener('freeze', endAllLoans, { signal })
  whenAborted(signal).then(() => {
    port.close()
    endAllLoans()
  })
  return port2
}

/** Runs `use` when there is a slot for it, and returns true. A live request does not wait: it gets false. */
async function withSlot(
  { origin, live }: SlotRequest,
  signal: AbortSignal,
  use: () => Promise<void>,
): Promise<boolean> {
  const kind = live ? 'live' : 'brief'
  const count = live ? LIVE_SLOTS : BRIEF_SLOTS
  const slots = Array.from({ length: count }, (_, i) => `tabstep ${origin} ${kind} ${i}`)
  const takeIfFree = (lock: Lock | null) => !!lock && use().then(() => true)
  for (const slot of slots) {
    const used = await requestLock(slot, { ifAvailable: true }, takeIfFree)
    if (used) return true
  }
  if (live) return false

  // Queue for every slot, and take the one that comes free first.
  const waiting = new AbortController()
  const stopWaiting = AbortSignal.any([signal, waiting.signal, AbortSignal.timeout(MAX_WAIT_MS)])
  let using: Promise<void> | undefined
  const takeFirstGranted = () => {
    if (using) return
    waiting.abort()
    using = use()
    return using
  }
  await Promise.allSettled(slots.map((slot) => requestLock(slot, { signal: stopWaiting }, takeFirstGranted)))
  using ??= use()
  await using
  return true
}
