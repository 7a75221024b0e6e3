// An issue's status, priority, team, assignee and labels. Each change is a write of its own.

import type { Fields } from './actions.js'
import { field, find } from './dom.js'
import { addOptions } from './options.js'
import { attempt } from './problem.js'
import { chip } from './row.js'

/** Returns the function that shows an issue's current values. */
export function wireProperties(
  root: HTMLElement,
  edit: (fields: Partial<Fields>) => Promise<unknown>,
): (issue: Fields) => void {
  let issue: Fields
  addOptions(root)

  const change = async (fields: Partial<Fields>) => {
    if (!(await attempt(() => edit(fields)))) show(issue)
  }
  const patches: Record<string, (value: string) => Partial<Fields>> = {
    status: (status) => ({ status }),
    priority: (priority) => ({ priority: Number(priority) }),
    team: (team) => ({ team }),
    assignee: (assignee) => ({ assignee: assignee || null }),
    label: (label) => ({ labels: [...new Set(issue.labels).add(label)] }),
  }
  for (const [name, patch] of Object.entries(patches)) {
    const select = field(name, root)
    select.addEventListener('change', () => {
      void change(patch(select.value))
      field('label', root).value = ''
    })
  }

  function removable(label: string): HTMLElement {
    const button = chip('button', label)
    button.ariaLabel = `Remove the label ${label}`
    button.onclick = () => {
      field('label', root).focus()
      void change({ labels: issue.labels.filter((other) => other !== label) })
    }
    return button
  }

  function show(next: Fields): void {
    if (`${next.labels}` !== `${issue?.labels}`)
      find('.labels', root).replaceChildren(...next.labels.map(removable))
    issue = next
    for (const name of ['status', 'priority', 'team', 'assignee'] as const) {
      field(name, root).value = `${issue[name] ?? ''}`
    }
  }
  return show
}
