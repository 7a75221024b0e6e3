// Named actions. main.mjs and library.go define the same ones.
import assert from 'node:assert/strict'
import { HOSTILE } from '../schema.mjs'
import { accepted, create, insert, item, refused } from '../writes.mjs'

export const libraries = {
  async 'an action runs once, in place of the ops and of authorize'({ send, rows }) {
    const fields = { id: 'acted', user: 'watched', action: 'record', args: [HOSTILE], meta: { from: 'menu' } }
    const ops = [item(1), insert('unlisted', 2)]
    const first = accepted(await send(ops, fields))
    assert.deepEqual(accepted(await send(ops, fields)), first)
    const call = { user: 'watched', args: [HOSTILE], meta: { from: 'menu' }, keys: [{ id: 1 }, { id: 2 }] }
    assert.deepEqual(await rows('SELECT call FROM calls'), [[call]])
    assert.deepEqual(await rows('SELECT * FROM items'), [])
  },

  async 'an action needs no ops and no args'({ send, rows }) {
    assert.deepEqual(Object.keys(accepted(await send([], { action: 'record' }))), ['txid'])
    assert.deepEqual(await rows('SELECT call FROM calls'), [
      [{ user: 'wren', args: null, meta: null, keys: [] }],
    ])
  },

  async "an action's refusal is final, and undoes its work"({ send, rows }) {
    const refusal = await send([], { id: 'declined', action: 'refuse', args: HOSTILE })
    assert.deepEqual(refusal, { status: 422, text: HOSTILE })
    assert.deepEqual(await send([], { id: 'declined', action: 'record' }), refusal)
    refused(await send([], { action: 'refuse', args: 'a\0b' }), /^a.?b$/)
    refused(await send([], { action: 'refuse', args: '' }), /^the server refused the write$/)
    refused(await send([], { action: 'addItem', args: { label: '' } }), /check constraint/)
    refused(await send([], { action: 'addItem', args: { label: 'orphan', parent: 9 } }), /foreign key/)
    assert.deepEqual(await rows('SELECT place FROM calls UNION SELECT id FROM items'), [])
  },

  async "an action's other errors may pass, and are not told"({ send, rows }) {
    const { status, text } = await send([], { id: 'failed', action: 'fail' })
    assert.deepEqual([status, text.trim()], [503, 'try again later'])
    assert.deepEqual(await rows('SELECT * FROM calls'), [])
    accepted(await send([], { id: 'failed', action: 'record' }))
  },

  async "an action's keys are returned, to a repeat too"({ send }) {
    const upload = () => send([create('lists', -7)], { id: 'listed', action: 'addList' })
    const first = accepted(await upload())
    assert.deepEqual(first.keys, [{ collection: 'lists', from: { id: -7 }, to: { id: 1 } }])
    assert.deepEqual(accepted(await upload()), first)
  },

  async 'an unknown action is refused, and its ops are not applied'({ send, rows }) {
    for (const action of [
      'missing',
      'constructor',
      '__proto__',
      'toString',
      HOSTILE,
      '\0',
      '',
      7,
      ['record'],
    ]) {
      refused(await send([item(1)], { action }), /action/)
    }
    assert.deepEqual(await rows('SELECT * FROM items'), [])
  },
}
