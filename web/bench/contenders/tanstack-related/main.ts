// TanStack DB's own nested queries on the demo's tables, all in memory.

import {
  BTreeIndex,
  count,
  createCollection,
  createLiveQueryCollection,
  eq,
  type InitialQueryBuilder,
  materialize,
} from '@tanstack/db'
import { electricCollectionOptions } from '@tanstack/electric-db-collection'
import { now, record } from '../../pages/probe.js'
import { overviewText } from '../../pages/related-list.js'

type Issue = { id: string; title: string; status: string; author_id: number; created_at: string }
type Comment = { id: string; issue_id: string; author_id: number; body: string; created_at: string }
type User = { id: number; handle: string }

function follow<Row extends { id: string | number }>(table: string) {
  return createCollection(
    electricCollectionOptions<Row>({
      id: table,
      getKey: (row) => row.id,
      defaultStringCollation: { stringSort: 'lexical' },
      shapeOptions: { url: `${location.origin}/v1/shape`, params: { table } },
    }),
  )
}

const issues = follow<Issue>('issues')
const comments = follow<Comment>('comments')
const users = follow<User>('users')

function newestOpen(q: InitialQueryBuilder) {
  return q
    .from({ issue: issues })
    .where(({ issue }) => eq(issue.status, 'open'))
    .orderBy(({ issue }) => issue.created_at, 'desc')
    .limit(50)
}

function showFlat() {
  const list = createLiveQueryCollection(newestOpen)
  list.subscribeChanges(() => record.show(list.toArray), { includeInitialState: true })
  return list
}

function showNested() {
  // The page is a query of its own, so that related rows are looked up for its 50 issues alone.
  const page = createLiveQueryCollection(newestOpen)
  const list = createLiveQueryCollection((q) =>
    q
      .from({ issue: page })
      .orderBy(({ issue }) => issue.created_at, 'desc')
      .select(({ issue }) => ({
        ...issue,
        author: materialize(
          q
            .from({ author: users })
            .where(({ author }) => eq(author.id, issue.author_id))
            .findOne(),
        ),
        counts: materialize(
          q
            .from({ counted: comments })
            .where(({ counted }) => eq(counted.issue_id, issue.id))
            .select(({ counted }) => ({ n: count(counted.id) })),
        ),
        latest: materialize(
          q
            .from({ comment: comments })
            .where(({ comment }) => eq(comment.issue_id, issue.id))
            .orderBy(({ comment }) => comment.created_at, 'desc')
            .orderBy(({ comment }) => comment.id, 'desc')
            .limit(3)
            .select(({ comment }) => ({
              ...comment,
              author: materialize(
                q
                  .from({ commenter: users })
                  .where(({ commenter }) => eq(commenter.id, comment.author_id))
                  .findOne(),
              ),
            })),
        ),
      })),
  )
  const show = () => {
    const lines = list.toArray.map(({ id, title, author, counts, latest }) => {
      const excerpts = latest.map(({ id, author }) => ({ id, author: author?.handle }))
      return {
        id,
        title: overviewText({ title, author: author?.handle, comments: counts[0]?.n ?? 0, latest: excerpts }),
      }
    })
    record.show(lines)
  }
  list.subscribeChanges(show, { includeInitialState: true })
  return { cleanup: () => list.cleanup().then(() => page.cleanup()) }
}

record.start(async () => {
  issues.createIndex((issue) => issue.created_at, { indexType: BTreeIndex })
  comments.createIndex((comment) => comment.issue_id, { indexType: BTreeIndex })
  users.createIndex((user) => user.id, { indexType: BTreeIndex })
  // A collection with no subscriber would be collected between two lists.
  for (const collection of [issues, comments, users]) collection.subscribeChanges(() => {})
  await Promise.all([issues.preload(), comments.preload(), users.preload()])

  let shown: { cleanup(): Promise<void> } | undefined
  globalThis.showList = (list) => {
    void shown?.cleanup()
    const asked = now()
    shown = list === 'flat' ? showFlat() : showNested()
    return asked
  }
  record.whole()
  return { count: async () => issues.size }
})
