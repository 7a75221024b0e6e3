// Turns what the user chose into a query.

import type { Choice } from './options.js'
import type { IssueQuery } from './schema.js'

export const UNASSIGNED = 'none'

export const SORTS = {
  updated: { name: 'Recently updated', orderBy: { updated_at: 'desc' } },
  created: { name: 'Recently created', orderBy: { created_at: 'desc' } },
  // The key breaks ties ascending, which an index read backwards cannot do. With only five
  // priorities, SQLite would have to sort thousands of ties; `updated_at` leaves it next to none.
  priority: { name: 'Highest priority', orderBy: [{ priority: 'desc' }, { updated_at: 'desc' }] },
  number: { name: 'Lowest number', orderBy: { number: 'asc' } },
  match: { name: 'Best match', orderBy: undefined },
} satisfies Record<string, { name: string; orderBy: IssueQuery['orderBy'] }>

/** The filters that are chosen from a list, each with its label. */
export const CHOICES = [
  ['status', 'Status'],
  ['priority', 'Priority'],
  ['team', 'Team'],
  ['assignee', 'Assignee'],
  ['label', 'Label'],
] satisfies [Choice, string][]

/** The filter form's values. An empty one does not filter. */
export interface Criteria {
  search: string
  status: string
  priority: string
  team: string
  assignee: string
  label: string
  sort: keyof typeof SORTS
}

export const UNFILTERED = { search: '', status: '', priority: '', team: '', assignee: '', label: '' }

export function toQuery({ search, status, priority, team, assignee, label, sort }: Criteria): IssueQuery {
  // An undefined condition is an error in tabstep, so unused filters are left out.
  const where = {
    ...(status && { status }),
    ...(priority && { priority: Number(priority) }),
    ...(team && { team }),
    ...(assignee && { assignee: assignee === UNASSIGNED ? null : assignee }),
    ...(label && { labels: { contains: label } }),
  }
  const words = search.trim()
  // A search with no order has its best matches first. With no words there is nothing to match.
  const { orderBy } = SORTS[sort === 'match' && !words ? 'updated' : sort]
  return { where, search: words, orderBy }
}

export function isFiltered(criteria: Criteria): boolean {
  const { where = {}, search } = toQuery(criteria)
  return !!search || Object.keys(where).length > 0
}
