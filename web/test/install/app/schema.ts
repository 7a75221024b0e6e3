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

// @ts-expect-error: were the package's types lost on the way, anything would pass
live.query({ where: { titel: 'a' } })
