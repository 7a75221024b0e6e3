// What the app keeps on disk, and where it comes from. Every type below is inferred from it.

import { collection, type Database, electric, type QueryOptions, type Row } from 'tabstep'

export const TABLE = 'issues'

/** Set at build time to sync from a real Electric, in place of the server that serves the page. */
export const ELECTRIC: string | undefined = import.meta.env.VITE_ELECTRIC || undefined

export const schema = {
  issues: collection({
    key: 'id',
    columns: {
      id: 'uuid',
      number: 'int4',
      title: 'text',
      description: 'text',
      status: 'text',
      priority: 'int2',
      team: 'text',
      assignee: 'text?',
      labels: 'text[]',
      created_at: 'timestamptz',
      updated_at: 'timestamptz',
    },
    // One for each order and none for the filters, since every index lengthens the first sync.
    // A query walks its order's index, and stops as soon as it has a page of matches.
    indexes: [['updated_at'], ['created_at'], ['priority', 'updated_at'], ['number']],
    source: electric({ url: ELECTRIC ?? '/v1/shape', params: { table: TABLE } }),
  }),
}

type Columns = typeof schema.issues.columns

export type Tracker = Database<typeof schema>
export type Issues = Tracker['collections']['issues']
export type Issue = Row<Columns>
export type IssueQuery = QueryOptions<Columns>
