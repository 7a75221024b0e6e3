import { startServer } from '../harness.mjs'
import { createDatabase } from './cluster.mjs'

/** Starts a server on a new database. Its `commit` runs SQL and returns the transaction's id. */
export async function startDatabase(t, schema, ...flags) {
  const { url, connect } = await createDatabase(t)
  const database = await connect()
  const commit = async (sql) =>
    (await database.query(`${sql}; SELECT pg_current_xact_id()::text::int4 AS txid`)).at(-1).rows[0]
  await commit(schema)
  return { ...(await startServer(t, '--postgres', url, ...flags)), commit }
}
