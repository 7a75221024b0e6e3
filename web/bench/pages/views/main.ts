// The demo's declarations and queries, without its interface.

import { open } from 'tabstep'
import { SYNCED, schema } from '../../../demo/src/schema.js'
import {
  newestOpen,
  oneIssue,
  withAuthors,
  withCommentCounts,
  withLatestComments,
} from '../../../demo/src/views.js'
import type { View } from '../../measure/views.js'
import { now, record } from '../probe.js'

declare global {
  /** Shows a view in place of the last, and returns when it was asked for. */
  var showView: (view: View, id: string) => number
}

const views = { newestOpen, withAuthors, withCommentCounts, withLatestComments, oneIssue }

type Result = { rows: readonly { id: string; title: string }[]; error?: unknown }

record.start(async () => {
  const db = await open({ name: 'views', collections: schema, upload: async () => {} })
  const watch = () => {
    if (SYNCED.every((name) => db.collections[name].status.state === 'ready')) record.whole()
  }
  db.onStatus(watch)

  let stop = () => {}
  globalThis.showView = (view, id) => {
    stop()
    const asked = now()
    stop = views[view](db, id).subscribe(({ rows, error }: Result) => {
      if (error) record.fail(error)
      else record.show(rows)
    })
    return asked
  }
  watch()
  return {
    count: async () => Number((await db.sql<{ n: number }>`select count(*) n from issues`.once())[0]?.n),
  }
})
