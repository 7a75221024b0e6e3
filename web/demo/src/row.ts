// One issue as a row that expands.

import { PRIORITIES, STATUSES } from './catalog.js'
import { element, find } from './dom.js'
import { ago, moment } from './format.js'
import type { Issue } from './schema.js'

const template = find('li', find<HTMLTemplateElement>('#row').content)

export function createRow(): HTMLElement {
  return document.importNode(template, true)
}

export function fillRow(row: HTMLElement, issue: Issue): void {
  const status = STATUSES[issue.status] ?? issue.status
  const priority = PRIORITIES[issue.priority] ?? `${issue.priority}`
  const assignee = issue.assignee === null ? 'Unassigned' : `@${issue.assignee}`

  row.dataset.status = issue.status
  row.dataset.priority = `${issue.priority}`
  row.classList.toggle('unassigned', issue.assignee === null)
  nameIcon(find('.status', row), status)
  nameIcon(find('.priority', row), priority)
  find('.number', row).textContent = `#${issue.number}`
  find('.title', row).textContent = issue.title
  find('.labels', row).replaceChildren(...issue.labels.map(chip))
  find('.team', row).textContent = issue.team
  find('.assignee', row).textContent = assignee
  find<HTMLTimeElement>('time', row).dateTime = issue.updated_at
  refreshAge(row)

  const facts = {
    Status: status,
    Priority: priority,
    Labels: issue.labels.join(', '),
    Created: moment(issue.created_at),
    Updated: moment(issue.updated_at),
  }
  find('.description', row).textContent = issue.description
  find('dl', row).replaceChildren(
    ...Object.entries(facts).flatMap(([name, value]) => [element('dt', name), element('dd', value)]),
  )
}

export function refreshAge(row: HTMLElement): void {
  const time = find<HTMLTimeElement>('time', row)
  time.textContent = ago(time.dateTime)
}

export function flashRow(row: HTMLElement): void {
  row.animate([{ backgroundColor: 'var(--flash)', offset: 0 }], { duration: 1800, easing: 'ease-in' })
}

function nameIcon(icon: HTMLElement, name: string): void {
  icon.title = name
  icon.ariaLabel = name
}

function chip(label: string): HTMLElement {
  const made = element('span', label)
  made.dataset.label = label
  return made
}
