// Temporary keys, and the real ones that the server puts in their place.
import assert from 'node:assert/strict'
import { serverSetKeys } from '../schema.mjs'
import { accepted, create, insert, item, referring, refused, remove, update, upsert } from '../writes.mjs'

function temporaryKeys(table) {
  if (table === 'uuid_keys') return [1, 2, 3].map((digit) => `00000000-0000-4000-8000-00000000000${digit}`)
  return table === 'serial_keys' ? [-1, -2, -3] : ['-1', '-2', '-3']
}

const inList = (op) => referring(op, 'list', 'lists')

export const version2Server = {
  async 'a chain of temporary keys gets real ones, of every type'({ send, rows }) {
    for (const table of Object.keys(serverSetKeys)) {
      const temporary = temporaryKeys(table)
      const [first, second, third] = temporary
      const child = (id, parent, title) => referring(create(table, id, { parent, title }), 'parent', table)
      const ops = [create(table, first), child(second, first, 'b'), child(third, second, 'c')]
      const { keys } = accepted(await send([...ops, update(table, first, { title: 'a' })]))
      // pg gives an int4 as a number, and an int8 or a numeric as a string, just as an op does.
      const stored = await rows(`SELECT id, parent::text, title FROM ${table} ORDER BY title`)
      const ids = stored.map(([id]) => id)
      assert.deepEqual(
        keys,
        temporary.map((id, index) => ({ collection: table, from: { id }, to: { id: ids[index] } })),
      )
      assert.deepEqual(stored, [
        [ids[0], null, 'a'],
        [ids[1], String(ids[0]), 'b'],
        [ids[2], String(ids[1]), 'c'],
      ])
    }
  },

  async 'a temporary key belongs to its collection, and matches as a number or a string'({ send, rows }) {
    const { keys } = accepted(
      await send([
        create('lists', -2),
        create('lists', -1),
        inList(create('cards', '-1', { list: '-1', title: '-1' })),
        update('lists', '-1', { title: 'renamed' }),
        remove('lists', -2),
      ]),
    )
    assert.deepEqual(keys.at(-1), { collection: 'cards', from: { id: '-1' }, to: { id: '1' } })
    assert.deepEqual(await rows('SELECT id, title, created_at IS NOT NULL FROM lists'), [
      [2, 'renamed', true],
    ])
    assert.deepEqual(await rows('SELECT * FROM cards'), [['1', 2, '-1']])
  },

  async 'a ref is replaced in key, values and expect'({ send, rows }) {
    accepted(await send([create('lists', -1), inList(create('cards', '-1', { list: -1 }))]))
    const pin = { list: -5, name: 'top' }
    const { keys } = accepted(
      await send([
        create('lists', -5),
        inList({ ...update('cards', '1', { list: -5 }), expect: { list: 1 } }),
        inList({ ...update('cards', '1', { title: 'moved' }), expect: { list: -5 } }),
        inList({ collection: 'pins', op: 'insert', key: pin, values: pin }),
        inList({ collection: 'pins', op: 'upsert', key: pin, values: { ...pin, title: 'pinned' } }),
      ]),
    )
    assert.deepEqual(keys, [{ collection: 'lists', from: { id: -5 }, to: { id: 2 } }])
    assert.deepEqual(await rows('SELECT * FROM cards'), [['1', 2, 'moved']])
    assert.deepEqual(await rows('SELECT * FROM pins'), [[2, 'top', 'pinned']])
  },

  async 'a composite key comes back whole'({ send, rows }) {
    const key = { list: -1, id: '-9' }
    const { keys } = accepted(
      await send([
        create('lists', -1),
        inList({ collection: 'lines', op: 'insert', key, values: { list: -1 } }),
        inList({ collection: 'lines', op: 'update', key, values: { title: 'first' } }),
        {
          collection: 'lines',
          op: 'update',
          key: { ...key, list: 1 },
          values: { title: 'second' },
          expect: { id: -9, title: 'first' },
        },
      ]),
    )
    assert.deepEqual(keys[1], { collection: 'lines', from: key, to: { list: 1, id: '1' } })
    assert.deepEqual(await rows('SELECT * FROM lines'), [[1, '1', 'second']])
  },

  async 'a repeat gets the same keys, even at the same moment'({ send, rows }) {
    const upload = () =>
      send([create('lists', -1), inList(create('cards', '-2', { list: -1 }))], { id: 'keyed' })
    const answers = [...(await Promise.all([upload(), upload(), upload()])), await upload()].map(accepted)
    assert.equal(answers[0].keys.length, 2)
    for (const answer of answers) assert.deepEqual(answer, answers[0])
    assert.deepEqual(await rows('SELECT id FROM lists'), [[1]])
  },

  async 'a refused chain leaves nothing, and a write with no temporary key has no keys'({ send, rows }) {
    refused(await send([create('lists', -1), item(1, '')]), /check constraint/)
    refused(await send([create('lists', -1), inList(create('cards', '-1', { list: -2 }))]), /temporary key/)
    assert.deepEqual(await rows('SELECT * FROM lists'), [])
    assert.deepEqual(Object.keys(accepted(await send([item(1)]))), ['txid'])
  },
}

