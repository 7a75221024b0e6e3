// Gets past pages that hold a lock in their sleep. Taking a lock from one is safe, even if it was
// only slow: a store cannot open while another has the file.

import { channelOf, type Message } from './page-channel.js'

const CHECK_MS = 1000

/** Checks are counted, not time, so a page that was itself asleep blames nobody. */
const MAX_CHECKS = 3

/** How long a wait may last before the console is told. */
const QUIET_MS = 5000

async function heldLocks(): Promise<LockInfo[]> {
  const { held = [] } = await navigator.locks.query()
  return held
}

/** Calls `found` whenever `suspect` has been true too often in a row. Returns a function that starts the count again. */
function watch(signal: AbortSignal, suspect: () => Promise<boolean>, found: () => void): () => void {
  let checks = 0
  const check = async () => {
    const suspicious = await suspect().catch(() => false)
    checks = suspicious ? checks + 1 : 0
    if (checks <= MAX_CHECKS || signal.aborted) return
    checks = 0
    found()
  }
  const timer = setInterval(check, CHECK_MS)
  signal.addEventListener('abort', () => clearInterval(timer))
  return () => {
    checks = 0
  }
}

/**
 * While the page is `impatient`, calls `found` if the leader's lock is with a page that has no store
 * and does not answer. A leader that has a store is left alone: its lock would not free the file,
 * and in memory its rows would be lost.
 */
export function watchForSleeper(
  scope: string,
  signal: AbortSignal,
  impatient: () => boolean,
  found: () => void,
): void {
  const channel = channelOf(scope)
  const suspect = async () => {
    if (!impatient()) return false
    // A store's worker holds a lock of this name, in every release.
    const hasStore = (await heldLocks()).some(({ name }) => name?.startsWith(`${scope}/store/`))
    if (hasStore) return false
    channel.postMessage({ ask: true } satisfies Message)
    return true
  }
  const startAgain = watch(signal, suspect, found)
  channel.onmessage = ({ data }: MessageEvent<Message | null>) => {
    if (data?.holds?.includes(`${scope}/leader`)) startAgain()
  }
  signal.addEventListener('abort', () => channel.close())
}

/** Calls `found` if a lock that pages share only for a moment stays shared. */
export function watchForSleepingSharer(name: string, signal: AbortSignal, found: () => void): void {
  const suspect = async () => (await heldLocks()).some((lock) => lock.name === name && lock.mode === 'shared')
  watch(signal, suspect, found)
}

/** Runs `work` under a lock, and settles as it does, even if the lock is stolen meanwhile. */
export function underLock<T>(name: string, options: LockOptions, work: () => T): Promise<Awaited<T>> {
  return new Promise((resolve, reject) => {
    let granted = false
    const run = async () => {
      granted = true
      try {
        resolve(await work())
      } catch (error) {
        reject(error)
      }
    }
    navigator.locks.request(name, options, run).catch((error) => granted || reject(error))
  })
}

/** Runs `work` under a lock. It waits in line for that, but steals it if `watchHolder` finds a sleeper. */
export async function pastSleepers<T>(
  name: string,
  watchHolder: (signal: AbortSignal, found: () => void) => void,
  work: () => T,
): Promise<Awaited<T>> {
  const inLine = new AbortController()
  const watching = new AbortController()
  let begun = false
  const begin = () => {
    begun = true
    watching.abort()
    return work()
  }
  watchHolder(watching.signal, () => inLine.abort())
  try {
    return await underLock(name, { signal: inLine.signal }, begin)
  } catch (error) {
    if (begun || !inLine.signal.aborted) throw error
    return await underLock(name, { steal: true }, begin)
  } finally {
    watching.abort()
  }
}

/** Tells the console why `waiting` takes long, if it does. */
export async function warnIfStalled<T>(waiting: Promise<T>, why: string): Promise<T> {
  const timer = setTimeout(() => console.warn(`tabstep is waiting. leader-stalled: ${why}`), QUIET_MS)
  try {
    return await waiting
  } finally {
    clearTimeout(timer)
  }
}
