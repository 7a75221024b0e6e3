// Plain writes, which the released example handlers take too.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { follow, startServer } from '../../harness.mjs'
import { HOSTILE, samples } from '../schema.mjs'
import { accepted, insert, item, refused, remove, untilWaiting, update } from '../writes.mjs'

export const anyServer = {
  async 'the txid is the one that the stream reports'({ upload, database }, t) {
    const client = follow(t, await startServer(t, '--postgres', database), { table: 'items' })
    await client.until()
    const ops = [item(1), item(2), update('items', 1, { label: 'new' }), remove('items', 2)]
    const changes = await client.transaction(accepted(await upload(ops)))
    assert.deepEqual(
      changes.map(({ headers }) => headers.operation),
      ops.map(({ op }) => op),
    )
    assert.deepEqual(client.rows(), [{ id: 1, label: 'new', admin: null, parent: null }])
  },

  async 'every type arrives as it was sent'({ upload, rows }) {
    let id = 0
    const check = async (column, value, expected, text) => {
      const values = { [column]: value }
      const [first, second] = [++id, ++id]
      const ops = [insert('typed', first, values), insert('typed', second), update('typed', second, values)]
      accepted(await upload(ops))
      const query = `SELECT "${column}"::text, (${expected})::text FROM typed WHERE id >= ${first}`
      const stored = await rows(query, text)
      assert.equal(stored.length, 2)
      for (const [got, want] of stored) assert.equal(got, want, column)
    }
    for (const [type, pairs] of Object.entries(samples)) {
      await check(type, null, `$1::${type}`, null)
      for (const [value, text] of pairs) {
        await check(type, value, `$1::${type}`, text)
        await check(`${type}[]`, [value, null], `ARRAY[$1::${type}, NULL]`, text)
      }
    }
    await check('jsonb', [[1], 2], '$1::jsonb', '[[1], 2]')
    await check('int4[]', [[1], [2]], '$1::int4[]', '{{1},{2}}')
    await check('text[]', [], '$1::text[]', '{}')
  },

  async 'a write that changes nothing is accepted'({ upload, rows }) {
    accepted(await upload([item(1)]))
    accepted(await upload([]))
    accepted(await upload([update('items', 1, {}), update('items', 9, { label: 'x' }), remove('items', 9)]))
    assert.deepEqual(await rows('SELECT id, label FROM items'), [[1, 'item 1']])
  },

  async 'a repeat gets the first answer'({ upload, rows }) {
    const first = accepted(await upload([item(1)], { id: 'good' }))
    const refusal = await upload([item(1)], { id: 'bad' })
    refused(refusal, /duplicate key/)
    assert.notDeepEqual(accepted(await upload([remove('items', 1)])), first)
    assert.deepEqual(accepted(await upload([item(1)], { id: 'good' })), first)
    assert.deepEqual(await upload([item(1)], { id: 'bad' }), refusal)
    assert.deepEqual(await rows('SELECT * FROM items'), [])
  },

  async 'concurrent repeats get one answer'({ upload, rows, connect }) {
    const blocker = await connect()
    for (const [id, status] of Object.entries({ raced: 200, 'raced-duplicate': 422 })) {
      // The first upload waits for the table, and the others for the first.
      await blocker.query('BEGIN; LOCK items')
      const uploads = Array.from({ length: 5 }, () => upload([item(1)], { id }))
      await untilWaiting(rows, uploads.length)
      await blocker.query('COMMIT')
      const answers = await Promise.all(uploads)
      for (const answer of answers) assert.deepEqual(answer, { status, text: answers[0].text })
    }
    assert.deepEqual(await rows('SELECT id FROM items'), [[1]])
  },
}

