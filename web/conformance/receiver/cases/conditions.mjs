// Ops that depend on what is stored: expect, upsert and rejectMissing.
import assert from 'node:assert/strict'
import { HOSTILE, samples } from '../schema.mjs'
import { accepted, change, insert, item, refused, remove, untilWaiting, update, upsert } from '../writes.mjs'

const expecting = (op, expect) => ({ ...op, expect })

export const version2Server = {
  async 'an update or a delete needs the values that it expects'({ send, rows }) {
    accepted(await send([item(1, 'doing')]))
    const ops = [update('items', 1, {}), update('items', 1, { label: 'doing' }), remove('items', 1)]
    for (const op of ops) {
      for (const expect of [{ label: HOSTILE }, { label: null }, { label: 'doing', parent: 1 }]) {
        refused(await send([item(2), expecting(op, expect)]), /expect/)
      }
      refused(await send([expecting({ ...op, key: { id: 9 } }, { parent: null })]), /gone/)
    }
    assert.deepEqual(await rows('SELECT id, label FROM items'), [[1, 'doing']])
    for (const op of ops) accepted(await send([expecting(op, { label: 'doing', parent: null })]))
    assert.deepEqual(await rows('SELECT * FROM items'), [])
  },

  async 'every type can be expected, but JSON only to be null'({ send, rows }) {
    const attempt = (column, stored, expected) =>
      send([insert('typed', 1, { [column]: stored }), expecting(remove('typed', 1), { [column]: expected })])
    for (const [type, pairs] of Object.entries(samples)) {
      accepted(await attempt(type, null, null))
      for (const [value] of pairs) {
        refused(await attempt(type, value, null), /expect/)
        refused(await attempt(type, null, value), /expect/)
        for (const answer of [
          await attempt(type, value, value),
          await attempt(`${type}[]`, [value], [value]),
        ]) {
          if (type.startsWith('json')) refused(answer, /null/)
          else accepted(answer)
        }
      }
    }
    await rows(`INSERT INTO typed (id, json, jsonb) VALUES (1, 'null', 'null')`)
    accepted(await send([expecting(remove('typed', 1), { json: null, jsonb: null })]))
    const place = { place: '(1,2)' }
    refused(await send([insert('special', 1, place), expecting(remove('special', 1), place)]), /column/)
  },

  async 'an expectation is judged after a wait for the row'({ send, rows, connect }) {
    accepted(await send([item(1)]))
    const blocker = await connect()
    for (const op of [update('items', 1, { label: 'mine' }), update('items', 1, {}), remove('items', 1)]) {
      await rows("UPDATE items SET label = 'free'")
      await blocker.query("BEGIN; UPDATE items SET label = 'taken'")
      const upload = send([expecting(op, { label: 'free' })])
      try {
        await untilWaiting(rows, 1)
      } finally {
        await blocker.query('COMMIT')
      }
      refused(await upload, /expect/)
    }
  },

  async 'an expectation is of the value before the change'({ send, rows }) {
    const vote = expecting(change('typed', 1, { int4: { increment: 1 } }), { int4: 5 })
    accepted(await send([insert('typed', 1, { int4: 5 }), vote]))
    refused(await send([vote]), /expect/)
    assert.deepEqual(await rows('SELECT int4 FROM typed'), [[6]])
  },

  async 'an upsert inserts, or else sets only its columns'({ send, rows }) {
    accepted(await send([upsert('typed', 1, { int4: 1, text: 'kept' }), upsert('typed', 2)]))
    accepted(await send([upsert('typed', 1, { int4: null, bool: true }), upsert('typed', 1)]))
    assert.deepEqual(await rows('SELECT id, int4, text, bool FROM typed ORDER BY id'), [
      [1, null, 'kept', true],
      [2, null, null, null],
    ])
    refused(await send([item(1, 'same'), upsert('items', 2, { label: 'same' })]), /duplicate key/)
  },

  async 'an upsert that races an insert sets its columns'({ send, rows, connect }) {
    const blocker = await connect()
    await blocker.query("BEGIN; INSERT INTO typed (id, int4, text) VALUES (1, 1, 'kept')")
    const upload = send([upsert('typed', 1, { int4: 2 })])
    try {
      await untilWaiting(rows, 1)
    } finally {
      await blocker.query('COMMIT')
    }
    accepted(await upload)
    assert.deepEqual(await rows('SELECT int4, text FROM typed'), [[2, 'kept']])
  },
}

export const libraries = {
  async "a constraint's refusal is in the app's words, if it has any"({ send }) {
    const room = (id, name) => insert('rooms', id, { name })
    accepted(await send([room(1, 'hall')]))
    refused(await send([room(2, 'hall')], { id: 'again' }), /^That name is taken\.$/)
    refused(await send([], { id: 'again' }), /^That name is taken\.$/)
    refused(await send([room(2, 'the long hall')]), /^That name is too long\.$/)
    refused(await send([room(2, '')]), /check constraint "constructor"/)
  },

  async 'rejectMissing rejects an update of a row that is gone, but not a delete'({ send, upload }) {
    accepted(await send([item(1)]))
    const ops = (id) => [
      update('strict_items', id, { label: 'new' }),
      update('strict_items', id, {}),
      change('strict_items', id, { parent: { increment: 1 } }),
    ]
    for (const op of ops(9)) refused(await send([op]), /gone/)
    refused(await upload([update('strict_items', 9, { label: 'new' })]), /gone/)
    accepted(await send([...ops(1), remove('strict_items', 9)]))
  },

  async 'an upsert is authorised, and takes odd names'({ send, rows }) {
    await rows("INSERT INTO todos VALUES (70, 'lynx', 'theirs')")
    refused(await send([upsert('todos', 70, { owner: 'wren' })]), /not yours/)
    const key = { 'a"b': 'upserted', order: '1' }
    const op = (text) => ({ collection: 'odd', op: 'upsert', key, values: { ...key, 'x; --': text } })
    accepted(
      await send([
        op('first'),
        op(HOSTILE),
        expecting({ ...op(), op: 'delete', values: {} }, { 'x; --': HOSTILE }),
      ]),
    )
  },
}
