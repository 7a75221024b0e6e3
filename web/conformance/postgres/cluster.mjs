import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import pg from 'pg'

/**
 * Creates an empty database in the cluster that `postgres.mjs run` started, with these defaults for its
 * settings. Returns its `url`, and `connect`, whose clients last until the end of the test.
 */
export async function createDatabase(t, settings = {}) {
  assert.ok(process.env.TABSTEP_TEST_POSTGRES, 'run this under: node web/scripts/postgres.mjs run')
  const connectTo = async (url) => {
    const client = new pg.Client(url)
    await client.connect()
    t.after(() => client.end())
    return client
  }
  const url = new URL(process.env.TABSTEP_TEST_POSTGRES)
  const name = `test_${randomUUID().slice(0, 8)}`
  const admin = await connectTo(url.href)
  await admin.query(`CREATE DATABASE ${name}`)
  for (const [setting, value] of Object.entries(settings)) {
    await admin.query(`ALTER DATABASE ${name} SET ${setting} = '${value}'`)
  }
  url.pathname = name
  return { url: url.href, connect: () => connectTo(url.href) }
}
