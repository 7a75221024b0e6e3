// A wipe leaves a mark, for the pages that slept through its announcement. The mark is an empty
// file with a random name, in a directory whose name is a hash, so that it names no user.

import { TabstepError } from '../api/errors.js'
import { locksRefused } from './scope.js'
import { underLock } from './silent-holders.js'

export function wipedError(): TabstepError {
  return new TabstepError('wiped', 'the database was wiped; call open() to begin an empty one')
}

/** Returns undefined if the browser gives this page no file system. */
export async function findRoot(): Promise<FileSystemDirectoryHandle | undefined> {
  try {
    return await navigator.storage.getDirectory()
  } catch {
    return undefined
  }
}

async function directoryName(scope: string): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(scope))
  return `tabstep.wiped.${Array.from(new Uint32Array(hash, 0, 2), (n) => n.toString(36)).join('-')}`
}

export async function markWiped(root: FileSystemDirectoryHandle, scope: string): Promise<void> {
  try {
    const name = await directoryName(scope)
    await root.removeEntry(name, { recursive: true }).catch(() => {})
    const directory = await root.getDirectoryHandle(name, { create: true })
    await directory.getFileHandle(crypto.randomUUID(), { create: true })
  } catch (error) {
    // The database is gone all the same, and sleeping pages are likely to get the announcement.
    console.warn('tabstep could not leave word of the wipe for frozen tabs.', error)
  }
}

/** Runs `work` once any wipe that is under way is over, and before the next. */
export async function betweenWipes<T>(
  scope: string,
  work: () => T,
  signal?: AbortSignal,
): Promise<Awaited<T>> {
  let granted = false
  try {
    return await underLock(`${scope}/wipe`, { mode: 'shared', ...(signal && { signal }) }, () => {
      granted = true
      return work()
    })
  } catch (error) {
    signal?.throwIfAborted()
    throw granted ? error : locksRefused(error)
  }
}

/** Resolves with the mark of the last wipe, once any that is under way is over. */
export async function lastWipe(scope: string): Promise<string | undefined> {
  try {
    return await betweenWipes(scope, async () => {
      const directory = await (await findRoot())?.getDirectoryHandle(await directoryName(scope))
      for await (const name of directory?.keys() ?? []) return name
      return undefined
    })
  } catch {
    return undefined
  }
}
