// The filter form. Its values live in the URL, so a reload or another tab shows the same view.

import { LABELS, PRIORITIES, STATUSES, TEAMS } from './catalog.js'
import { find } from './dom.js'
import { SORTS, UNASSIGNED, type View } from './view.js'

const TYPING_PAUSE_MS = 200

const form = find<HTMLFormElement>('#filters')
const field = (name: string) => find<HTMLInputElement | HTMLSelectElement>(`[name="${name}"]`, form)

const DEFAULT: View = {
  search: '',
  status: '',
  priority: '',
  team: '',
  assignee: '',
  label: '',
  sort: 'updated',
}

field('status').append(...Object.entries(STATUSES).map(([value, name]) => new Option(name, value)))
field('priority').append(...PRIORITIES.map((name, value) => new Option(name, `${value}`)).reverse())
field('team').append(...Object.keys(TEAMS).map((team) => new Option(team)))
field('assignee').append(new Option('Unassigned', UNASSIGNED), ...groups(TEAMS))
field('label').append(...groups(LABELS))
field('sort').append(...Object.entries(SORTS).map(([value, { name }]) => new Option(name, value)))
write(Object.fromEntries(new URLSearchParams(location.search)))

/** Calls `listener` with the view, now and whenever the user changes it. */
export function watchFilters(listener: (view: View) => void): void {
  let typing: number | undefined
  const apply = () => {
    clearTimeout(typing)
    const view: View = { ...DEFAULT, ...Object.fromEntries(new FormData(form)) }
    const url = new URL(location.href)
    const chosen = Object.entries(view).filter(([name, value]) => value !== DEFAULT[name as keyof View])
    url.search = `${new URLSearchParams(chosen)}`
    history.replaceState(null, '', url)
    listener(view)
  }

  form.addEventListener('input', ({ target }) => {
    if (target !== field('search')) return apply()
    clearTimeout(typing)
    typing = window.setTimeout(apply, TYPING_PAUSE_MS)
  })
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    apply()
  })
  form.addEventListener('reset', (event) => {
    event.preventDefault()
    write({ sort: field('sort').value })
    apply()
  })
  apply()
}

function write(values: Record<string, string>): void {
  for (const [name, fallback] of Object.entries(DEFAULT)) {
    const control = field(name)
    control.value = values[name] ?? fallback
    // A select refuses a value that it has no option for.
    if (!control.value) control.value = fallback
  }
}

function groups(named: Record<string, string[]>): HTMLOptGroupElement[] {
  return Object.entries(named).map(([label, values]) => {
    const group = document.createElement('optgroup')
    group.label = label
    group.append(...values.map((value) => new Option(value)))
    return group
  })
}
