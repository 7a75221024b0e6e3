// Several writes in one request.
import assert from 'node:assert/strict'
import { accepted, change, create, insert, item, write } from '../writes.mjs'

const plain = (ops) => write(ops, { v: 1 })

export const version2Server = {
  async 'each write of a batch has a transaction and an outcome of its own'({
    batch,
    post,
    rows,
    isDevServer,
  }) {
    const writes = [
      plain([item(1)]),
      write([item(2), item(3, 'forbidden')]),
      { v: 3 },
      null,
      write([item(4)]),
      write([create('lists', -1)]),
    ]
    const outcomes = accepted(await batch(writes))
    const [first, rejection, unknown, empty, second, keyed] = outcomes
    assert.deepEqual(rejection, { rejected: isDevServer ? 'ops[1]: no such label' : 'no such label' })
    assert.match(unknown.rejected, /version 1 or 2/)
    assert.match(empty.rejected, /must be a JSON object/)
    assert.ok(first.txid < second.txid && second.txid < keyed.txid)
    assert.deepEqual(keyed.keys, [{ collection: 'lists', from: { id: -1 }, to: { id: 1 } }])
    assert.deepEqual(await rows('SELECT id FROM items ORDER BY id'), [[1], [4]])

    assert.deepEqual(accepted(await batch(writes)), outcomes)
    assert.deepEqual(accepted(await post(JSON.stringify(writes[0]))), first)
    assert.deepEqual(accepted(await batch([])), [])
  },

  async 'a batch of 250 writes is applied in order'({ batch, rows }) {
    const step = (from) =>
      write([{ ...change('typed', 1, { int4: { increment: 1 } }), expect: { int4: from } }])
    const steps = Array.from({ length: 249 }, (_, index) => step(index))
    const outcomes = accepted(await batch([plain([insert('typed', 1, { int4: 0 })]), ...steps]))
    assert.equal(new Set(outcomes.map(({ txid }) => txid)).size, 250)
    assert.deepEqual(await rows('SELECT int4 FROM typed'), [[249]])
  },

  async 'a failure that may pass ends the list, or is a 503 if it comes first'({ batch, rows }) {
    const writes = [write([item(1)]), write([item(2, 'trouble')]), write([item(3)])]
    await rows('INSERT INTO trouble VALUES ($1)', 'DO $$ BEGIN RAISE deadlock_detected; END $$')
    const outcomes = accepted(await batch(writes))
    assert.equal(outcomes.length, 1)
    assert.equal((await batch(writes.slice(1))).status, 503)
    assert.deepEqual(await rows('SELECT id FROM items'), [[1]])

    await rows('DELETE FROM trouble')
    assert.deepEqual(accepted(await batch(writes))[0], outcomes[0])
    assert.deepEqual(await rows('SELECT id FROM items ORDER BY id'), [[1], [2], [3]])
  },
}

export const libraries = {
  async 'an array that is too large gets one rejection'({ post, batch, rows }) {
    const full = ` \n${JSON.stringify([write([item(1)]), write([item(2)])])}`.padEnd(1 << 20)
    for (const answer of [await post(`${full} `), await batch([write([item(1, 'x'.repeat(16 << 20))])])]) {
      assert.deepEqual(accepted(answer), [{ rejected: 'the write is larger than 1048576 bytes' }])
    }
    assert.deepEqual(await rows('SELECT * FROM items'), [])
    assert.equal(accepted(await post(full)).length, 2)
  },

  async 'a batch needs a user'({ batch }) {
    assert.equal((await batch([write([item(1)])], '')).status, 401)
  },
}
