// Starts a server that takes uploads, on a database of its own.
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { startServer } from '../harness.mjs'
import { createDatabase } from '../postgres/cluster.mjs'
import { libraryTables, reset, schema, tables } from './schema.mjs'
import { write } from './writes.mjs'

/** Starts main.mjs or main.go with the `example` handler or the `library`. */
export async function startHandler(t, [program, ...args], handler) {
  const receiver = await startReceiver(t, async (database) => {
    const listed = handler === 'library' ? libraryTables : tables
    const child = spawn(program, [...args, handler, database, JSON.stringify(listed)])
    t.after(() => child.stdin.end())
    child.stderr.resume()
    const [url] = await once(createInterface(child.stdout), 'line', { signal: AbortSignal.timeout(10_000) })
    return url
  })
  return { ...receiver, isExample: handler === 'example' }
}

export async function startDevServer(t) {
  const receiver = await startReceiver(t, async (database) => {
    // The cases keep more uploads waiting at once than the default pool of a small machine holds.
    const { url } = await startServer(t, '--postgres', `${database}&pool_max_conns=10`)
    return `${url}/v1/writes`
  })
  return { ...receiver, isDevServer: true }
}

/** `serve` starts the server on the database, and returns the URL to upload to. */
async function startReceiver(t, serve) {
  // The handlers must not lean on the usual defaults.
  const { url: database, connect } = await createDatabase(t, {
    default_transaction_isolation: 'repeatable read',
    TimeZone: 'Asia/Tokyo',
    DateStyle: 'German',
  })
  const client = await connect()
  await client.query(schema)
  const url = await serve(database)

  const post = async (body, user = 'wren') => {
    const headers = { 'test-user': user }
    const response = await fetch(url, { method: 'POST', body, headers, signal: AbortSignal.timeout(10_000) })
    return { status: response.status, text: await response.text() }
  }
  return {
    database,
    connect,
    post,
    /** Uploads a write of version 1. */
    upload: (ops, { id = randomUUID(), user } = {}) => post(JSON.stringify(write(ops, { v: 1, id })), user),
    /** Uploads a write of version 2, which has these further fields. */
    send: (ops, { user, ...fields } = {}) => post(JSON.stringify(write(ops, fields)), user),
    batch: (writes, user) => post(JSON.stringify(writes), user),
    rows: async (text, ...values) => (await client.query({ text, values, rowMode: 'array' })).rows,
    reset: () => client.query(reset),
  }
}
