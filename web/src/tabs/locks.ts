import { TabstepError } from '../base/errors.js'

/** The names of a database's locks. Tabs of different releases share them, so they must never change. */
export const lockNames = {
  leader: (scope: string) => `${scope}/leader`,
  owner: (scope: string, collection: string) => `${scope}/owner/${collection}`,
  uploader: (scope: string) => `${scope}/uploader`,
  /** Its holder is likely to be the next leader, and has a store's worker ready. */
  standby: (scope: string) => `${scope}/standby`,
  /** A wipe has it alone. Each open() shares it for a moment. */
  wipe: (scope: string) => `${scope}/wipe`,
  /** A store's worker holds it for one term. */
  store: (scope: string, term: string) => `${scope}/store/${term}`,
}

export function locksRefusedError(cause: unknown): TabstepError {
  const message = `the browser refuses this page its Web Locks (${cause}); allow it to store site data`
  return new TabstepError('storage-unavailable', message, { cause })
}

/** The locks that any page or worker of the origin holds now. */
export async function heldLocks(): Promise<LockInfo[]> {
  const { held = [] } = await navigator.locks.query()
  return held
}

/** How Chromium ends a request that it grants just as the debugger pauses the page. It lets the lock go, unused. */
const GRANTED_WHILE_PAUSED = 'callback is no longer runnable'

/** Does as `navigator.locks.request` does, but asks again if the page could not run when its turn came. */
export async function requestLock<T>(
  name: string,
  options: LockOptions,
  use: (lock: Lock | null) => T,
): Promise<Awaited<T>> {
  let hasRun = false
  const run = (lock: Lock | null) => {
    hasRun = true
    return use(lock)
  }
  while (true) {
    try {
      return await navigator.locks.request(name, options, run)
    } catch (error) {
      if (hasRun || !`${error}`.includes(GRANTED_WHILE_PAUSED)) throw error
    }
    // No timer fires until the page runs again.
    await new Promise((resolve) => setTimeout(resolve))
  }
}

/**
 * Runs `work` under a Web Lock, and settles as `work` does, even if the lock is stolen meanwhile. If the
 * lock is never granted, it rejects with the signal's reason, or else as the browser's refusal.
 */
export function withLock<T>(name: string, options: LockOptions, work: () => T): Promise<Awaited<T>> {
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
    requestLock(name, options, run).catch((error) => {
      // After the grant, the request rejects only because the lock was stolen.
      if (granted) return
      reject(options.signal?.aborted ? options.signal.reason : locksRefusedError(error))
    })
  })
}
