// The form that files an issue.

import type { SyntheticEvent } from 'react'
import { uuid } from 'tabstep'
import { perform } from './actions.js'
import { useDraft } from './draft.js'
import { takeFocus } from './focus.js'
import { Options } from './options.js'
import { issueLink } from './route.js'
import { NO_NUMBER } from './schema.js'

const EMPTY = { title: '', description: '', priority: '0', team: 'api', assignee: '', label: '' }

export function NewIssue() {
  const draft = useDraft('new issue', EMPTY)

  async function file(event: SyntheticEvent) {
    const form = event.currentTarget
    const { title, description, priority, team, assignee, label } = draft.values
    const issue = { id: uuid(), number: NO_NUMBER }
    const fields = {
      title: title.trim(),
      description: description.trim(),
      priority: Number(priority),
      team,
      assignee: assignee || null,
      labels: label ? [label] : [],
    }
    const filed = await draft.submit(event, (db, forget) =>
      perform(db, { kind: 'file', issue, fields }, forget),
    )
    if (filed && form.isConnected) location.replace(issueLink(issue.id))
  }

  return (
    <article>
      <form
        className="composer"
        aria-label="New issue"
        autoComplete="off"
        onSubmit={file}
        onReset={draft.discard}
      >
        <h2>New issue</h2>
        <input
          ref={takeFocus}
          aria-label="Title"
          placeholder="Title"
          required
          pattern=".*\S.*"
          maxLength={200}
          {...draft.field('title')}
        />
        <textarea
          aria-label="Description"
          placeholder="What happened, and what did you expect?"
          maxLength={10_000}
          {...draft.field('description')}
        />
        <div className="choices">
          <label>
            Priority{' '}
            <select {...draft.field('priority')}>
              <Options of="priority" />
            </select>
          </label>
          <label>
            Team{' '}
            <select {...draft.field('team')}>
              <Options of="team" />
            </select>
          </label>
          <label>
            Assignee{' '}
            <select {...draft.field('assignee')}>
              <option value="">Unassigned</option>
              <Options of="assignee" />
            </select>
          </label>
          <label>
            Label{' '}
            <select {...draft.field('label')}>
              <option value="">None</option>
              <Options of="label" />
            </select>
          </label>
        </div>
        <div className="actions">
          {draft.saved && <span className="drafted">Draft saved</span>}
          <button type="reset">Discard draft</button>
          <button className="primary" type="submit" aria-keyshortcuts="Control+Enter">
            Create issue
          </button>
        </div>
      </form>
    </article>
  )
}
