// The filter form. Its values live in the URL, so a reload or another tab shows the same view.

import { type Criteria, SORTS } from './criteria.js'
import { field, find } from './dom.js'
import { addOptions } from './options.js'

const TYPING_PAUSE_MS = 200

const form = find<HTMLFormElement>('#filters')

const DEFAULT: Criteria = {
  search: '',
  status: '',
  priority: '',
  team: '',
  assignee: '',
  label: '',
  sort: 'updated',
}

addOptions(form)
field('sort', form).append(...Object.entries(SORTS).map(([value, { name }]) => new Option(name, value)))
write(Object.fromEntries(new URLSearchParams(location.search)))

export function readFilters(): Criteria {
  return { ...DEFAULT, ...Object.fromEntries(new FormData(form)) }
}

/** Calls `listener` whenever the user changes the filters. */
export function watchFilters(listener: () => void): void {
  let typing: number | undefined
  const apply = () => {
    clearTimeout(typing)
    const url = new URL(location.href)
    const chosen = Object.entries(readFilters()).filter(
      ([name, value]) => value !== DEFAULT[name as keyof Criteria],
    )
    url.search = `${new URLSearchParams(chosen)}`
    history.replaceState(null, '', url)
    listener()
  }

  form.addEventListener('input', ({ target }) => {
    if (target !== field('search', form)) return apply()
    clearTimeout(typing)
    typing = window.setTimeout(apply, TYPING_PAUSE_MS)
  })
  form.addEventListener('submit', (event) => {
    event.preventDefault()
    apply()
  })
  form.addEventListener('reset', (event) => {
    event.preventDefault()
    write({ sort: field('sort', form).value })
    apply()
  })
}

function write(values: Record<string, string>): void {
  for (const [name, fallback] of Object.entries(DEFAULT)) {
    const control = field(name, form)
    control.value = values[name] ?? fallback
    // A select refuses a value that it has no option for.
    if (!control.value) control.value = fallback
  }
}
