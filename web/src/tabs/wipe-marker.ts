// A wipe leaves a marker, for the pages that were suspended and missed its announcement. The marker is
// an empty file with a random name. Its directory's name is a hash, so that it does not reveal the user.

import { TabstepError } from '../base/errors.js'
import { lockNames, withLock } from './locks.js'

export function wipedError(): TabstepError {
  return new TabstepError('wiped', 'the database was wiped; call open() to begin an empty one')
}

async function markerDirectoryName(scope: string): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(scope))
  const parts = Array.from(new Uint32Array(hash, 0, 2), (n) => n.toString(36))
  return `tabstep.wiped.${parts.join('-')}`
}

export async function writeWipeMarker(root: FileSystemDirectoryHandle, scope: string): Promise<void> {
  try {
    const name = await markerDirectoryName(scope)
    await root.removeEntry(name, { recursive: true }).catch(() => {})
    const directory = await root.getDirectoryHandle(name, { create: true })
    await directory.getFileHandle(crypto.randomUUID(), { create: true })
  } catch (error) {
    // The database is gone all the same, and most suspended pages get the announcement when they resume.
    console.warn('tabstep could not leave word of the wipe for frozen tabs.', error)
  }
}

/** Runs `work` once any wipe that is under way is over, and before the next. */
export function betweenWipes<T>(scope: string, work: () => T, signal?: AbortSignal): Promise<Awaited<T>> {
  return withLock(lockNames.wipe(scope), { mode: 'shared', ...(signal && { signal }) }, work)
}

/** Resolves with the marker of the last wipe, once any that is under way is over. */
export async function readWipeMarkerOrThrow(scope: string): Promise<string | undefined> {
  // A page's first use of the file system is slow, so it does not wait for the lock.
  const place = Promise.all([navigator.storage.getDirectory(), markerDirectoryName(scope)])
  place.catch(() => {})
  return betweenWipes(scope, async () => {
    const [root, name] = await place
    const directory = await root.getDirectoryHandle(name).catch((error) => {
      if (error.name !== 'NotFoundError') throw error
    })
    for await (const marker of directory?.keys() ?? []) return marker
    return undefined
  })
}

/** It takes a marker that cannot be read for none. */
export function readWipeMarker(scope: string): Promise<string | undefined> {
  return readWipeMarkerOrThrow(scope).catch(() => undefined)
}
