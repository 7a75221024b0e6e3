// One issue as a row of a list, with whatever its view includes.

import { memo } from 'react'
import { Age } from './age.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { passFocusOn } from './focus.js'
import { counted, issueNumber, mention } from './format.js'
import { Mark, Pending } from './mark.js'
import { issueLink } from './route.js'
import type { Issue } from './schema.js'
import type { Authored, Comment } from './views.js'

export type Listed = Issue & {
  author?: Authored['author']
  comment_count?: number
  comments?: readonly Comment[]
}

// A row that has not changed is the same object, so `memo` leaves all but the changed ones alone.
export const IssueRow = memo(function IssueRow({ issue, rejected }: { issue: Listed; rejected: boolean }) {
  const { id, status, priority, assignee, author, comment_count, comments = [] } = issue
  const latest = comments.toReversed()

  return (
    <li
      ref={passFocusOn}
      className={assignee === null ? 'issue unassigned' : 'issue'}
      data-key={id}
      data-status={status}
      data-priority={priority}
    >
      <a className="row" href={issueLink(id)}>
        <Sign className="priority" name={PRIORITIES[priority] ?? `${priority}`} />
        <span className="number">{issueNumber(issue) ?? 'New'}</span>
        <Sign className="status" name={STATUSES[status] ?? status} />
        <span className="headline">
          <span className="title">{issue.title}</span>
          <Pending row={issue} />
          {rejected && <Mark state="rejected" />}
          {author !== undefined && <span className="author">by {mention(author?.handle)}</span>}
          {comment_count !== undefined && (
            <span className="comments">{counted(comment_count, 'comment')}</span>
          )}
        </span>
        <span className="labels">
          {issue.labels.map((label) => (
            <span key={label} data-label={label}>
              {label}
            </span>
          ))}
        </span>
        <span className="team">{issue.team}</span>
        <span className="assignee">{assignee === null ? 'Unassigned' : mention(assignee)}</span>
        <Age at={issue.updated_at} />
      </a>
      {latest.length > 0 && (
        <ol className="latest">
          {latest.map((comment) => (
            <li key={comment.id}>
              <b>{mention(comment.author?.handle)}</b> <span className="body">{comment.body}</span>{' '}
              <Pending row={comment} />
            </li>
          ))}
        </ol>
      )}
    </li>
  )
})

function Sign({ className, name }: { className: string; name: string }) {
  return <span className={className} role="img" title={name} aria-label={name} />
}
