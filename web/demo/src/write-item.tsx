// One unsettled or rejected write, and what the user can do about it.

import type { WriteEntry } from 'tabstep'
import { actionOf, tryAgain } from './actions.js'
import { Age } from './age.js'
import { useAttempt } from './attempt.js'
import { CopyButton } from './copy-button.js'
import { heading, summary, typedText } from './describe.js'
import { explain } from './explain.js'
import { passFocusOn } from './focus.js'
import { counted } from './format.js'
import { Mark } from './mark.js'
import { issueLink } from './route.js'

export function WriteItem({ write }: { write: WriteEntry }) {
  const attempt = useAttempt()
  const { id, state } = write
  const action = actionOf(write)
  const text = typedText(action)

  return (
    <li ref={passFocusOn} data-state={state}>
      <p className="meta">
        <Mark state={state} />
        <a href={issueLink(action.issue.id)}>{heading(action)}</a>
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
            <button
              type="button"
              title="Makes the same change as a new write"
              onClick={() => attempt((db) => tryAgain(db, write))}
            >
              Try again
            </button>
            <button type="button" onClick={() => attempt((db) => db.writes.dismiss(id))}>
              Dismiss
            </button>
            {text && <CopyButton text={text} />}
          </>
        )}
        <Age at={write.createdAt.toISOString()} />
      </div>
    </li>
  )
}

function reason({ state, attempts, error }: WriteEntry): string {
  if (state === 'rejected') return explain(error)
  if (state === 'accepted') return 'The server has it, and it is on its way back.'
  return error ? `${counted(attempts, 'failed attempt')}\n${explain(error)}` : 'Waiting for its turn.'
}
