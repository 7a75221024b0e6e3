// The filters live in the URL alone, so Back, a reload and another tab all show the view that it holds.

import { useMemo, useSyncExternalStore } from 'react'
import { CHOICES, type Criteria, SORTS, UNASSIGNED, UNFILTERED } from './criteria.js'
import { valuesOf } from './options.js'

const DEFAULT: Criteria = { ...UNFILTERED, sort: 'updated' }

export function useCriteria(): Criteria {
  const queryString = useSyncExternalStore(onNavigation, () => location.search)
  return useMemo(() => parse(queryString), [queryString])
}

/** Each change is a step that Back undoes, but a search is one step however often it is refined. */
export function setCriteria(criteria: Criteria): void {
  const before = parse(location.search)
  const changed = namesThatDiffer(criteria, before)
  if (changed.length === 0) return

  const chosen = namesThatDiffer(criteria, DEFAULT).map((name) => [name, criteria[name]])
  const url = new URL(location.href)
  url.search = `${new URLSearchParams(chosen)}`
  const refinesSearch =
    before.search !== '' && criteria.search !== '' && changed.every((name) => name === 'search')
  if (refinesSearch) history.replaceState(null, '', url)
  else history.pushState(null, '', url)
  // The browser tells of Back and Forward, but not of these two calls.
  dispatchEvent(new PopStateEvent('popstate'))
}

function namesThatDiffer(a: Criteria, b: Criteria): (keyof Criteria)[] {
  const names = Object.keys(DEFAULT) as (keyof Criteria)[]
  return names.filter((name) => a[name] !== b[name])
}

function onNavigation(listener: () => void): () => void {
  addEventListener('popstate', listener)
  return () => removeEventListener('popstate', listener)
}

/** A value that the form does not offer is ignored. */
function parse(queryString: string): Criteria {
  const given = new URLSearchParams(queryString)
  const offered = {
    ...Object.fromEntries(CHOICES.map(([name]) => [name, valuesOf(name)])),
    assignee: [UNASSIGNED, ...valuesOf('assignee')],
    sort: Object.keys(SORTS),
  }
  const chosen = Object.entries(offered).flatMap(([name, values]) =>
    values.filter((value) => value === given.get(name)).map((value) => [name, value]),
  )
  return { ...DEFAULT, ...Object.fromEntries(chosen), search: given.get('search') ?? '' }
}
