// TanStack DB on Electric, with SQLite persistence and the coordinator for several tabs.

import {
  BrowserCollectionCoordinator,
  createBrowserWASQLitePersistence,
  openBrowserWASQLiteOPFSDatabase,
  type PersistedCollectionPersistence,
  persistedCollectionOptions,
} from '@tanstack/browser-db-sqlite-persistence'
import { BTreeIndex, createCollection, createLiveQueryCollection, eq } from '@tanstack/db'
import { type ElectricCollectionUtils, electricCollectionOptions } from '@tanstack/electric-db-collection'
import { type Issue, params, record } from '../../pages/probe.js'

const SCHEMA_VERSION = 1

/** Long enough that a write made during a first sync is not rolled back. */
const CONFIRM_MS = 120_000

/** Nothing public says when rows are on disk, so this listens to the adapter's commits. */
function watchCommits(persistence: PersistedCollectionPersistence): void {
  const scope = { collectionId: 'issues', mode: 'sync-present', schemaVersion: SCHEMA_VERSION } as const
  const { adapter } = persistence.resolvePersistenceForCollection?.(scope) ?? persistence
  const apply = adapter.applyCommittedTx.bind(adapter)
  let stored = 0
  adapter.applyCommittedTx = async (id, tx) => {
    await apply(id, tx)
    stored += tx.mutations.length
    if (stored >= Number(params.get('rows'))) record.whole()
    const last = tx.mutations.at(-1)
    if (last) record.stored(`${last.value.title}`)
  }
}

async function upload(values: Issue): Promise<number> {
  const ops = [{ collection: 'issues', op: 'insert', key: { id: values.id }, values }]
  const body = JSON.stringify({ v: 1, id: crypto.randomUUID(), meta: null, ops })
  const response = await fetch('/v1/writes', { method: 'POST', body })
  if (!response.ok) throw new Error(await response.text())
  return (await response.json()).txid
}

record.start(async () => {
  const database = await openBrowserWASQLiteOPFSDatabase({ databaseName: 'bench.sqlite' })
  const coordinator = new BrowserCollectionCoordinator({ dbName: 'bench' })
  const persistence = createBrowserWASQLitePersistence({ database, coordinator })
  watchCommits(persistence)

  const synced = electricCollectionOptions<Issue>({
    id: 'issues',
    getKey: (issue) => issue.id,
    syncMode: params.get('mode') as 'eager' | 'on-demand' | 'progressive',
    // Times stay Postgres's text, which sorts rightly by its bytes. That spares it both Dates and a collator.
    defaultStringCollation: { stringSort: 'lexical' },
    shapeOptions: { url: `${location.origin}/v1/shape`, params: { table: 'issues' } },
    onInsert: async ({ transaction }) => ({
      txid: await upload(transaction.mutations[0].modified),
      timeout: CONFIRM_MS,
    }),
  })
  const issues = createCollection(
    persistedCollectionOptions<Issue, string | number, never, ElectricCollectionUtils<Issue>>({
      ...synced,
      persistence,
      schemaVersion: SCHEMA_VERSION,
    }),
  )
  issues.createIndex((issue) => issue.updated_at, { indexType: BTreeIndex })

  const newest = createLiveQueryCollection((q) =>
    q
      .from({ issue: issues })
      .where(({ issue }) => eq(issue.status, 'open'))
      .orderBy(({ issue }) => issue.updated_at, 'desc')
      .limit(50),
  )
  // Stored rows are shown as they come. To wait for `ready` would be to wait for the network.
  newest.subscribeChanges(() => record.show(newest.toArray), { includeInitialState: true })

  return {
    async count() {
      const [entry] = await database.execute<{ table_name: string }>(
        'select table_name from collection_registry',
      )
      const [row] = await database.execute<{ n: number }>(`select count(*) n from "${entry?.table_name}"`)
      return Number(row?.n)
    },
    insert(issue) {
      const time = issue.updated_at.replace('T', ' ').replace('Z', '+00')
      return issues.insert({ ...issue, created_at: time, updated_at: time }).isPersisted.promise
    },
  }
})
