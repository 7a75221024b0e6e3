// tabstep-dev and tabstep's own source could share a misreading of the protocol.
// Electric's client shares none with either, so it is the judge here.
import assert from 'node:assert/strict'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { follow, startServer } from './harness.mjs'

const table = 'todos'
const one = { id: 1, title: 'one', done: true, note: null }
const two = { id: 2, title: 'two', done: false, note: 'n' }
const edit = (op, row, key) => ({ table, op, row, key })
const commit = (server, ...changes) => server.dev('changes', { changes })
const operations = (messages) => messages.map(({ headers, value }) => [headers.operation, value])

async function startTodos(t, ...flags) {
  const server = await startServer(t, ...flags)
  const columns = { id: 'int4', title: 'text', done: 'bool', note: 'text?' }
  await server.dev('tables', { name: table, key: ['id'], columns })
  await commit(server, edit('insert', one), edit('insert', two))
  return server
}

async function synced(t, server, params = {}, position = {}) {
  const client = follow(t, server, { table, ...params }, position)
  await client.until()
  return client
}

test('a snapshot arrives whole over many chunks', async (t) => {
  const server = await startServer(t, '--demo', '1000', '--chunk-bytes', '10000')
  const client = await synced(t, server, { table: 'issues' })
  const brief = ({ id, title, updated_at }) => [id, title, updated_at]
  assert.equal(client.changes().length, 1000)
  assert.deepEqual(client.rows().map(brief), (await server.dev('rows?table=issues')).map(brief))
  const requests = await server.dev('requests?table=issues')
  assert.ok(requests.filter(({ changes }) => changes > 0).length > 40)
})

test('changes arrive live, a key change among them', async (t) => {
  const server = await startTodos(t)
  const client = await synced(t, server)
  const three = { ...one, id: 3 }
  for (const change of [
    edit('insert', three),
    edit('update', { id: 2, done: true, note: null }),
    edit('delete', { id: 1 }),
    edit('update', { id: 4 }, { id: 3 }),
  ]) {
    await client.transaction(await commit(server, change))
  }
  assert.deepEqual(client.rows(), [
    { ...two, done: true, note: null },
    { ...three, id: 4 },
  ])
  const requests = await server.dev(`requests?table=${table}`)
  assert.equal(requests.filter(({ live, changes }) => live && changes > 0).length, 4)
})

test('polls that time out do not end the stream', async (t) => {
  const server = await startTodos(t, '--poll-timeout', '20ms')
  const client = await synced(t, server)
  await client.until(
    () => client.messages.filter(({ headers }) => headers.control === 'up-to-date').length > 3,
  )
  await client.transaction(await commit(server, edit('delete', { id: 1 })))
  assert.deepEqual(client.rows(), [two])
})

test('a transaction spans responses, with no up-to-date inside it', async (t) => {
  const server = await startTodos(t, '--chunk-bytes', '1000')
  const client = await synced(t, server)
  const rows = Array.from({ length: 50 }, (_, i) => ({ ...one, id: 10 + i }))
  const messages = await client.transaction(await commit(server, ...rows.map((row) => edit('insert', row))))
  assert.deepEqual(client.rows(), [one, two, ...rows])
  assert.deepEqual(client.messages.slice(-51, -1), messages)
  assert.deepEqual(
    messages.filter(({ headers }) => headers.last),
    messages.slice(-1),
  )
  const requests = await server.dev(`requests?table=${table}`)
  assert.ok(requests.filter(({ changes }) => changes > 0).length > 5)
})

test('rows enter and leave a where with params', async (t) => {
  const server = await startTodos(t)
  const client = await synced(t, server, { where: 'done = $1 AND title LIKE $2', params: ['true', '%o%'] })
  assert.deepEqual(client.rows(), [one])
  const swap = await commit(
    server,
    edit('update', { id: 1, done: false }),
    edit('update', { id: 2, done: true }),
  )
  assert.deepEqual(operations(await client.transaction(swap)), [
    ['delete', { id: 1 }],
    ['insert', { ...two, done: true }],
  ])
})

test('columns limits both snapshot and changes', async (t) => {
  const server = await startTodos(t)
  const client = await synced(t, server, { columns: ['id', 'title'] })
  const updates = [edit('update', { id: 1, note: 'x' }), edit('update', { id: 2, title: 'deux', note: 'x' })]
  await client.transaction(await commit(server, ...updates))
  assert.deepEqual(operations(client.changes()), [
    ['insert', { id: 1, title: 'one' }],
    ['insert', { id: 2, title: 'two' }],
    ['update', { id: 2, title: 'deux' }],
  ])
})

