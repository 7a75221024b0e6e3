// The five views. Each is live, and takes a change of any row that it shows without being read again.
// The lists take 50 entries from the index on (status, created_at). Related rows are then looked up by
// key or through the index on (issue_id, created_at), so no view grows with the tables.
// An author is null if the row has arrived before the user that it refers to.

import type { IncludeOf, RowOf } from 'tabstep'
import type { schema, Tracker } from './schema.js'

type Schema = typeof schema

export type Authored = RowOf<Schema, 'issues', { author: true }>
export type Comment = RowOf<Schema, 'comments', { author: true }>

export const NEWEST_OPEN = { where: { status: 'open' }, orderBy: { created_at: 'desc' }, limit: 50 } as const

/** Each issue's three latest comments, newest first. */
export const LATEST_COMMENTS = {
  comments: { orderBy: { created_at: 'desc', id: 'desc' }, limit: 3, include: { author: true } },
} satisfies IncludeOf<Schema, 'issues'>

export const newestOpen = (db: Tracker) => db.collections.issues.query(NEWEST_OPEN)

export const withAuthors = (db: Tracker) =>
  db.collections.issues.query({ ...NEWEST_OPEN, include: { author: true } })

export const withCommentCounts = (db: Tracker) =>
  db.collections.issues.query({ ...NEWEST_OPEN, include: { comment_count: { count: true } } })

export const withLatestComments = (db: Tracker) =>
  db.collections.issues.query({ ...NEWEST_OPEN, include: LATEST_COMMENTS })

export const oneIssue = (db: Tracker, id: string) =>
  db.collections.issues.query({
    where: { id },
    include: { author: true, comments: { orderBy: { created_at: 'asc' }, include: { author: true } } },
  })
