// An issue's status, priority, team, assignee and labels. Each is saved as soon as it is chosen.

import { useRef } from 'react'
import { type Property, perform, setProperty, subject } from './actions.js'
import { useAttempt } from './attempt.js'
import { moment } from './format.js'
import { Options } from './options.js'
import { Picker } from './picker.js'
import type { Issue } from './schema.js'

export function Properties({ issue }: { issue: Issue }) {
  const { status, priority, team, assignee, labels } = issue
  const attempt = useAttempt()
  const adder = useRef<HTMLSelectElement>(null)

  function set<P extends Property>(property: P, value: Issue[P]) {
    void attempt((db) => setProperty(db, issue, property, value))
  }

  function add(label: string) {
    if (labels.includes(label)) return
    void attempt((db) => perform(db, { kind: 'add label', issue: subject(issue), label }))
  }

  function remove(label: string) {
    adder.current?.focus()
    void attempt((db) => perform(db, { kind: 'remove label', issue: subject(issue), label }))
  }

  return (
    <div className="properties">
      <Picker label="Status" value={status} onPick={(value) => set('status', value)}>
        <Options of="status" />
      </Picker>
      <Picker label="Priority" value={`${priority}`} onPick={(value) => set('priority', Number(value))}>
        <Options of="priority" />
      </Picker>
      <Picker label="Team" value={team} onPick={(value) => set('team', value)}>
        <Options of="team" />
      </Picker>
      <Picker label="Assignee" value={assignee ?? ''} onPick={(value) => set('assignee', value || null)}>
        <option value="">Unassigned</option>
        <Options of="assignee" />
      </Picker>
      <Picker ref={adder} label="Labels" value="" onPick={add}>
        <option value="" disabled>
          Add a label
        </option>
        <Options of="label" />
      </Picker>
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
