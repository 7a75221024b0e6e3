// The module that the tests edit. It has no line about hot reloading. In Next.js it runs on the server too.

import { collection, createDatabase, electric } from 'tabstep'
import { createTabstep } from 'tabstep/react'

const EDITION = 1

const server = new URLSearchParams(globalThis.location?.search).get('server') ?? ''
const note = (what) => globalThis.notes?.push(`${what} ${EDITION}`)

const items = collection({
  key: 'id',
  columns: { id: 'int4', title: 'text' },
  indexes: [],
  source: electric({
    url: `${server}/v1/shape`,
    params: { table: 'items' },
    headers() {
      note('headers')
      return {}
    },
  }),
})

async function upload(write, { signal }) {
  const body = JSON.stringify({ ...write, meta: EDITION })
  const response = await fetch(`${server}/v1/writes`, { method: 'POST', body, signal })
  if (!response.ok) throw new Error(`status ${response.status}`)
  return response.json()
}

export const db = createDatabase({ name: 'hot', collections: { items }, upload })
export const { TabstepProvider, useQuery } = createTabstep()

// Nothing ever stops this subscription.
db.collections.items.query().subscribe(() => note('rows'))

Object.assign(globalThis, { db, edition: EDITION })
