// "Reject next write". A real app has no such file.
// The wish is kept in the browser until an upload begins, so that every tab can show it, and so that it
// outlasts "Go online", which clears all of the server's faults.

import { useSyncExternalStore } from 'react'
import { type Upload, WriteRejected } from 'tabstep'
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

export function rejectOnRequest(upload: Upload): Upload {
  return async (write, options) => {
    if (!wanted()) return upload(write, options)
    await rejectAnUpload('You asked the server to reject this write.')
    return upload(write, options).catch((error) => {
      if (error instanceof WriteRejected) want(false)
      throw error
    })
  }
}