export const libraries = {
  async 'allowClientKey takes inserts with a key and without'({ send, upload, rows }) {
    accepted(await upload([insert('lenient_lists', 70)]))
    accepted(await send([create('lenient_lists', -1)]))
    assert.deepEqual(await rows('SELECT id FROM lists ORDER BY 1'), [[1], [70]])
  },

  async 'a readOnly column can be expected, and not written'({ send, rows }) {
    await rows(`INSERT INTO lists (id, title) VALUES (1, 'kept')`)
    refused(await send([update('guarded_lists', 1, { title: 'new' })]), /cannot write to the column "title"/)
    accepted(await send([{ ...remove('guarded_lists', 1), expect: { title: 'kept' } }]))
    assert.deepEqual(await rows('SELECT id FROM lists'), [])
  },

  async 'a client cannot choose a key that the server sets, nor leave out another'({ send, upload, rows }) {
    refused(await send([insert('lists', 7)]), /"id"/)
    refused(await upload([insert('lists', 7)]), /"id"/)
    refused(await upload([create('lists', 7)]), /"id"/)
    refused(await send([upsert('lists', 7, { title: 'chosen' })]), /gone/)
    refused(await send([create('items', -1, { label: 'x' })]), /"id"/)
    assert.deepEqual(await rows('SELECT id FROM lists UNION SELECT id FROM items'), [])
  },

  async 'an insert of version 1 takes its key from `key`, as it always has'({ upload, rows }) {
    accepted(await upload([create('items', 4, { label: 'x' })]))
    assert.deepEqual(await rows('SELECT id FROM items'), [[4]])
  },

  async 'only a write with a temporary key needs tabstep_keys'({ send, rows }, t) {
    await rows('ALTER TABLE tabstep_keys RENAME TO hidden')
    t.after(() => rows('ALTER TABLE hidden RENAME TO tabstep_keys'))
    const first = accepted(await send([item(1)], { id: 'keyless' }))
    assert.deepEqual(accepted(await send([item(1)], { id: 'keyless' })), first)
    assert.equal((await send([create('lists', -1)])).status, 503)
    assert.deepEqual(await rows('SELECT * FROM lists'), [])
  },

  async 'users with the same id of a write get keys of their own'({ send }) {
    const upload = async (user) =>
      accepted(await send([create('lists', -1)], { id: 'both', user })).keys[0].to
    assert.deepEqual([await upload('wren'), await upload('lynx')], [{ id: 1 }, { id: 2 }])
  },

  async 'authorize sees real keys, changes and expectations'({ send, rows }) {
    const move = { ...update('cards', '-2', {}), changes: { list: { increment: 0 } }, expect: { list: -1 } }
    const ops = [
      create('lists', -1, { title: 'a' }),
      inList(create('cards', '-2', { list: -1 })),
      inList(move),
    ]
    accepted(await send(ops, { user: 'watched' }))
    assert.deepEqual((await rows('SELECT call FROM calls ORDER BY place')).flat(), [
      { values: { title: 'a' }, changed: [], expect: {} },
      { values: { list: 1 }, changed: [], expect: {} },
      { values: { id: '1' }, changed: ['list'], expect: { list: 1 } },
    ])
  },
}
