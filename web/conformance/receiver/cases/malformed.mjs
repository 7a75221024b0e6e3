// Writes that must be refused, because to apply a part of them would be to misread them.
import assert from 'node:assert/strict'
import { HOSTILE } from '../schema.mjs'
import { accepted, change, insert, item, referring, refused, remove, update, upsert } from '../writes.mjs'

const row = insert('typed', 1, { int4: 1, 'text[]': ['a'] })
const vote = change('typed', 1, { int4: { increment: 1 } })
const rename = update('typed', 1, { text: 'new' })
const NAMES = [HOSTILE, '__proto__', 'constructor', '\0', '']

export const version2Server = {
  async 'a body of version 1 cannot have what version 2 adds'({ send, rows }) {
    for (const op of [
      vote,
      { ...rename, expect: { int4: 1 } },
      upsert('typed', 1),
      referring(rename, 'text', 'lists'),
    ]) {
      refused(await send([row, op], { v: 1 }), /version/)
    }
    refused(await send([row], { v: 1, action: 'record' }), /version/)
    refused(await send([row], { v: 1, args: {} }), /version/)
    assert.deepEqual(await rows('SELECT id FROM typed'), [])
  },

  async 'an op that is not understood in full is refused'({ send, rows }) {
    const changing = (column, relatives) =>
      relatives.map((relative) => change('typed', 1, { [column]: relative }))
    for (const op of [
      { ...rename, unless: { int4: 1 } },
      { ...rename, expect: null },
      { ...vote, values: { int4: 5 } },
      { ...insert('typed', 2), changes: vote.changes },
      { ...upsert('typed', 1), changes: vote.changes },
      { ...remove('typed', 1), changes: vote.changes },
      { ...insert('typed', 2), expect: { int4: 1 } },
      { ...upsert('typed', 1), expect: { int4: 1 } },
      ...['values', 'changes', 'expect', 'refs'].flatMap((field) =>
        [0, 7, []].map((bad) => ({ ...rename, [field]: bad })),
      ),
      ...[null, 'lists', {}].map((ref) => ({ ...rename, refs: { text: ref } })),
      ...changing('int4', [null, 1, {}, { multiply: 2 }, { increment: 1, add: [] }]),
      ...changing(
        'int4',
        NAMES.map((name) => ({ [name]: 1 })),
      ),
      ...changing(
        'int4',
        [null, true, [1], {}].map((increment) => ({ increment })),
      ),
      ...changing(
        'text[]',
        [null, 'a', {}, [null], [['a']], ['\0']].flatMap((bad) => [{ add: bad }, { remove: bad }]),
      ),
      ...changing(
        'jsonb',
        [null, [], 'a', 1, { a: '\0' }].map((merge) => ({ merge })),
      ),
    ]) {
      const { status, text } = await send([row, op])
      assert.equal(status, 422, `${JSON.stringify(op)}: ${text}`)
    }
    assert.deepEqual(await rows('SELECT id FROM typed'), [])
    accepted(await send([row, vote, rename]))
  },

  async 'no name from a client becomes SQL'({ send }) {
    for (const name of NAMES) {
      refused(await send([row, change('typed', 1, { [name]: { increment: 1 } })]), /column/)
      refused(await send([row, { ...rename, expect: { [name]: null } }]), /column/)
      refused(await send([row, upsert('typed', 1, { [name]: 1 })]), /column/)
      refused(await send([row, referring(rename, name, name)]), /column|temporary key/)
    }
  },
}

export const libraries = {
  async 'a column that is not listed can be neither changed nor expected'({ send }) {
    refused(await send([item(1), change('items', 1, { admin: { increment: 1 } })]), /the column "admin"/)
    refused(await send([item(1), change('items', 1, { id: { increment: 1 } })]), /the column "id"/)
    refused(await send([item(1), { ...remove('items', 1), expect: { admin: null } }]), /the column "admin"/)
  },

  async 'a listed column that awaits a migration may be changed later'({ send }) {
    assert.equal((await send([change('items', 1, { unmigrated: { increment: 1 } })])).status, 503)
    assert.equal((await send([{ ...remove('items', 1), expect: { unmigrated: 1 } }])).status, 503)
  },
}
