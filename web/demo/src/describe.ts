// An action in words, for the outbox.

import type { Action, Fields } from './actions.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { issueNumber, mention } from './format.js'

export function heading({ kind, issue }: Action): string {
  if (kind === 'file') return 'New issue'
  const name = issueNumber(issue) ?? 'a new issue'
  return kind === 'comment' ? `Comment on ${name}` : `Edit of ${name}`
}

export function summary(action: Action): string {
  switch (action.kind) {
    case 'file':
      return action.fields.title
    case 'edit':
      return changes(action.fields).join('\n')
    case 'add label':
      return `Add the label ${action.label}`
    case 'remove label':
      return `Remove the label ${action.label}`
    case 'comment':
      return action.body
  }
}

/** All that the user typed for an action, which is empty if they only chose something. */
export function typedText(action: Action): string {
  if (action.kind === 'comment') return action.body
  if (action.kind !== 'file' && action.kind !== 'edit') return ''
  const { title, description } = action.fields
  return [title, description].filter(Boolean).join('\n\n')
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
