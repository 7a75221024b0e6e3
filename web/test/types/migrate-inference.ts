// What the published types allow `migrate`, `open` and `wipe`. Nothing runs this: `tsc -p web/test` checks it.

import { collection, open, uuid, wipe } from 'tabstep'
import { exactly } from './exactly.js'

const base = { key: 'id', columns: { id: 'uuid', title: 'text', note: 'text?' } } as const

const drafts = collection({
  ...base,
  defaults: { id: uuid },
  migrate(oldRow, { version }) {
    exactly<Record<string, unknown>>()(oldRow, true)
    exactly<number>()(version, true)
    return oldRow.name ? { title: `${oldRow.name}` } : null
  },
})
collection({ ...base, migrate: async (oldRow) => (oldRow.id ? { id: `${oldRow.id}`, title: '' } : null) })

// @ts-expect-error: a column with no default is missing
collection({ ...base, migrate: () => ({ title: '' }) })
// @ts-expect-error: not the column's type
collection({ ...base, migrate: async () => ({ id: '', title: 1 }) })
// @ts-expect-error: an old row is of no known type
collection({ ...base, migrate: (oldRow) => oldRow })
// @ts-expect-error: only null deletes a row
collection({ ...base, migrate() {} })

const settings = { name: 'test', collections: { drafts } }
const db = await open({ ...settings, user: 'a', version: 2, drop: ['notes'], fallback: 'memory' })
for (const row of await db.collections.drafts.query().once()) exactly<string | null>()(row.note, true)
await db.collections.drafts.insert({ title: 'migrate leaves the defaults their effect' })
// @ts-expect-error: a version is a number
await open({ ...settings, version: '2' })
// @ts-expect-error: a user is a string
await open({ ...settings, user: 1 })

exactly<Promise<void>>()(wipe({ name: 'test', user: 'a', discardWrites: true }), true)
// @ts-expect-error: it needs a name
await wipe({ user: 'a' })

await open({ ...settings, assets: new URL('https://cdn.example/tabstep/') })
await wipe({ name: 'test', assets: { 'store.wasm': '/store.wasm' } })
// @ts-expect-error: the package has no such file
await open({ ...settings, assets: { 'sqlite.wasm': '/store.wasm' } })
