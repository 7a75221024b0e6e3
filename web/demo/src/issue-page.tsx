// One issue with its comments, and the means to change it.

import { actionOf } from './actions.js'
import { useQuery } from './database.js'
import { Discussion } from './discussion.js'
import { explain } from './explain.js'
import { takeFocus } from './focus.js'
import { Opening } from './opening.js'
import { Properties } from './properties.js'
import { UnsentDrafts } from './unsent-drafts.js'
import { oneIssue } from './views.js'
import { WriteItem } from './write-item.js'

export function IssuePage({ id }: { id: string }) {
  const { rows, complete, error } = useQuery((db) => oneIssue(db, id))
  const writes = useQuery((db) => db.writes).rows
  const rejected = writes.filter((write) => write.state === 'rejected' && actionOf(write).issue.id === id)
  const [issue] = rows
  const absence = complete ? 'There is no such issue. It was deleted, or never accepted.' : 'Loading…'

  return (
    <article ref={takeFocus} aria-label="Issue" tabIndex={-1}>
      <ol className="writes" aria-label="Rejected changes">
        {rejected.map((write) => (
          <WriteItem key={write.id} write={write} />
        ))}
      </ol>
      {issue ? (
        <div className="present">
          <Opening issue={issue} />
          <Properties issue={issue} />
          <Discussion issue={issue} comments={issue.comments} />
        </div>
      ) : (
        <p className="absent">{error ? explain(error) : absence}</p>
      )}
      {!issue && complete && <UnsentDrafts issueId={id} />}
    </article>
  )
}
