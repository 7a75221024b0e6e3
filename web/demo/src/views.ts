// The five views. Each is live: it is run again when a collection that it reads has changed.
// The lists take 50 entries from the index on (status, created_at), and the joins then look rows up by
// key or through the index on (issue_id, created_at), so none of them grows with the tables.
// The joins are outer, because a row can arrive before the one that it refers to.

import type { Issue, Tracker } from './schema.js'

/** SQLite's booleans. */
type Flag = 0 | 1

export type Authored = Issue & { pending: Flag; author: string | null }

/** An element of `latest`. */
export type Excerpt = { author: string | null; body: string; pending: Flag }

export type Comment = {
  comment_id: string
  commenter: string | null
  body: string
  commented_at: string
  comment_pending: Flag
}

export const newestOpen = (db: Tracker) =>
  db.collections.issues.query({ where: { status: 'open' }, orderBy: { created_at: 'desc' }, limit: 50 })

export const withAuthors = (db: Tracker) => db.sql<Authored>`
  select i.*, pending('issues', i.id) as pending, u.handle as author
  from issues i left join users u on u.id = i.author_id
  where i.status = 'open' order by i.created_at desc, i.id limit 50`

export const withCommentCounts = (db: Tracker) => db.sql<Issue & { pending: Flag; comments: number }>`
  select i.*, pending('issues', i.id) as pending,
    (select count(*) from comments where issue_id = i.id) as comments
  from issues i
  where i.status = 'open' order by i.created_at desc, i.id limit 50`

/** `latest` is the JSON of up to three excerpts, oldest first. */
export const withLatestComments = (db: Tracker) => db.sql<Issue & { pending: Flag; latest: string }>`
  select i.*, pending('issues', i.id) as pending, (
    select json_group_array(
      json_object('author', u.handle, 'body', c.body, 'pending', pending('comments', c.id))
      order by c.created_at, c.id)
    from (select * from comments where issue_id = i.id order by created_at desc, id desc limit 3) c
    left join users u on u.id = c.author_id
  ) as latest
  from issues i
  where i.status = 'open' order by i.created_at desc, i.id limit 50`

/** A row for each comment, or one with no comment. */
export const oneIssue = (db: Tracker, id: string) => db.sql<Authored & (Comment | { comment_id: null })>`
  select i.*, pending('issues', i.id) as pending, u.handle as author,
    c.id as comment_id, cu.handle as commenter, c.body, c.created_at as commented_at,
    pending('comments', c.id) as comment_pending
  from issues i
  left join users u on u.id = i.author_id
  left join comments c on c.issue_id = i.id
  left join users cu on cu.id = c.author_id
  where i.id = ${id} order by c.created_at, c.id`
