// A list of tasks whose outbox fills offline. It uploads in batches if its address has `batches`.

import {
  add,
  collection,
  createDatabase,
  electric,
  increment,
  type UploadBody,
  type Watchable,
} from 'tabstep'
import { FIRST_TASKS, newTask, TASK_COLUMNS, VOTES_IN_TEN } from './tasks.js'

const params = new URLSearchParams(location.search)
const table = params.get('table') ?? ''
let requests = 0

async function post(body: UploadBody | UploadBody[], { signal }: { signal: AbortSignal }) {
  requests++
  const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(body), signal })
  if (!response.ok) throw new Error(`status ${response.status}`)
  return response.json()
}

const source = electric({ url: '/v1/shape', params: { table } })
const db = createDatabase({
  name: 'uploads',
  collections: { [table]: collection({ key: 'id', columns: TASK_COLUMNS, source }) },
  ...(params.has('batches') ? { uploadBatch: post } : { upload: post }),
})
const tasks = db.collections[table] as (typeof db.collections)[string]
const list = tasks.query({ limit: 50 })
list.subscribe(({ rows }) => {
  document.body.textContent = rows.map(({ title, votes }) => `${title} ${votes}`).join('\n')
})

function write(n: number): Promise<unknown> {
  const [kind, ten] = [n % 10, Math.floor(n / 10)]
  const edited = 1 + (n % (FIRST_TASKS / 2 - 1))
  if (kind < VOTES_IN_TEN) return tasks.update(0, { votes: increment(1) })
  if (kind < 6) return tasks.update(edited, { title: `Edit ${n}`, status: 'doing' })
  if (kind < 7) return tasks.update(edited, { labels: add(`label ${ten % 5}`) })
  if (kind < 9) return tasks.insert(newTask(FIRST_TASKS + n))
  return tasks.delete(FIRST_TASKS - 1 - ten)
}

/** Resolves with the time at which a condition first holds. `subscribe` tells when to look. */
function timeWhen(subscribe: Watchable<unknown>['subscribe'], holds: () => boolean): Promise<number> {
  return new Promise((resolve) => subscribe(() => holds() && resolve(performance.now())))
}

const outbox = {
  async fill(count: number): Promise<void> {
    await list.once()
    for (let n = 0; n < count; n++) await write(n)
    if (db.status.pendingWrites !== count) throw new Error(`${db.status.pendingWrites} writes are unsent`)
  },

  /** Returns the time until the server has accepted every write, and until all are confirmed. */
  async drain() {
    requests = 0
    const began = performance.now()
    db.retry()
    const accepted = await timeWhen(
      (listener) => db.onStatus(listener),
      () => db.status.pendingWrites === 0,
    )
    const confirmed = await timeWhen(
      db.writes.subscribe,
      () => db.writes.current.complete && db.writes.current.rows.length === 0,
    )
    return {
      accepted: accepted - began,
      confirmed: confirmed - began,
      requests,
      votes: list.current.rows[0]?.votes,
    }
  },
}

declare global {
  var offlineWrites: typeof outbox
}
globalThis.offlineWrites = outbox
