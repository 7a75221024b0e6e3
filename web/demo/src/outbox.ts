// The writes of all tabs that the server has yet to confirm, and those that it has rejected.

import { type WriteEntry, WriteRejected } from 'tabstep'
import { type Action, actionOf, type Fields, perform } from './actions.js'
import { showAge } from './age.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { find, setText } from './dom.js'
import { counted, mention } from './format.js'
import { List, type Renderer } from './list.js'
import { attempt } from './problem.js'
import { issueLink } from './route.js'
import type { Tracker } from './schema.js'

const STATES = { pending: 'Pending', accepted: 'Accepted', rejected: 'Rejected' }
const HEADINGS = { file: 'New issue', edit: 'Edit of', comment: 'Comment on' }

export function watchOutbox(db: Tracker): void {
  const panel = find('#outbox')
  const toggle = find('#outbox-toggle')
  const list = new List(find('.writes', panel), writeEntry(db))
  const show = (open: boolean) => {
    panel.hidden = !open
    toggle.ariaExpanded = `${open}`
  }
  toggle.addEventListener('click', () => {
    show(!!panel.hidden)
    panel.focus({ preventScroll: true })
  })
  find('.close', panel).addEventListener('click', () => {
    show(false)
    toggle.focus()
  })

  let known = new Set<string>()
  db.writes.subscribe(({ rows }) => {
    const rejected = rows.filter(({ state }) => state === 'rejected').map(({ id }) => id)
    const unsettled = rows.length - rejected.length
    setText(find('.pending', toggle), unsettled ? `${unsettled} pending` : '')
    setText(find('.rejected', toggle), rejected.length ? `${rejected.length} rejected` : '')
    list.render(rows)
    // A rejected issue vanishes from the list, which must not go unexplained.
    if (rejected.some((id) => !known.has(id))) show(true)
    known = new Set(rejected)
  })
}

export function writeEntry(db: Tracker): Renderer<WriteEntry> {
  return {
    template: '#write',
    key: (write) => write.id,
    fill(node, write) {
      const { id, state } = write
      const action = actionOf(write)
      const link = find<HTMLAnchorElement>('a', node)
      node.dataset.state = state
      link.href = issueLink(action.issue.id)
      link.textContent = `${HEADINGS[action.kind]} #${action.issue.number}`
      find('.mark', node).className = `mark ${state}`
      find('.mark', node).textContent = STATES[state]
      find('.body', node).textContent = summary(action)
      find('.reason', node).textContent = reason(write)
      showAge(find('time', node), write.createdAt.toISOString())

      const offer = (name: string, when: WriteEntry['state'], act: () => unknown) => {
        const button = find(`.${name}`, node)
        button.hidden = state !== when
        button.onclick = () => attempt(act)
      }
      offer('retry', 'pending', () => db.retry())
      offer('discard', 'pending', () => db.writes.discard(id))
      offer('dismiss', 'rejected', () => db.writes.dismiss(id))
      // A rejection is final for that write, so this makes another.
      offer('again', 'rejected', () => perform(db, action).then(() => db.writes.dismiss(id)))
    },
  }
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