export const anyHandler = {
  // tabstep-dev refuses such a key instead. A browser never sends one.
  async 'a null key finds no row'({ upload, rows }) {
    accepted(await upload([item(1), remove('items', null)]))
    assert.deepEqual(await rows('SELECT id FROM items'), [[1]])
  },

  async 'odd names, compound keys, defaults and domains work'({ upload, rows }) {
    const op = (op, order, values) => ({ collection: 'odd', op, key: { 'a"b': HOSTILE, order }, values })
    const inserts = ['1', '2', '3'].map((order) => op('insert', order, { 'a"b': HOSTILE, order }))
    accepted(await upload([...inserts, op('update', '2', { 'x; --': HOSTILE }), op('delete', '3', {})]))
    assert.deepEqual(await rows('SELECT * FROM "odd ""one""" ORDER BY 2'), [
      [HOSTILE, '1', null, 'given'],
      [HOSTILE, '2', HOSTILE, 'given'],
    ])
  },

  async 'what can never succeed is refused, and none of it is kept'({ upload, rows }) {
    const names = [HOSTILE, '__proto__', 'constructor', '\0', '']
    for (const [op, reason] of [
      ...[...names, 'tabstep_writes', 'ITEMS'].map((name) => [insert(name, 2), /the collection/]),
      ...[...names, 'admin', 'id'].map((name) => [update('items', 1, { [name]: true }), /the column/]),
      ...[{}, null, { label: 'item 1' }, { id: 1, admin: true }].map((key) => [
        { ...remove('items'), key },
        /the key must be/,
      ]),
      [insert('items', 2, { label: 'x', admin: true }), /the column "admin"/],
      [{ ...remove('items', 1), op: 'truncate' }, /no op "truncate"/],
      [null, /the collection|an op must be a JSON object/],
      [remove('items', '1 OR true'), /invalid input syntax/],
      [item(2 ** 31), /out of range/],
      [item(1, 'again'), /duplicate key/],
      [item(2, null), /not-null/],
      [item(2, ''), /check constraint/],
      [item(2, 'a\0b'), /Unicode/],
      [item(2, '\ud800'), /json/],
      [item(2, randomBytes(9000).toString('hex')), /index row/],
      [item(2, 'forbidden'), /^no such label$/],
      [update('items', 1, { parent: 9 }), /foreign key/],
    ]) {
      refused(await upload([item(1), op]), reason)
    }
    assert.deepEqual(await rows('SELECT * FROM items'), [])
  },

  async 'a body that is no write, or too large, is refused'({ post, upload, isExample }) {
    const spoilt = (fault) => JSON.stringify({ v: 1, id: 'a', ops: [], ...fault })
    for (const [body, reason] of [
      ...['', '{', '[', 'null'].map((body) => [body, /JSON/]),
      ...[3, '1'].map((v) => [spoilt({ v }), /not a write of version 1 or 2/]),
      ...['', 7, '\0', 'a b', 'x'.repeat(201)].map((id) => [spoilt({ id }), /^id must be/]),
      ...[null, {}].map((ops) => [spoilt({ ops }), /^ops is missing/]),
    ]) {
      refused(await post(body), isExample ? /not a write/ : reason)
    }
    const full = '{"v":1,"id":"full","ops":[]}'.padEnd(1 << 20)
    accepted(await post(full))
    refused(await post(`${full} `), /larger than/)
    refused(await upload([item(1, 'x'.repeat(16 << 20))]), /larger than/)
  },

  async 'generated columns, a view with a check and a failed assertion are refusals'({ upload, rows }) {
    refused(await upload([insert('made', 1, {})]), /non-DEFAULT value into column "id"/)
    refused(await upload([update('made', 1, { double: 3 })]), /can only be updated to DEFAULT/)
    refused(await upload([insert('positive', -1, {})]), /check option/)
    await rows('INSERT INTO trouble VALUES ($1)', "DO $$ BEGIN ASSERT false, 'never'; END $$")
    refused(await upload([item(1, 'trouble')]), /never/)
  },

  async 'what may succeed later gets a 503, and is not remembered'({ upload, rows }) {
    const attempt = () => upload([item(1), item(2, 'trouble')], { id: 'retried' })
    for (const sql of [
      'DO $$ BEGIN RAISE deadlock_detected; END $$',
      'DO $$ BEGIN RAISE disk_full; END $$',
      'SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)',
    ]) {
      await rows('INSERT INTO trouble VALUES ($1)', sql)
      assert.equal((await attempt()).status, 503, sql)
      await rows('DELETE FROM trouble')
    }
    assert.equal((await upload([item(1)], { user: 'dawdler' })).status, 503)
    assert.equal((await upload([update('items', 1, { unmigrated: 1 })])).status, 503)
    assert.deepEqual(await rows('SELECT * FROM items'), [])
    accepted(await attempt())
    assert.deepEqual(await rows('SELECT id FROM items ORDER BY id'), [[1], [2]])
  },

  async 'users write only what they may, under ids of their own'({ upload, rows }) {
    const todo = (id, owner) => insert('todos', id, { owner, title: 'first' })
    assert.equal((await upload([todo(1, 'wren')], { id: 'shared', user: '' })).status, 401)
    accepted(await upload([todo(1, 'wren')], { id: 'shared' }))
    accepted(await upload([todo(2, 'lynx')], { id: 'shared', user: 'lynx' }))
    for (const op of [
      todo(3, 'lynx'),
      update('todos', 1, { owner: 'lynx' }),
      update('todos', 2, { owner: 'wren' }),
      update('todos', 2, { title: 'taken' }),
      remove('todos', 2),
      remove('todos', 9),
    ]) {
      refused(await upload([update('todos', 1, { title: 'lost' }), op]), /not yours$/)
    }
    // The key that was authorised is the key that is written.
    accepted(await upload([{ ...todo(9, 'wren'), key: { id: 3 } }, update('todos', 3, { title: 'second' })]))
    assert.deepEqual(await rows('SELECT * FROM todos ORDER BY id'), [
      [1, 'wren', 'first'],
      [2, 'lynx', 'first'],
      [3, 'wren', 'second'],
    ])
  },
}

export const examples = {
  async 'a body of version 2 and a batch are refused, and change nothing'({ post, rows }) {
    const plain = { v: 1, id: 'unread', meta: null, ops: [item(1)] }
    for (const body of [{ ...plain, v: 2 }, [plain], []]) {
      refused(await post(JSON.stringify(body)), /^the body is not a write of version 1$/)
    }
    assert.deepEqual(await rows('SELECT * FROM items'), [])
    assert.deepEqual(await rows("SELECT * FROM tabstep_writes WHERE id = 'unread'"), [])
  },
}
