// One issue as a row of a list, with whatever its view has joined to it.

import { isPending } from 'tabstep'
import { showAge } from './age.js'
import { PRIORITIES, STATUSES } from './catalog.js'
import { copy, element, find } from './dom.js'
import { counted, mention } from './format.js'
import type { Renderer } from './list.js'
import { issueLink } from './route.js'
import type { Issue } from './schema.js'
import type { Excerpt } from './views.js'

export type Listed = Issue & { pending?: number; author?: string | null; comments?: number; latest?: string }

export const issueRow: Renderer<Listed> = {
  template: '#row',
  key: (issue) => issue.id,
  fill(row, issue) {
    const { author, comments, latest } = issue
    row.dataset.status = issue.status
    row.dataset.priority = `${issue.priority}`
    row.classList.toggle('unassigned', issue.assignee === null)
    find<HTMLAnchorElement>('a', row).href = issueLink(issue.id)
    nameIcon(find('.status', row), STATUSES[issue.status] ?? issue.status)
    nameIcon(find('.priority', row), PRIORITIES[issue.priority] ?? `${issue.priority}`)
    find('.number', row).textContent = `#${issue.number}`
    find('.title', row).textContent = issue.title
    // A query's rows know whether they are pending. SQL selects that as a column.
    find('.pending', row).hidden = !(issue.pending ?? isPending(issue))
    find('.labels', row).replaceChildren(...issue.labels.map((label) => chip('span', label)))
    find('.team', row).textContent = issue.team
    find('.assignee', row).textContent = issue.assignee === null ? 'Unassigned' : mention(issue.assignee)
    showAge(find('time', row), issue.updated_at)

    find('.author', row).textContent = author === undefined ? '' : `by ${mention(author)}`
    find('.comments', row).textContent = comments === undefined ? '' : counted(comments, 'comment')
    find('.latest', row).replaceChildren(...JSON.parse(latest ?? '[]').map(excerpt))
  },
}

export function chip(tag: string, label: string): HTMLElement {
  const made = element(tag, label)
  made.dataset.label = label
  return made
}

function excerpt({ author, body, pending }: Excerpt): HTMLElement {
  const made = copy('#excerpt')
  find('b', made).textContent = mention(author)
  find('.body', made).textContent = body
  find('.pending', made).hidden = !pending
  return made
}

function nameIcon(icon: HTMLElement, name: string): void {
  icon.title = name
  icon.ariaLabel = name
}
