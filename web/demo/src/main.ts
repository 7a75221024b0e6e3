import { open } from 'tabstep'
import { wireControls } from './controls.js'
import { Feed } from './feed.js'
import { watchFilters } from './filters.js'
import { wireKeyboard } from './keyboard.js'
import { showFatal, watchProblems } from './problem.js'
import { watchProgress } from './progress.js'
import { schema } from './schema.js'
import { watchStrip } from './strip.js'
import { toQuery } from './view.js'

async function start(): Promise<void> {
  // This resolves as soon as stored rows can be read, whether or not the server is there.
  const db = await open({ name: 'tracker', collections: schema })
  const { issues } = db.collections

  const feed = new Feed(issues)
  watchFilters((view) => feed.show(toQuery(view)))
  watchStrip(db)
  watchProgress(issues)
  watchProblems(db)
  wireControls(db)
  wireKeyboard()
}

start().catch(showFatal)
