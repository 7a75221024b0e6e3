// "Reject next write". A real app has no such file.
// The wish is kept in the browser until an upload begins, so that every tab can show it, and so that it
// outlasts "Go online", which clears all of the server's faults.

import { useSyncExternalStore } from 'react'
import { type UploadBatch, WriteRejected } from 'tabstep'
import { rejectAnUpload } from './dev-server.js'

const KEY = 'reject next write'

const wanted = () => localStorage.getItem(KEY) !== null

function want(on: boolean): void {
  if (on) localStorage.setItem(KEY, '')
  else localStorage.removeItem(KEY)
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent('storage'))
}

function onStorage(listener: () => void): () => void {
  addEventListener('storage', listener)
  return () => removeEventListener('storage', listener)
}

export function useRejection() {
  return [useSyncExternalStore(onStorage, wanted), want] as const
}

export function rejectOnRequest(uploadBatch: UploadBatch): UploadBatch {
  return async (writes, options) => {
    if (!wanted()) return uploadBatch(writes, options)
    await rejectAnUpload('You asked the server to reject this write.')
    const outcomes = await uploadBatch(writes, options)
    if (outcomes[0] instanceof WriteRejected) want(false)
    return outcomes
  }
}
