// Puts the route's page in the main column.

import { toQuery } from './criteria.js'
import { find } from './dom.js'
import { Feed } from './feed.js'
import { readFilters, watchFilters } from './filters.js'
import { issuePage } from './issue-page.js'
import { newIssuePage } from './new-issue.js'
import { type ListName, watchRoute } from './route.js'
import type { Tracker } from './schema.js'
import { newestOpen, withAuthors, withCommentCounts, withLatestComments } from './views.js'

const VIEWS = {
  open: newestOpen,
  authors: withAuthors,
  counts: withCommentCounts,
  latest: withLatestComments,
}

export function wirePages(db: Tracker): void {
  const feed = new Feed(db)
  const browse = () => feed.browse(toQuery(readFilters()))

  // The list stays live behind other pages, so that coming back finds it as it was left.
  let shown: ListName | undefined
  let scrolled = 0
  let lastIssue: string | undefined
  history.scrollRestoration = 'manual'
  watchFilters(() => shown === 'all' && browse())

  function showList(list: ListName): void {
    if (list === shown) {
      scrollTo(0, scrolled)
      feed.focus(lastIssue)
      return
    }
    shown = list
    find<HTMLAnchorElement>('#back').href = `#/${list}`
    find('#filters').hidden = list !== 'all'
    for (const link of document.querySelectorAll<HTMLAnchorElement>('#views a')) {
      link.ariaCurrent = link.hash === `#/${list}` ? 'page' : null
    }
    if (list === 'all') browse()
    else feed.show(VIEWS[list](db))
  }

  watchRoute((route, left) => {
    if (!find('#lists').hidden) scrolled = scrollY
    find('#lists').hidden = route.page !== 'list'
    find('#page').hidden = route.page === 'list'
    if (route.page === 'list') return showList(route.list)

    lastIssue = route.page === 'issue' ? route.id : undefined
    const page = route.page === 'new' ? newIssuePage(db, left) : issuePage(db, route.id, left)
    find('#page').append(page)
    left.addEventListener('abort', () => page.remove())
    scrollTo(0, 0)
    const first = page.querySelector<HTMLElement>('[data-first]') ?? page
    first.focus({ preventScroll: true })
  })
}
