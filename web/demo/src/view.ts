// Turns what the user chose into a query.

import type { IssueQuery } from './schema.js'

export const UNASSIGNED = 'none'

export const SORTS = {
  updated: { name: 'Recently updated', orderBy: { updated_at: 'desc' } },
  created: { name: 'Recently created', orderBy: { created_at: 'desc' } },
  // The key breaks ties ascending, which an index read backwards cannot do. With only five
  // priorities, SQLite would have to sort thousands of ties; `updated_at` leaves it next to none.
  priority: { name: 'Highest priority', orderBy: [{ priority: 'desc' }, { updated_at: 'desc' }] },
  number: { name: 'Lowest number', orderBy: { number: 'asc' } },
} satisfies Record<string, { name: string; orderBy: IssueQuery['orderBy'] }>

/** The filter form's values. An empty one does not filter. */
export interface View {
  search: string
  status: string
  priority: string
  team: string
  assignee: string
  label: string
  sort: keyof typeof SORTS
}

export function toQuery({ search, status, priority, team, assignee, label, sort }: View): IssueQuery {
  const text = search.trim()
  // An undefined condition is an error in tabstep, so unused filters are left out.
  const where = {
    ...(text && { title: { ilike: `%${literal(text)}%` } }),
    ...(status && { status }),
    ...(priority && { priority: Number(priority) }),
    ...(team && { team }),
    ...(assignee && { assignee: assignee === UNASSIGNED ? null : assignee }),
    ...(label && { labels: { contains: label } }),
  }
  return { where, orderBy: SORTS[sort].orderBy }
}

/** Escapes LIKE's wildcards, so that "99%" finds just that. */
function literal(text: string): string {
  return text.replace(/[\\%_]/g, '\\$&')
}
