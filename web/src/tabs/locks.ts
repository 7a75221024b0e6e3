import { TabstepError } from '../api/errors.js'

export function locksRefusedError(cause: unknown): TabstepError {
  const message = `the browser refuses this page its Web Locks (${cause}); allow it to store site data`
  return new TabstepError('storage-unavailable', message, { cause })
}

/** Runs `work` under a Web Lock, and settles as `work` does, even if the lock is stolen meanwhile. */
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
    navigator.locks.request(name, options, run).catch((error) => {
      // After the grant, the request rejects only because the lock was stolen.
      if (!granted) reject(error)
    })
  })
}
