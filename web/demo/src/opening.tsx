// An issue's title and description, and their editor.

import { type SyntheticEvent, useEffect, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import { perform, subject } from './actions.js'
import { editForm, useDraft } from './draft.js'
import { issueNumber, mention } from './format.js'
import { Pending } from './mark.js'
import type { Authored } from './views.js'

export function Opening({ issue }: { issue: Authored }) {
  const draft = useDraft(editForm(issue.id), { title: issue.title, description: issue.description })
  const [editing, setEditing] = useState(false)
  const form = useRef<HTMLFormElement>(null)
  const title = useRef<HTMLInputElement>(null)
  const button = useRef<HTMLButtonElement>(null)

  // A draft opens the editor. If it has gone while the user is elsewhere, another tab may have saved it.
  useEffect(() => {
    if (draft.drafted || !form.current?.contains(document.activeElement)) setEditing(draft.drafted)
  }, [draft.drafted])

  function toggle(on: boolean) {
    flushSync(() => setEditing(on))
    const next = on ? title : button
    next.current?.focus()
  }

  function save(event: SyntheticEvent) {
    const { title, description } = draft.values
    // Sending only what changed leaves other people's edits of the rest alone.
    const fields = {
      ...(title !== issue.title && { title: title.trim() }),
      ...(description !== issue.description && { description: description.trim() }),
    }
    if (Object.keys(fields).length === 0) return cancel(event)
    void draft.submit(event, (db, forget) =>
      perform(db, { kind: 'edit', issue: subject(issue), fields }, forget),
    )
    toggle(false)
  }

  function cancel(event: SyntheticEvent) {
    void draft.discard(event)
    toggle(false)
  }

  return (
    <div className="opening">
      <p className="meta">
        <span className="byline">
          {issueNumber(issue) ?? 'New issue'} by {mention(issue.author?.handle)}
        </span>
        <Pending row={issue} />
      </p>
      {editing ? (
        <form ref={form} aria-label="Edit the issue" autoComplete="off" onSubmit={save} onReset={cancel}>
          <input
            ref={title}
            aria-label="Title"
            required
            pattern=".*\S.*"
            maxLength={200}
            {...draft.field('title')}
          />
          <textarea aria-label="Description" maxLength={10_000} {...draft.field('description')} />
          <div className="actions">
            {draft.saved && <span className="drafted">Draft saved</span>}
            <button type="reset">Cancel</button>
            <button className="primary" type="submit">
              Save
            </button>
          </div>
        </form>
      ) : (
        <div className="text">
          <h2>{issue.title}</h2>
          <button ref={button} type="button" onClick={() => toggle(true)}>
            Edit
          </button>
          <p className="description">{issue.description}</p>
        </div>
      )}
    </div>
  )
}
