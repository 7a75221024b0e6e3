// What the app keeps on disk, and where it comes from. Every type below is inferred from it.

import { collection, type Database, electric, type QueryOptions, type Row } from 'tabstep'

/** Set at build time to sync from a real Electric, in place of the server that serves the page. */
export const ELECTRIC: string | undefined = import.meta.env.VITE_ELECTRIC || undefined

/** The collections that mirror the server's tables of the same names. */
export const SYNCED = ['issues', 'comments', 'users'] as const

const shape = (table: (typeof SYNCED)[number], mode: 'eager' | 'progressive' = 'eager') =>
  electric({ url: ELECTRIC ?? '/v1/shape', params: { table }, mode })
const now = () => new Date()

/** An issue's number until the server has given it one. As the highest int4, it sorts where the real one will. */
export const NO_NUMBER = 2 ** 31 - 1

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
      author_id: 'int4',
      created_at: 'timestamptz',
      updated_at: 'timestamptz',
    },
    // Every index lengthens the first sync, so there is one for each order and two by status.
    // A query with other filters walks its order's index, and stops as soon as it has a page of matches.
    indexes: [
      ['updated_at'],
      ['created_at'],
      ['priority', 'updated_at'],
      ['number'],
      ['status', 'created_at'],
      ['status', 'updated_at'],
    ],
    search: ['title', 'description'],
    relations: {
      author: { one: 'users', on: { author_id: 'id' } },
      comments: { many: 'comments', on: { id: 'issue_id' } },
      // A second name lets one query have both the comments and their number.
      comment_count: { many: 'comments', on: { id: 'issue_id' } },
    },
    defaults: { number: NO_NUMBER, status: 'open', created_at: now, updated_at: now },
    // These show their defaults until the server's values come. No trigger moves `updated_at`, so each edit sets it.
    serverSet: ['number', 'created_at'],
    // The list's own rows come first, so it can be used while the rest arrive.
    source: shape('issues', 'progressive'),
  }),

  comments: collection({
    key: 'id',
    columns: { id: 'uuid', issue_id: 'uuid', author_id: 'int4', body: 'text', created_at: 'timestamptz' },
    indexes: [['issue_id', 'created_at']],
    relations: { author: { one: 'users', on: { author_id: 'id' } } },
    defaults: { created_at: now },
    serverSet: ['created_at'],
    source: shape('comments'),
  }),

  users: collection({
    key: 'id',
    columns: { id: 'int4', handle: 'text' },
    source: shape('users'),
  }),

  // With no source, these rows never leave the browser.
  drafts: collection({
    key: ['form', 'field'],
    columns: { form: 'text', field: 'text', value: 'text' },
  }),
}

type Columns = typeof schema.issues.columns

export type Tracker = Database<typeof schema>
export type Issue = Row<Columns>
export type IssueQuery = QueryOptions<Columns>
