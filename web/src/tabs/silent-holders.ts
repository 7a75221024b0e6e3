// Finds pages that were suspended while they held a lock, so that the lock can be stolen. That is safe
// even if the page was only slow, because a store cannot open while another has the file.

import { heldLocks, lockNames, withLock } from './locks.js'
import type { PageMessage } from './page-channel.js'
import { openPageChannel } from './page-channel.js'

const CHECK_MS = 1000

/**
 * How many checks in a row may find a holder silent before it counts as suspended. Checks are counted,
 * not time, so a page that was itself suspended does not blame the holder.
 */
const MAX_SILENT_CHECKS = 3

/** How long a wait may last before the console is told. */
const WARN_AFTER_MS = 5000

/**
 * Calls `onSilent` whenever `seemsSilent` has been true too often in a row. Returns a function that
 * resets the count.
 */
function watchForSilence(
  signal: AbortSignal,
  seemsSilent: () => Promise<boolean>,
  onSilent: () => void,
): () => void {
  let silentChecks = 0
  const check = async () => {
    const silent = await seemsSilent().catch(() => false)
    silentChecks = silent ? silentChecks + 1 : 0
    if (silentChecks <= MAX_SILENT_CHECKS || signal.aborted) return
    silentChecks = 0
    onSilent()
  }
  const timer = setInterval(check, CHECK_MS)
  signal.addEventListener('abort', () => clearInterval(timer))
  return () => {
    silentChecks = 0
  }
}

/**
 * While `needsLeader` is true, calls `onSilent` if the leader's lock is with a page that has no store
 * and answers no roll call. A leader that has a store is left alone: stealing its lock would not free
 * the file, and the rows of a store in memory would be lost.
 */
export function watchForSilentLeader(
  scope: string,
  signal: AbortSignal,
  needsLeader: () => boolean,
  onSilent: () => void,
): void {
  const channel = openPageChannel(scope)
  const seemsSilent = async () => {
    if (!needsLeader()) return false
    const locks = await heldLocks()
    const ofAnyStore = lockNames.store(scope, '')
    const hasStore = locks.some(({ name }) => name?.startsWith(ofAnyStore))
    if (hasStore) return false
    // The leader counts as silent until it answers this.
    channel.postMessage({ ask: true } satisfies PageMessage)
    return true
  }
  const resetCount = watchForSilence(signal, seemsSilent, onSilent)
  channel.onmessage = ({ data }: MessageEvent<PageMessage | null>) => {
    if (data?.holds?.includes(lockNames.leader(scope))) resetCount()
  }
  signal.addEventListener('abort', () => channel.close())
}

/**
 * Calls `onSilent` if a lock that pages share only for a moment stays shared, so that one of them must be
 * suspended.
 */
export function watchForStuckSharedLock(name: string, signal: AbortSignal, onSilent: () => void): void {
  const isShared = async () => {
    const locks = await heldLocks()
    return locks.some((lock) => lock.name === name && lock.mode === 'shared')
  }
  watchForSilence(signal, isShared, onSilent)
}

/** Runs `work` under a lock. It queues for the lock, but steals it if `watchHolder` finds the holder silent. */
export async function withLockStealingIfSilent<T>(
  name: string,
  watchHolder: (signal: AbortSignal, onSilent: () => void) => void,
  work: () => T,
): Promise<Awaited<T>> {
  const queued = new AbortController()
  const watching = new AbortController()
  let workStarted = false
  const startWork = () => {
    workStarted = true
    watching.abort()
    return work()
  }
  watchHolder(watching.signal, () => queued.abort())
  try {
    return await withLock(name, { signal: queued.signal }, startWork)
  } catch (error) {
    const leftQueueToSteal = queued.signal.aborted && !workStarted
    if (!leftQueueToSteal) throw error
    return await withLock(name, { steal: true }, startWork)
  } finally {
    watching.abort()
  }
}

/** Tells the console why `waiting` takes long, if it does. */
export async function warnIfStalled<T>(waiting: Promise<T>, why: string): Promise<T> {
  const timer = setTimeout(() => console.warn(`tabstep is waiting. leader-stalled: ${why}`), WARN_AFTER_MS)
  try {
    return await waiting
  } finally {
    clearTimeout(timer)
  }
}
