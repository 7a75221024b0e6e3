// What the main column shows is in the URL's fragment, so links, Back and a reload need no code.

import { useEffect, useState } from 'react'

export const LISTS = ['all', 'open', 'authors', 'counts', 'latest'] as const

export type ListName = (typeof LISTS)[number]

export type Route = ({ page: 'list' | 'new' } | { page: 'issue'; id: string }) & {
  /** The list that is shown, or was last. */
  list: ListName
  /** Where the user left that list, if they have. */
  left?: { scrollY: number; issue: string | undefined }
}

export function issueLink(id: string): string {
  return `#/issue/${id}`
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => next({ page: 'list', list: 'all' }, location.hash, 0))
  useEffect(() => {
    const navigate = () => {
      const [hash, y] = [location.hash, scrollY]
      setRoute((last) => next(last, hash, y))
    }
    // There is no `hashchange` for a step that changes the filters too.
    addEventListener('popstate', navigate)
    return () => removeEventListener('popstate', navigate)
  }, [])
  return route
}

function next(last: Route, hash: string, y: number): Route {
  const [, name, id] = hash.split('/')
  const left = { scrollY: last.page === 'list' ? y : (last.left?.scrollY ?? 0), issue: id }
  if (name === 'new') return { page: 'new', list: last.list, left }
  if (name === 'issue' && id) return { page: 'issue', id, list: last.list, left }
  const list = LISTS.find((list) => list === name) ?? 'all'
  return list === last.list && last.page !== 'list' ? { ...last, page: 'list' } : { page: 'list', list }
}
