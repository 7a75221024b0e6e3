import { open } from 'tabstep'
import { wireControls } from './controls.js'
import { watchCounts } from './counts.js'
import { wireKeyboard } from './keyboard.js'
import { watchOutbox } from './outbox.js'
import { wirePages } from './pages.js'
import { showFatal, watchProblems } from './problem.js'
import { watchProgress } from './progress.js'
import { rejectOnRequest } from './rejection.js'
import { schema } from './schema.js'
import { watchStrip } from './strip.js'
import { upload } from './upload.js'

async function start(): Promise<void> {
  // This resolves as soon as stored rows can be read, whether or not the server is there.
  const db = await open({ name: 'tracker', collections: schema, upload: rejectOnRequest(upload) })

  wirePages(db)
  watchCounts(db)
  watchOutbox(db)
  watchStrip(db)
  watchProgress(db.collections.issues)
  watchProblems(db)
  wireControls(db)
  wireKeyboard()
}

start().catch(showFatal)
