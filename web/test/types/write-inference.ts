// What the published types allow a write. Nothing runs this: `tsc -p web/test` checks it.

import { collection, electric, isPending, type Json, open, uuid, WriteRejected } from 'tabstep'
import { exactly } from './exactly.js'

const issues = collection({
  key: 'id',
  columns: { id: 'uuid', title: 'text', votes: 'int8', at: 'timestamptz', note: 'text?' },
  defaults: { id: uuid, votes: 0n, at: () => new Date() },
  source: electric({ url: '/v1/shape', params: { table: 'issues' } }),
})
const members = collection({ key: ['team', 'id'], columns: { team: 'text', id: 'int4', nick: 'text?' } })

// @ts-expect-error: a default for no column
collection({ key: 'id', columns: { id: 'uuid' }, defaults: { uid: uuid } })
// @ts-expect-error: a default of another type
collection({ key: 'id', columns: { id: 'int4' }, defaults: { id: uuid } })

const collections = { issues, members }
const db = await open({
  name: 'test',
  collections,
  async upload(write, { signal }) {
    exactly<Json>()(write.meta, true)
    const response = await fetch('/writes', { method: 'POST', body: JSON.stringify(write), signal })
    if (!response.ok) throw new WriteRejected(await response.text())
    return { txid: 1n }
  },
})
await open({ name: 'test', collections, upload: async () => {} })
// @ts-expect-error: a Response may be a failure
await open({ name: 'test', collections, upload: () => fetch('/writes') })
// @ts-expect-error: so may a boolean
await open({ name: 'test', collections, upload: async () => (await fetch('/writes')).ok })

const live = db.collections.issues
const write = await live.insert({ title: 'a' }, { meta: { by: 'me' } })
exactly<string>()(write.key, true)
exactly<Promise<void>>()(write.confirmed, true)
await live.update(write.key, { note: null, votes: 1, at: new Date() })
const member = await db.collections.members.insert({ team: 'a', id: 1 })
await db.collections.members.get(member.key)
await db.write((tx) => {
  tx.issues.delete(tx.issues.insert({ title: 'b' }))
  tx.members.update(member.key, { nick: 'c' })
})
await db.write((tx) => tx.issues.insert({ title: 'b' }))
for (const row of await live.query().once()) exactly<boolean>()(isPending(row), true)
for (const { state } of await db.writes.once()) exactly<'pending' | 'accepted' | 'rejected'>()(state, true)

// @ts-expect-error: a column with no default is missing
await live.insert({ note: 'a' })
// @ts-expect-error: the same, in a collection with no defaults
await db.collections.members.insert({ team: 'a' })
// @ts-expect-error: no such column
await live.insert({ title: 'a', titel: 'a' })
// @ts-expect-error: not the column's type
await live.insert({ title: 1 })
// @ts-expect-error: a default does not make a column nullable
await live.insert({ title: 'a', votes: null })
// @ts-expect-error: no such column, in a patch
await live.update('id', { titel: 'a' })
// @ts-expect-error: not the key's type
await live.delete(1)
// @ts-expect-error: half of a key
await db.collections.members.delete({ team: 'a' })
// @ts-expect-error: meta is JSON
await live.delete('id', { meta: 1n })
// @ts-expect-error: only an insert has a key
void (await live.delete('id')).key
// @ts-expect-error: what it did after an await would be too late
await db.write(async (tx) => tx.issues.delete('id'))
// @ts-expect-error: no such collection
await db.write((tx) => tx.users.delete(1))
// @ts-expect-error: a write is named by its id
await db.writes.discard(write)
