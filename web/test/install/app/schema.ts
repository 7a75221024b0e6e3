// What a user's compiler must accept, and be able to write declarations for.

import { collection, electric, open, uuid } from 'tabstep'

export const issues = collection({
  key: 'id',
  columns: { id: 'uuid', title: 'text', votes: 'int8', file: 'bytea?' },
  defaults: { id: uuid },
  source: electric({ url: '/v1/shape', params: { table: 'issues' } }),
})

export const db = await open({ name: 'app', collections: { issues } })
export const live = db.collections.issues
export const popular = live.query({ where: { votes: { gt: 1n } } })
export const count = live.count()
export const total = db.sql<{ n: number }>`select count(*) n from issues`
export const rows = await popular.once()
export const write = await live.insert({ title: 'a', votes: 0 })
export const { status, writes } = db
export const { insert, update, get } = live

export const notes = collection({
  key: 'id',
  columns: { id: 'int4', issue_id: 'uuid' },
  relations: {
    issue: { one: 'issues', on: { issue_id: 'id' } },
    siblings: { many: 'notes', on: { issue_id: 'issue_id' } },
  },
})
export const related = await open({ name: 'related', collections: { issues, notes } })
export const liveNotes = related.collections.notes
export const threads = liveNotes.query({ include: { siblings: { include: { issue: true } } } })
export const note = await liveNotes.get(1, { include: { issue: true, siblings: { count: true } } })
export const { query, count: countNotes } = liveNotes

// @ts-expect-error: were the package's types lost on the way, anything would pass
live.query({ where: { titel: 'a' } })
