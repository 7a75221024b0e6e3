// The choice of a view, the tallies, the filters and the issues.

import type { Count } from 'tabstep'
import type { Criteria } from './criteria.js'
import { useQuery } from './database.js'
import { Feed } from './feed.js'
import { setCriteria, useCriteria } from './filter-url.js'
import { Filters } from './filters.js'
import { count } from './format.js'
import { LISTS, type ListName } from './route.js'
import type { Tracker } from './schema.js'

const LINKS: Record<ListName, { name: string; title?: string }> = {
  all: { name: 'All issues' },
  open: { name: 'Newest open', title: 'The newest 50 open issues' },
  authors: { name: 'Authors', title: 'The same issues, each with its author' },
  counts: { name: 'Comment counts', title: 'The same issues, each with its number of comments' },
  latest: { name: 'Latest comments', title: 'The same issues, each with its three latest comments' },
}

export function Lists({ list }: { list: ListName }) {
  const criteria = useCriteria()

  function filter(next: Criteria) {
    setCriteria(next)
    scrollTo(0, 0)
  }

  return (
    <>
      <div className="toolbar">
        <nav id="views" aria-label="Views">
          {LISTS.map((each) => (
            <a
              key={each}
              href={`#/${each}`}
              title={LINKS[each].title}
              aria-current={each === list ? 'page' : undefined}
            >
              {LINKS[each].name}
            </a>
          ))}
        </nav>
        <p className="tallies">
          <Tally
            id="count-open"
            name="open"
            of={(db) => db.collections.issues.count({ where: { status: 'open' } })}
          />
          <Tally
            name="in progress"
            of={(db) => db.collections.issues.count({ where: { status: 'in_progress' } })}
          />
          <Tally name="comments" of={(db) => db.collections.comments.count()} />
        </p>
        <a id="create" className="button primary" href="#/new" aria-keyshortcuts="c">
          New issue
        </a>
      </div>
      {list === 'all' && <Filters criteria={criteria} onChange={filter} />}
      <Feed view={list === 'all' ? criteria : list} />
    </>
  )
}

function Tally({ id, name, of }: { id?: string; name: string; of(db: Tracker): Count }) {
  const result = useQuery(of)
  return (
    <span>
      <b id={id}>{result.complete || result.provisional ? count(result.count) : '…'}</b> {name}
    </span>
  )
}
