// What the user was typing when an issue went away, and took its forms with it.

import { useAttempt } from './attempt.js'
import { CopyButton } from './copy-button.js'
import { useQuery } from './database.js'
import { commentForm, editForm } from './draft.js'
import type { Tracker } from './schema.js'

export function UnsentDrafts({ issueId }: { issueId: string }) {
  const attempt = useAttempt()
  const forms = [editForm(issueId), commentForm(issueId)]
  const { rows } = useQuery((db) => db.collections.drafts.query({ where: { form: { in: forms } } }))
  if (rows.length === 0) return null
  const text = rows.map(({ value }) => value).join('\n\n')

  function discard(db: Tracker) {
    return db.write((tx) => {
      for (const { form, field } of rows) tx.drafts.delete({ form, field })
    })
  }

  return (
    <section className="unsent" aria-label="Your unsent draft">
      <h3>Your unsent draft</h3>
      <p className="description">{text}</p>
      <div className="actions">
        <CopyButton text={text} />
        <button type="button" onClick={() => attempt(discard)}>
          Discard draft
        </button>
      </div>
    </section>
  )
}
