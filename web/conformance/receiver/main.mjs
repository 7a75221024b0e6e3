// Serves the Node upload handler, as main.go does the Go one.
import { createServer } from 'node:http'
import pg from 'pg'
import { authorize } from '../../examples/upload/rules.js'
import { uploadHandler } from '../../examples/upload/upload.js'

const [connectionString, tables] = process.argv.slice(2)
const handler = uploadHandler({
  pool: new pg.Pool({ connectionString }).on('error', console.error),
  tables: JSON.parse(tables),
  authenticate: (request) => request.headers['test-user'],
  async authorize(tx, user, op) {
    if (op.collection === 'todos') await authorize(tx, user, op)
    if (user !== 'dawdler') return
    // This user waits until Postgres hangs up, between two queries.
    const ended = new Promise((resolve) => tx.once('end', resolve))
    await tx.query('SET LOCAL idle_in_transaction_session_timeout = 1')
    await ended
  },
})
const server = createServer(handler)
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
process.stdin.resume().on('end', () => process.exit())