test('replica=full sends whole rows and old values', async (t) => {
  const server = await startTodos(t)
  const client = await synced(t, server, { replica: 'full' })
  const receipt = await commit(server, edit('update', { id: 1, done: false }), edit('delete', { id: 2 }))
  const messages = await client.transaction(receipt)
  assert.deepEqual(operations(messages), [
    ['update', { ...one, done: false }],
    ['delete', two],
  ])
  assert.deepEqual(messages[0].old_value, { done: true })
})

test('must-refetch replaces the rows under a new handle', async (t) => {
  const server = await startTodos(t)
  const client = await synced(t, server)
  const handle = client.stream.shapeHandle
  await server.dev('expire', { table, changes: [edit('delete', { id: 1 })] })
  await client.until(() => client.messages.some(({ headers }) => headers.control === 'must-refetch'))
  assert.deepEqual(client.rows(), [two])
  assert.notEqual(client.stream.shapeHandle, handle)
  assert.ok(client.changes().every(({ headers }) => headers.operation === 'insert'))
})

for (const [signal, exitCode] of [
  ['SIGINT', 0],
  ['SIGTERM', 0],
  ['SIGKILL', null],
]) {
  test(`a client resumes from its offset after ${signal} and a restart`, async (t) => {
    const dir = await mkdtemp(join(tmpdir(), 'tabstep-conformance-'))
    t.after(() => rm(dir, { recursive: true }))
    const db = ['--db', join(dir, 'dev.db')]
    const first = await startTodos(t, ...db)
    const before = await synced(t, first)
    await before.transaction(await commit(first, edit('update', { id: 1, title: 'seen' })))
    const position = { offset: before.stream.lastOffset, handle: before.stream.shapeHandle }
    before.stop()
    await commit(first, edit('update', { id: 1, title: 'missed' }))
    assert.equal(await first.stop(signal), exitCode)

    const second = await startServer(t, ...db)
    await commit(second, edit('delete', { id: 2 }))
    const after = await synced(t, second, {}, position)
    assert.deepEqual(operations(after.changes()), [
      ['update', { id: 1, title: 'missed' }],
      ['delete', { id: 2 }],
    ])
  })
}

test('values parse alike from a snapshot and from a change', async (t) => {
  // Each is a type, what is sent, and what the client must make of it if that differs.
  const cases = [
    ['bool', true],
    ['bool', false],
    ['int2', -12],
    ['int8', '9007199254740993', 9007199254740993n],
    ['float4', 2.5],
    ['float8', '-Infinity', Number.NEGATIVE_INFINITY],
    ['numeric(8,2)', '10.50'],
    ['text', 'é "\\" \n 🦉'],
    ['text?', null],
    ['uuid', '0a000000-0000-4000-8000-00000000000b'],
    ['bytea', '\\x0aff'],
    ['jsonb', { a: [1, null] }],
    ['timestamptz', '2026-03-04T07:06:07.000251+02:00', '2026-03-04 05:06:07.000251+00'],
    ['date', '2026-03-04'],
    ['interval', 'P1DT2H'],
    ['mood', 'so-so'],
    ['text[]', ['a,b', 'say "hi"', 'back\\slash']],
    ['int4[]?', [1, null, 3]],
    ['int4[][]', [[1], [2]]],
    ['bool[]', [true, false]],
    ['text[]', []],
  ]
  const byColumn = (pick) => Object.fromEntries(cases.map((entry, i) => [`c${i}`, pick(entry)]))
  const sent = byColumn((entry) => entry[1])
  const parsed = byColumn((entry) => entry.at(-1))

  const server = await startServer(t)
  await server.dev('tables', {
    name: table,
    key: ['id'],
    columns: { id: 'int4', ...byColumn(([type]) => type) },
  })
  await commit(server, edit('insert', { id: 1, ...sent }))
  const client = await synced(t, server)
  await client.transaction(await commit(server, edit('insert', { id: 2, ...sent })))
  assert.deepEqual(client.rows(), [
    { id: 1, ...parsed },
    { id: 2, ...parsed },
  ])
})
