// The filter form.

import { type SyntheticEvent, useEffect, useEffectEvent, useState } from 'react'
import { CHOICES, type Criteria, SORTS, toQuery, UNASSIGNED, UNFILTERED } from './criteria.js'
import { useQuery, useStatus } from './database.js'
import { counted } from './format.js'
import { Icon } from './icon.js'
import { Options } from './options.js'

const TYPING_PAUSE_MS = 200

export function Filters({ criteria, onChange }: { criteria: Criteria; onChange(next: Criteria): void }) {
  const [typed, setTyped] = useState(criteria.search)
  // Back and Forward change the criteria too, and the search box follows them.
  const [followed, setFollowed] = useState(criteria)
  if (followed !== criteria) {
    setFollowed(criteria)
    setTyped(criteria.search)
  }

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
