// The demo's collections, all eager. With `atomic`, issues and comments are a group.

import { electric, open, type Schema } from 'tabstep'
import { SYNCED, schema } from '../../../demo/src/schema.js'
import { LATEST_COMMENTS, NEWEST_OPEN } from '../../../demo/src/views.js'
import type { Database } from '../../../src/api/database.js'
import { now, params, record } from '../probe.js'
import { overviewText } from '../related-list.js'

declare global {
  /** Returns a function that says how often this tab has read rows from the store since. */
  var countReads: () => () => number
}

record.start(async () => {
  const source = electric({ url: '/v1/shape', params: { table: 'issues' } })
  const db = await open({
    name: 'related',
    collections: { ...schema, issues: { ...schema.issues, source } },
    atomic: params.has('atomic') ? [['issues', 'comments']] : [],
  })
  const { issues } = db.collections

  const showFlat = () => issues.query(NEWEST_OPEN).subscribe(({ rows }) => record.show(rows))
  const showNested = () => {
    const include = { author: true, comment_count: { count: true }, ...LATEST_COMMENTS } as const
    return issues.query({ ...NEWEST_OPEN, include }).subscribe(({ rows, error }) => {
      if (error) return record.fail(error)
      const lines = rows.map(({ id, title, author, comment_count, comments }) => {
        const latest = comments.map(({ id, author }) => ({ id, author: author?.handle }))
        return { id, title: overviewText({ title, author: author?.handle, comments: comment_count, latest }) }
      })
      record.show(lines)
    })
  }
  let stop = () => {}
  globalThis.showList = (list) => {
    stop()
    const asked = now()
    stop = list === 'flat' ? showFlat() : showNested()
    return asked
  }

  // The inspector's timeline has an entry for each read.
  globalThis.countReads = () => {
    let reads = 0
    const { client } = (db as unknown as Database<Schema>)['~inspect']()
    client.withSession(({ runtime }) => {
      const id = runtime.addResultHandler(({ rows = [] }) => {
        reads += rows.filter((entry) => Array.isArray(entry) && entry.includes('hydration')).length
        return undefined
      })
      runtime.send({ type: 'follow', id })
    })
    return () => reads
  }

  const watch = () => {
    if (SYNCED.every((name) => db.collections[name].status.state === 'ready')) record.whole()
  }
  db.onStatus(watch)
  watch()
  return { count: () => issues.count().once() }
})
