// The choices of each <select>, which the filters and the editors share.

import { LABELS, PRIORITIES, STATUSES, TEAMS } from './catalog.js'

const OPTIONS: Record<string, () => HTMLElement[]> = {
  status: () => Object.entries(STATUSES).map(([value, name]) => new Option(name, value)),
  priority: () => PRIORITIES.map((name, value) => new Option(name, `${value}`)).reverse(),
  team: () => Object.keys(TEAMS).map((team) => new Option(team)),
  assignee: () => groups(TEAMS),
  label: () => groups(LABELS),
}

/** Adds to whatever options the HTML has. */
export function addOptions(within: ParentNode): void {
  for (const select of within.querySelectorAll('select')) select.append(...(OPTIONS[select.name]?.() ?? []))
}

function groups(named: Record<string, string[]>): HTMLOptGroupElement[] {
  return Object.entries(named).map(([label, values]) => {
    const group = document.createElement('optgroup')
    group.label = label
    group.append(...values.map((value) => new Option(value)))
    return group
  })
}
