// What tabstep/server does before and around Postgres. postgres/upload.test.mjs tests its answers.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { compile } from './receiver/compile.mjs'

const bundle = compile('../../src/server/index.ts', 'server')
const { createUploadHandler, toNodeListener } = await import(pathToFileURL(bundle))

const todos = { name: 'todos', key: ['id'], columns: ['title'] }
const valid = {
  pool: { connect: () => Promise.reject(new Error('no connection')) },
  tables: { todos },
  authenticate: () => 'wren',
  authorize() {},
}
const upload = { method: 'POST', body: JSON.stringify({ v: 1, id: 'a', meta: null, ops: [] }) }

async function listen(t, listener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  t.after(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}/api/writes?from=test`
}

test('it imports nothing, and has none of the code for browsers', () => {
  const code = readFileSync(bundle, 'utf8')
  assert.doesNotMatch(code, /^import |\bimport\(|\brequire\(/m)
  assert.doesNotMatch(code, /^\/\/ .*src\/(?!server\/)/m)
})

test('a wrong option is named at creation', () => {
  const table = (fault) => ({ tables: { todos: { ...todos, ...fault } } })
  assert.throws(() => createUploadHandler(), /the options must be/)
  for (const [fault, problem] of [
    [{ pool: 'postgres://' }, /pool must be/],
    [{ tables: [todos] }, /tables must be/],
    [{ authenticate: undefined }, /authenticate must be/],
    [{ authorize: undefined }, /authorize must be/],
    [{ authorise() {} }, /no option authorise/],
    [{ onError: true }, /onError must be/],
    [{ actions: [] }, /actions must be/],
    [{ actions: { finish: 'finish' } }, /actions\.finish must be/],
    [{ tables: { todos: 'todos' } }, /tables\.todos must be/],
    [table({ name: '' }), /tables\.todos\.name must/],
    [table({ key: 'id' }), /tables\.todos\.key must/],
    [table({ key: [] }), /tables\.todos\.key must/],
    [table({ columns: ['title', 'title'] }), /tables\.todos\.columns must/],
    [table({ serverSetKey: true }), /tables\.todos\.serverSetKey must/],
    [table({ serverSetKey: ['title'] }), /serverSetKey has "title"/],
    [table({ serverSet: ['id'] }), /no option tables\.todos\.serverSet;/],
    [table({ rejectMissing: 'yes' }), /tables\.todos\.rejectMissing must/],
  ]) {
    assert.throws(() => createUploadHandler({ ...valid, ...fault }), { name: 'TypeError', message: problem })
  }
})

test("a fault of the server is a 503 that goes to onError, and never costs the user's write", async () => {
  async function readBodyFirst(request) {
    await request.text()
    return 'wren'
  }
  for (const [fault, problem] of [
    [{}, /no connection/],
    [{ authenticate: () => Promise.reject(new Error('no sessions')) }, /no sessions/],
    [{ authenticate: () => ({ id: 7 }) }, /as a string/],
    [{ authenticate: readBodyFirst }, /read already/],
  ]) {
    const errors = []
    const handler = createUploadHandler({ ...valid, ...fault, onError: (error) => errors.push(error) })
    const response = await handler(new Request('http://localhost/', upload))
    assert.deepEqual([response.status, await response.text()], [503, 'try again later'])
    assert.equal(response.headers.get('x-content-type-options'), 'nosniff')
    assert.equal(errors.length, 1)
    assert.match(errors[0].message, problem)
  }
})

test("under node:http, authenticate gets the Request and Node's own request", async (t) => {
  let seen
  function authenticate(request, incoming) {
    seen = [request.url, request.headers.get('cookie'), incoming.session]
  }
  const listener = toNodeListener(createUploadHandler({ ...valid, authenticate }))
  const url = await listen(t, (incoming, outgoing) =>
    listener(Object.assign(incoming, { session: 7 }), outgoing),
  )
  const response = await fetch(url, { ...upload, headers: { cookie: 'a=1' } })
  assert.deepEqual([response.status, await response.text()], [401, 'sign in first'])
  assert.equal(response.headers.get('content-type'), 'text/plain; charset=utf-8')
  assert.deepEqual(seen, [url, 'a=1', 7])
})

test('a body that a parser has taken is a 503, with the cure in its error', async (t) => {
  const errors = []
  const listener = toNodeListener(createUploadHandler({ ...valid, onError: (error) => errors.push(error) }))
  const url = await listen(t, async (incoming, outgoing) => {
    await text(incoming)
    await listener(incoming, outgoing)
  })
  assert.equal((await fetch(url, upload)).status, 503)
  assert.match(errors[0].message, /ahead of any body parser/)
})
