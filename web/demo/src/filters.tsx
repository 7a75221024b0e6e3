// The filter form. Its values live in the URL, so a reload or another tab shows the same view.

import { type SyntheticEvent, useEffect, useEffectEvent, useState } from 'react'
import { type Criteria, SORTS, toQuery, UNASSIGNED, UNFILTERED } from './criteria.js'
import { useQuery, useStatus } from './database.js'
import { counted } from './format.js'
import { Icon } from './icon.js'
import { type Choice, Options, valuesOf } from './options.js'

const TYPING_PAUSE_MS = 200

const DEFAULT: Criteria = { ...UNFILTERED, sort: 'updated' }

const CHOICES = [
  ['status', 'Status'],
  ['priority', 'Priority'],
  ['team', 'Team'],
  ['assignee', 'Assignee'],
  ['label', 'Label'],
] satisfies [Choice, string][]

export function Filters({ criteria, onChange }: { criteria: Criteria; onChange(next: Criteria): void }) {
  const [typed, setTyped] = useState(criteria.search)
  const apply = (changes?: Partial<Criteria>) => onChange({ ...criteria, search: typed, ...changes })

  const onPause = useEffectEvent(() => apply())
  useEffect(() => {
    if (typed === criteria.search) return
    const timer = setTimeout(onPause, TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [typed, criteria.search])

  function submit(event: SyntheticEvent) {
    event.preventDefault()
    apply()
  }

  function clear(event: SyntheticEvent) {
    event.preventDefault()
    setTyped('')
    apply(UNFILTERED)
  }

  return (
    <form id="filters" aria-label="Filters" autoComplete="off" onSubmit={submit} onReset={clear}>
      <label className="search">
        <Icon name="search" />
        <input
          name="search"
          type="search"
          placeholder="Search issues"
          aria-label="Search titles and descriptions"
          aria-keyshortcuts="/"
          maxLength={200}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      </label>
      {CHOICES.map(([name, label]) => (
        <select
          key={name}
          aria-label={label}
          value={criteria[name]}
          onChange={({ target }) => apply({ [name]: target.value })}
        >
          <option value="">{label}</option>
          {name === 'assignee' && <option value={UNASSIGNED}>Unassigned</option>}
          <Options of={name} />
        </select>
      ))}
      <button type="reset">Clear</button>
      <Total criteria={criteria} />
      <select
        name="sort"
        aria-label="Sort"
        value={criteria.sort}
        onChange={({ target }) => apply({ sort: target.value as Criteria['sort'] })}
      >
        {Object.entries(SORTS).map(([value, { name }]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </form>
  )
}

function Total({ criteria }: { criteria: Criteria }) {
  const { where, search } = toQuery(criteria)
  const { count, complete, provisional, error } = useQuery(
    (db) => db.collections.issues.count({ where, search }),
    {
      keepPrevious: true,
    },
  )
  // In a first sync, only the rows that the list has fetched are there to count.
  const isSynced = useStatus('issues').state === 'ready'
  const isKnown = complete || provisional || (isSynced && count > 0)
  return <output id="total">{!error && isKnown && counted(count, 'issue')}</output>
}

/** A value that the form does not offer is ignored. */
export function readFilters(): Criteria {
  const given = new URLSearchParams(location.search)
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

export function writeFilters(criteria: Criteria): void {
  const chosen = Object.entries(criteria).filter(([name, value]) => value !== DEFAULT[name as keyof Criteria])
  const url = new URL(location.href)
  url.search = `${new URLSearchParams(chosen)}`
  history.replaceState(null, '', url)
}
