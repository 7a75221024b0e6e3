// What the main column shows is in the URL's fragment, so links, Back and a reload need no code.

export const LISTS = ['all', 'open', 'authors', 'counts', 'latest'] as const

export type ListName = (typeof LISTS)[number]

export type Route = { page: 'list'; list: ListName } | { page: 'new' } | { page: 'issue'; id: string }

export function issueLink(id: string): string {
  return `#/issue/${id}`
}

/** Calls `listener` now and at each navigation, with a signal that aborts at the next. */
export function watchRoute(listener: (route: Route, left: AbortSignal) => void): void {
  let visit: AbortController | undefined
  const navigate = () => {
    visit?.abort()
    visit = new AbortController()
    listener(parse(location.hash), visit.signal)
  }
  addEventListener('hashchange', navigate)
  navigate()
}

function parse(hash: string): Route {
  const [, name, id] = hash.split('/')
  if (name === 'new') return { page: 'new' }
  if (name === 'issue' && id) return { page: 'issue', id }
  return { page: 'list', list: LISTS.find((list) => list === name) ?? 'all' }
}
