// One unsettled or rejected write, and what the user can do about it.

import { type WriteEntry, WriteRejected } from 'tabstep'
import { type Action, actionOf, type Fields, perform } from './actions.js'
import { Age } from './age.js'
import { useAttempt } from './attempt.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { passFocusOn } from './focus.js'
import { counted, mention } from './format.js'
import { Mark } from './mark.js'
import { issueLink } from './route.js'
import type { Tracker } from './schema.js'

const HEADINGS = { file: 'New issue', edit: 'Edit of', comment: 'Comment on' }

export function WriteItem({ write }: { write: WriteEntry }) {
  const attempt = useAttempt()
  const { id, state } = write
  const action = actionOf(write)

  // A rejection is final for that write, so this makes another.
  async function again(db: Tracker) {
    await perform(db, action)
    await db.writes.dismiss(id)
  }

  return (
    <li ref={passFocusOn} data-state={state}>
      <p className="meta">
        <Mark state={state} />
        <a href={issueLink(action.issue.id)}>
          {HEADINGS[action.kind]} #{action.issue.number}
        </a>
      </p>
      <p className="body">{summary(action)}</p>
      <p className="reason">{reason(write)}</p>
      <div className="actions">
        {state === 'pending' && (
          <>
            <button
              type="button"
              title="Cuts the pause between attempts short"
              onClick={() => attempt((db) => db.retry())}
            >
              Retry now
            </button>
            <button
              type="button"
              title="Gives this change up, and rolls it back"
              onClick={() => attempt((db) => db.writes.discard(id))}
            >
              Discard
            </button>
          </>
        )}
        {state === 'rejected' && (
          <>
            <button type="button" title="Makes the same change as a new write" onClick={() => attempt(again)}>
              Try again
            </button>
            <button type="button" onClick={() => attempt((db) => db.writes.dismiss(id))}>
              Dismiss
            </button>
          </>
        )}
        <Age at={write.createdAt.toISOString()} />
      </div>
    </li>
  )
}

function summary(action: Action): string {
  if (action.kind === 'comment') return action.body
  return action.kind === 'file' ? action.fields.title : changes(action.fields).join('\n')
}

function changes({
  title,
  description,
  status,
  priority,
  team,
  assignee,
  labels,
}: Partial<Fields>): string[] {
  const shown = {
    Title: title,
    Description: description,
    Status: status && STATUSES[status],
    Priority: priority === undefined ? undefined : PRIORITIES[priority],
    Team: team,
    Assignee: assignee === null ? '' : assignee && mention(assignee),
    Labels: labels?.join(', '),
  }
  return Object.entries(shown).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}: ${value || 'none'}`,
  )
}

function reason({ state, attempts, error }: WriteEntry): string {
  if (error instanceof WriteRejected) return error.reason
  if (state === 'accepted') return 'The server has it, and it is on its way back.'
  return error ? `${counted(attempts, 'failed attempt')}\n${error.message}` : 'Waiting for its turn.'
}
