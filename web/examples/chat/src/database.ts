// Opens one user's database, and keeps its background work going.

import { createDatabase, uploadTo } from 'tabstep'
import { type ChatDatabase, declareCollections } from './collections.js'
import { sendFiles } from './files.js'
import { headersOf, type Session } from './session.js'

export function openDatabase(session: Session): { db: ChatDatabase; close(): void } {
  const headers = headersOf(session)
  const db = createDatabase({
    name: 'chat',
    user: session.user,
    collections: declareCollections(headers),
    uploadBatch: uploadTo('/api/writes', { headers }),
  })

  const stopEvicting = evictLostChannels(db)
  const stopSendingFiles = sendFiles(db, headers)

  function close() {
    stopEvicting()
    stopSendingFiles()
    void db.close()
  }
  return { db, close }
}

/** A removed member's open channel empties by itself. The closed ones are not syncing, and must be evicted. */
function evictLostChannels({ collections: { channels, messages, reactions } }: ChatDatabase): () => void {
  let kept: string | undefined
  return channels.query().subscribe(({ rows, complete, error }) => {
    const ids = rows.map(({ id }) => id)
    if (!complete || error || ids.join() === kept) return
    kept = ids.join()
    const where = { channel_id: { notIn: ids } }
    Promise.all([messages.evict({ where }), reactions.evict({ where })]).catch(console.warn)
  })
}
