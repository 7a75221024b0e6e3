import { collection, createDatabase, electric } from 'tabstep'
import { ISSUES, NEWEST } from '../../../test/fixture/issues.js'
import { params, record } from '../probe.js'

record.start(async () => {
  const mode = params.get('mode') as 'eager' | 'on-demand' | 'progressive'
  const search = params.getAll('search') as ('title' | 'description')[]
  const source = electric({ url: '/v1/shape', params: { table: 'issues' }, mode })
  const db = createDatabase({
    name: 'bench',
    collections: {
      issues: collection({
        key: 'id',
        columns: ISSUES.columns,
        indexes: [['status', 'updated_at']],
        search,
        source,
      }),
    },
    async upload(write, { signal }) {
      const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(write), signal })
      if (!response.ok) throw new Error(await response.text())
      return { txid: (await response.json()).txid }
    },
  })
  const { issues } = db.collections

  issues.query({ ...NEWEST, orderBy: { updated_at: 'desc' } }).subscribe(({ rows, provisional, error }) => {
    if (error) return record.fail(error)
    record.show(rows, provisional)
    // A query hears of a change only after the store has committed it.
    if (rows[0] && !provisional) record.stored(rows[0].title)
  })
  issues.onStatus(({ state, replacing }) => {
    if (state === 'ready' && !replacing) record.whole()
  })
  await db.ready

  return {
    count: async () => Number((await db.sql<{ n: number }>`select count(*) n from issues`.once())[0]?.n),
    insert: async (issue) => (await issues.insert(issue)).confirmed,
  }
})
