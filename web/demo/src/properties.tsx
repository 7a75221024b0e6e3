// An issue's status, priority, team, assignee and labels. Each change is a write of its own.

import { startTransition, useOptimistic, useRef } from 'react'
import { type Fields, perform, subject } from './actions.js'
import { useAttempt } from './attempt.js'
import { moment } from './format.js'
import { Options } from './options.js'
import type { Issue } from './schema.js'

export function Properties({ issue }: { issue: Issue }) {
  const attempt = useAttempt()
  const adder = useRef<HTMLSelectElement>(null)
  // A write shows once it is on disk. Until then, a <select> would jump back to its old value.
  const [{ status, priority, team, assignee, labels }, show] = useOptimistic(
    issue,
    (shown, fields: Partial<Fields>) => ({ ...shown, ...fields }),
  )

  function edit(fields: Partial<Fields>) {
    startTransition(async () => {
      show(fields)
      await attempt((db) => perform(db, { kind: 'edit', issue: subject(issue), fields }))
    })
  }

  function remove(label: string) {
    adder.current?.focus()
    edit({ labels: labels.filter((other) => other !== label) })
  }

  return (
    <div className="properties">
      <label>
        Status{' '}
        <select value={status} onChange={({ target }) => edit({ status: target.value })}>
          <Options of="status" />
        </select>
      </label>
      <label>
        Priority{' '}
        <select value={priority} onChange={({ target }) => edit({ priority: Number(target.value) })}>
          <Options of="priority" />
        </select>
      </label>
      <label>
        Team{' '}
        <select value={team} onChange={({ target }) => edit({ team: target.value })}>
          <Options of="team" />
        </select>
      </label>
      <label>
        Assignee{' '}
        <select value={assignee ?? ''} onChange={({ target }) => edit({ assignee: target.value || null })}>
          <option value="">Unassigned</option>
          <Options of="assignee" />
        </select>
      </label>
      <label>
        Labels{' '}
        <select
          ref={adder}
          value=""
          onChange={({ target }) => edit({ labels: [...new Set(labels).add(target.value)] })}
        >
          <option value="" disabled>
            Add a label
          </option>
          <Options of="label" />
        </select>
      </label>
      <div className="labels">
        {labels.map((label) => (
          <button
            key={label}
            type="button"
            data-label={label}
            aria-label={`Remove the label ${label}`}
            onClick={() => remove(label)}
          >
            {label}
          </button>
        ))}
      </div>
      <p>
        Created <span>{moment(issue.created_at)}</span>
      </p>
      <p>
        Updated <span>{moment(issue.updated_at)}</span>
      </p>
    </div>
  )
}
