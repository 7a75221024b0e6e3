// An issue's comments, and the form that adds one.

import type { SyntheticEvent } from 'react'
import { uuid } from 'tabstep'
import { perform, subject } from './actions.js'
import { Age } from './age.js'
import { commentForm, useDraft } from './draft.js'
import { counted, mention } from './format.js'
import { Pending } from './mark.js'
import type { Issue } from './schema.js'
import type { Comment } from './views.js'

export function Discussion({ issue, comments }: { issue: Issue; comments: readonly Comment[] }) {
  return (
    <section className="discussion" aria-label="Comments">
      <h3>{counted(comments.length, 'comment')}</h3>
      <ol className="thread">
        {comments.map((comment) => (
          <li key={comment.id}>
            <p className="meta">
              <b>{mention(comment.author?.handle)}</b> <Age at={comment.created_at} />{' '}
              <Pending row={comment} />
            </p>
            <p className="body">{comment.body}</p>
          </li>
        ))}
      </ol>
      <Reply issue={issue} />
    </section>
  )
}

function Reply({ issue }: { issue: Issue }) {
  const draft = useDraft(commentForm(issue.id), { body: '' })

  function send(event: SyntheticEvent) {
    const body = draft.values.body.trim()
    if (!body) return draft.discard(event)
    return draft.submit(event, (db, forget) =>
      perform(db, { kind: 'comment', issue: subject(issue), id: uuid(), body }, forget),
    )
  }

  return (
    <form aria-label="New comment" onSubmit={send}>
      <textarea
        aria-label="Comment"
        placeholder="Write a comment"
        required
        maxLength={10_000}
        {...draft.field('body')}
      />
      <div className="actions">
        {draft.saved && <span className="drafted">Draft saved</span>}
        <button className="primary" type="submit" aria-keyshortcuts="Control+Enter">
          Comment
        </button>
      </div>
    </form>
  )
}
