// Attachments. Writes are uploaded in order, so a large file in one would hold up all that follow.
// Its bytes therefore wait in a local collection, and go by a request of their own.

import { isPending } from 'tabstep'
import type { ChatDatabase } from './collections.js'

const RETRY_MILLISECONDS = 3000

/** Sends the waiting files, oldest first, from one tab at a time. Returns a function that stops it. */
export function sendFiles(db: ChatDatabase, headers: HeadersInit): () => void {
  const stopped = new AbortController()
  const { signal } = stopped

  async function keepSending() {
    while (!signal.aborted) {
      try {
        await sendNextFile(db, headers, signal)
      } catch (error) {
        if (signal.aborted) return
        console.warn('A file could not be sent, and will be tried again.', error)
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS))
      }
    }
  }

  navigator.locks.request('chat files', { signal }, keepSending).catch((error) => {
    if (!signal.aborted) reportError(error)
  })
  return () => stopped.abort()
}

async function sendNextFile(db: ChatDatabase, headers: HeadersInit, signal: AbortSignal): Promise<void> {
  const { message_id, message, bytes } = await nextFile(db, signal)
  // A file has no message if the server rejected that, or the user has lost the channel.
  if (message) {
    const body = new Uint8Array(bytes)
    const response = await fetch(`/api/files/${message_id}`, { method: 'PUT', headers, body, signal })
    const isSettled = response.ok || response.status === 403
    if (!isSettled) throw new Error(`status ${response.status}: ${await response.text()}`)
  }
  await db.collections.unsent_files.delete(message_id)
}

/** Waits until the oldest file's message has left the outbox, since the server takes no file before it. */
async function nextFile(db: ChatDatabase, signal: AbortSignal) {
  const oldest = db.collections.unsent_files.query({
    orderBy: { added_at: 'asc' },
    limit: 1,
    include: { message: true },
  })
  const [file] = await oldest.once({
    signal,
    until: ([file]) => !!file && !(file.message && isPending(file.message)),
  })
  return file as NonNullable<typeof file>
}

/** Saves an attachment. A plain link would not carry the token. */
export async function downloadFile(messageId: string, name: string, headers: HeadersInit): Promise<void> {
  const response = await fetch(`/api/files/${messageId}`, { headers })
  if (!response.ok) throw new Error(await response.text())
  const link = document.createElement('a')
  link.href = URL.createObjectURL(await response.blob())
  link.download = name
  link.click()
  URL.revokeObjectURL(link.href)
}
