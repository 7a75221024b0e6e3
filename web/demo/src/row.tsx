// One issue as a row of a list, with whatever its view has joined to it.

import { memo } from 'react'
import { isPending } from 'tabstep'
import { Age } from './age.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { passFocusOn } from './focus.js'
import { counted, mention } from './format.js'
import { Mark, Pending } from './mark.js'
import { issueLink } from './route.js'
import type { Issue } from './schema.js'
import type { Excerpt } from './views.js'

export type Listed = Issue & { pending?: number; author?: string | null; comments?: number; latest?: string }

// A row that has not changed is the same object, so `memo` leaves all but the changed ones alone.
export const IssueRow = memo(function IssueRow({ issue, rejected }: { issue: Listed; rejected: boolean }) {
  const { id, status, priority, assignee, author, comments } = issue
  const latest: Excerpt[] = JSON.parse(issue.latest ?? '[]')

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
        <span className="number">#{issue.number}</span>
        <Sign className="status" name={STATUSES[status] ?? status} />
        <span className="headline">
          <span className="title">{issue.title}</span>
          {/* A query's rows know whether they are pending. SQL selects that as a column. */}
          <Pending when={issue.pending ?? isPending(issue)} />
          {rejected && <Mark state="rejected" />}
          {author !== undefined && <span className="author">by {mention(author)}</span>}
          {comments !== undefined && <span className="comments">{counted(comments, 'comment')}</span>}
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
          {latest.map(({ author, body, pending }, place) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: an excerpt has no id, and no state to mix up.
            <li key={place}>
              <b>{mention(author)}</b> <span className="body">{body}</span> <Pending when={pending} />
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
