import type { RequestLock } from '../tabs/role.js'
import { whenAborted } from '../tabs/signals.js'

/**
 * Returns a stand-in for the Web Locks of one site. Its tabs are never hidden or silent, so they only
 * queue for a lock, and never steal one.
 */
export function createLocks(): RequestLock {
  /** By a lock's name, a promise that resolves when all who have asked for it so far are done with it. */
  const queues = new Map<string, Promise<unknown>>()

  return (name, { signal }, use) => {
    const free = queues.get(name) ?? Promise.resolve()
    const takeTurn = async () => {
      await Promise.race(signal ? [free, whenAborted(signal)] : [free])
      return signal?.aborted ? undefined : use({ name, mode: 'exclusive' })
    }
    const turn = takeTurn()
    queues.set(name, Promise.allSettled([free, turn]))
    return turn
  }
}
