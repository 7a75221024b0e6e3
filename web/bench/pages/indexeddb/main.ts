// The floor of a start: a page that shows the 50 rows from IndexedDB, and then fetches them for the next time.

import { record } from '../probe.js'

type Rows = Parameters<typeof record.show>[0]

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })
}

async function fetchNewest(): Promise<Rows> {
  const body = JSON.stringify({ where: "status = 'open'", order_by: 'updated_at DESC, id', limit: 50 })
  const response = await fetch('/v1/shape?table=issues&log=changes_only&offset=now', { method: 'POST', body })
  const { data }: { data: { value?: Rows[number] }[] } = await response.json()
  return data.flatMap(({ value }) => value ?? [])
}

record.start(async () => {
  const opening = indexedDB.open('bench')
  opening.onupgradeneeded = () => opening.result.createObjectStore('lists')
  const database = await resultOf(opening)
  const lists = (mode: IDBTransactionMode) => database.transaction('lists', mode).objectStore('lists')
  const stored: Rows | undefined = await resultOf(lists('readonly').get('newest'))
  if (stored) record.show(stored)

  // A warm start is offline.
  const fetched = await fetchNewest().catch(() => undefined)
  if (fetched) {
    record.show(fetched)
    await resultOf(lists('readwrite').put(fetched, 'newest'))
    record.whole()
  }
  return { count: () => Promise.reject(new Error('this contender keeps no table')) }
})
