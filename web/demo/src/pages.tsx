// The main column. The list stays live behind other pages, so that coming back finds it as it was left.

import { useLayoutEffect } from 'react'
import { focusRow } from './focus.js'
import { Icon } from './icon.js'
import { IssuePage } from './issue-page.js'
import { Lists } from './lists.js'
import { NewIssue } from './new-issue.js'
import { useRoute } from './route.js'

export function Pages() {
  const route = useRoute()

  useLayoutEffect(() => {
    const place = route.page === 'list' ? route.left : undefined
    scrollTo(0, place?.scrollY ?? 0)
    if (place) focusRow(place.issue)
  }, [route])

  return (
    <>
      <div id="lists" hidden={route.page !== 'list'}>
        <Lists list={route.list} />
      </div>
      {route.page !== 'list' && (
        <div id="page">
          <div className="toolbar">
            <a id="back" href={`#/${route.list}`} aria-keyshortcuts="Escape">
              <Icon name="back" /> Back to the list
            </a>
          </div>
          {route.page === 'issue' ? <IssuePage key={route.id} id={route.id} /> : <NewIssue />}
        </div>
      )}
    </>
  )
}
