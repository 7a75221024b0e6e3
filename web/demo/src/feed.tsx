// One live list of issues: a fixed view, or those that match the filters, with more as the user scrolls.

import { useCallback, useState } from 'react'
import type { Result } from 'tabstep'
import { actionOf } from './actions.js'
import { type Criteria, isFiltered, toQuery } from './criteria.js'
import { useQuery } from './database.js'
import { explain } from './explain.js'
import { useFlash } from './flash.js'
import { counted } from './format.js'
import { IssueRow, type Listed } from './row.js'
import { newestOpen, withAuthors, withCommentCounts, withLatestComments } from './views.js'

const PAGE = 50

const VIEWS = {
  open: newestOpen,
  authors: withAuthors,
  counts: withCommentCounts,
  latest: withLatestComments,
}

export function Feed({ view }: { view: Criteria | keyof typeof VIEWS }) {
  const [{ of, limit }, setPaging] = useState({ of: view, limit: PAGE })
  if (of !== view) setPaging({ of: view, limit: PAGE })

  const fixed = typeof view === 'string'
  // The old rows stay until the new ones are there, so nothing flickers.
  const result = useQuery<Result<Listed>>(
    fixed ? VIEWS[view] : (db) => db.collections.issues.query({ ...toQuery(view), limit }),
    { keepPrevious: true },
  )
  const { rows, complete, hasMore, error } = result
  const list = useFlash(result)

  const growing = hasMore && !fixed
  const ending = growing ? 'Loading more…' : counted(rows.length, 'issue')
  // Each page observes anew, which reports the end again if it is still in view, as on a tall screen.
  const growWhenNear = useCallback(
    (end: HTMLElement | null) => {
      const grow = () => setPaging({ of: view, limit: rows.length + PAGE })
      const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && grow(), {
        rootMargin: '600px',
      })
      if (end) observer.observe(end)
      return () => observer.disconnect()
    },
    [view, rows.length],
  )

  // A rejected write has been rolled back, so only the outbox knows of it.
  const writes = useQuery((db) => db.writes).rows
  const rejected = new Set(
    writes.filter(({ state }) => state === 'rejected').map((write) => actionOf(write).issue.id),
  )

  return (
    <section id="feed" aria-label="Issues" aria-busy={!complete && !error} tabIndex={-1}>
      <ol id="rows" ref={list}>
        {rows.map((issue) => (
          <IssueRow key={issue.id} issue={issue} rejected={rejected.has(issue.id)} />
        ))}
      </ol>
      {rows.length === 0 ? (
        <Blank result={result} filtered={!fixed && isFiltered(view)} />
      ) : (
        <p id="end" ref={growing && complete ? growWhenNear : undefined}>
          {error ? explain(error) : ending}
        </p>
      )}
    </section>
  )
}

/** No rows means "there are none" only if the result is complete. */
function Blank({ result: { complete, error }, filtered }: { result: Result<Listed>; filtered: boolean }) {
  if (!complete && !error) return <div className="skeleton" />
  const [heading, text] = error
    ? ['The issues could not be loaded', explain(error)]
    : filtered
      ? ['No issues match', 'If one comes to match, it will appear here.']
      : ['No issues yet', 'File one, and it will appear here.']
  return (
    <div id="blank">
      <h2>{heading}</h2>
      <p>{text}</p>
      {filtered && !error && (
        <button type="reset" form="filters">
          Clear filters
        </button>
      )}
    </div>
  )
}
