// Serves a Node upload handler, as main.go does a Go one.
import { createServer } from 'node:http'
import pg from 'pg'
import { authorize as authorizeTodo } from '../../examples/upload/rules.js'
import * as example from '../../examples/upload/upload.js'
import { createUploadHandler, Refusal, toNodeListener } from '../../src/server/index.js'

const [handler, connectionString, tables] = process.argv.slice(2)
const shared = {
  pool: new pg.Pool({ connectionString }).on('error', console.error),
  tables: JSON.parse(tables),
}

async function authorize(tx, user, op) {
  if (op.collection === 'todos') await authorizeTodo(tx, user, op)
  if (user !== 'dawdler') return
  // This user waits until Postgres hangs up, between two queries.
  const ended = new Promise((resolve) => tx.once('end', resolve))
  await tx.query('SET LOCAL idle_in_transaction_session_timeout = 1')
  await ended
}

const record = (tx, call) => tx.query('INSERT INTO calls (call) VALUES ($1)', [JSON.stringify(call)])

const actions = {
  async record(tx, { user, args, meta, ops }) {
    await record(tx, { user, args, meta, keys: ops.map((op) => op.key) })
  },
  async refuse(tx, { args }) {
    await record(tx, {})
    throw new Refusal(args)
  },
  async fail(tx) {
    await record(tx, {})
    throw new Error('a secret of the server')
  },
  async addItem(tx, { args }) {
    await tx.query('INSERT INTO items (id, label, parent) VALUES (1, $1, $2)', [args.label, args.parent])
  },
  async addList(tx, { ops }) {
    const { rows } = await tx.query('INSERT INTO lists DEFAULT VALUES RETURNING id')
    return { keys: [{ collection: 'lists', from: ops[0].key, to: rows[0] }] }
  },
}

const listeners = {
  example: () =>
    example.uploadHandler({ ...shared, authenticate: (request) => request.headers['test-user'], authorize }),
  library: () =>
    toNodeListener(
      createUploadHandler({
        ...shared,
        actions,
        constraintMessages: { one_name: 'That name is taken.', short_name: 'That name is too long.' },
        authenticate: (request) => request.headers.get('test-user'),
        async authorize(tx, user, op) {
          const { values, changes, expect = {} } = op
          if (user === 'watched') await record(tx, { values, changed: Object.keys(changes), expect })
          try {
            await authorize(tx, user, op)
          } catch (error) {
            throw error instanceof example.Refusal ? new Refusal(error.message) : error
          }
        },
      }),
    ),
}

const server = createServer(listeners[handler]())
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
process.stdin.resume().on('end', () => process.exit())
