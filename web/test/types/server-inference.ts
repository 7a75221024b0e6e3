// The handler's functions get the pool's own client, and whatever the handler is called with.

import { createServer, type IncomingMessage } from 'node:http'
import pg from 'pg'
import { createUploadHandler, toNodeListener } from 'tabstep/server'

const pool = new pg.Pool()
const tables = { todos: { name: 'todos', key: ['id'], columns: ['title'] } } as const

const plain = createUploadHandler({
  pool,
  tables,
  authenticate: (request) => request.headers.get('user'),
  authorize(tx) {
    tx satisfies pg.PoolClient
    // @ts-expect-error The client is not `any`.
    tx.noSuchMethod()
  },
  actions: {
    nothing: async (tx) => void tx.escapeLiteral(''),
    keys: async () => ({ keys: [{ collection: 'todos', from: { id: -1 }, to: { id: 1 } }] }),
    // @ts-expect-error A key needs its collection.
    wrong: async () => ({ keys: [{ from: { id: -1 }, to: { id: 1 } }] }),
  },
})
plain satisfies (request: Request) => Promise<Response>
createServer(toNodeListener(plain))

type SignedIn = IncomingMessage & { user: string }
const withSession = createUploadHandler({
  pool,
  tables,
  authenticate: (_request, incoming: SignedIn) => incoming.user,
  authorize() {},
})
// @ts-expect-error Node's own request has no user.
createServer(toNodeListener(withSession))
