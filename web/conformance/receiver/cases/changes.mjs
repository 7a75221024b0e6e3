// Relative changes: increment, add, remove and merge.
import assert from 'node:assert/strict'
import { HOSTILE, samples } from '../schema.mjs'
import { accepted, change, insert, refused, untilWaiting } from '../writes.mjs'

const NUMBERS = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric']
const JSONS = ['json', 'jsonb']

/**
 * Stores `before` in a column, and uploads the change. `after` is what the column must hold then, or the
 * reason for which the write must be refused. Both are Postgres's text for the value.
 */
async function check({ send, rows }, column, before, relative, after, table = 'typed') {
  await rows(`DELETE FROM ${table}`)
  await rows(`INSERT INTO ${table} (id, "${column}") VALUES (1, $1), (2, $1)`, before)
  const answer = await send([change(table, 1, { [column]: relative })])
  const isRefused = after instanceof RegExp
  if (isRefused) refused(answer, after)
  else assert.equal(answer.status, 200, `${column} ${JSON.stringify(relative)}: ${answer.text}`)
  await rows(
    `INSERT INTO ${table} (id, "${column}") VALUES (3, $1), (4, $2)`,
    isRefused ? before : after,
    before,
  )
  const read = JSONS.includes(column) ? `"${column}"::jsonb` : `"${column}"`
  const [changed, untouched, ...expected] = await rows(`SELECT ${read}::text FROM ${table} ORDER BY id`)
  assert.deepEqual([changed, untouched], expected, `${column} ${before} ${JSON.stringify(relative)}`)
}

export const version2Server = {
  async "an increment is exact, in the column's own type"(receiver) {
    for (const [type, before, increment, after] of [
      ...NUMBERS.map((type) => [type, '5', -7, '-2']),
      ...NUMBERS.map((type) => [type, '5', '2', '7']),
      ...NUMBERS.map((type) => [type, null, 1, null]),
      ['int2', '32766', 1, '32767'],
      ['int8', '9007199254740992', '1', '9007199254740993'],
      ['int8', '-1', '9223372036854775807', '9223372036854775806'],
      ['numeric', '0.1', '0.20', '0.30'],
      [
        'numeric',
        '12345678901234567890.5',
        '0.000000000000000000001',
        '12345678901234567890.500000000000000000001',
      ],
      ['numeric', 'NaN', '1', 'NaN'],
      ['float8', '0.1', 0.2, '0.30000000000000004'],
      ['float8', '0', 1e21, '1e21'],
      ['float8', 'Infinity', 1, 'Infinity'],
      ['float4', '16777216', 1.00000001, '16777216'],
    ]) {
      await check(receiver, type, before, { increment }, after)
    }
  },

  async 'an overflow, or an amount of another type, is refused'(receiver) {
    for (const [type, before, increment, reason] of [
      ['int2', '32767', 1, /out of range/],
      ['int2', '-30000', 40000, /out of range/],
      ['int4', '-2147483648', -1, /out of range/],
      ['int8', '9223372036854775807', '1', /out of range/],
      ['float4', '3e38', 3e38, /out of range/],
      ['float8', '1e308', 1e308, /out of range/],
      ['numeric', '9e131071', '9e131071', /overflow/],
      ['int4', '1', 0.5, /invalid input syntax/],
      ['int4', '1', HOSTILE, /invalid input syntax/],
    ]) {
      await check(receiver, type, before, { increment }, reason)
    }
  },

  async 'a precision, a length or a domain limits the result, and not the operand'(receiver) {
    for (const [column, before, relative, after] of [
      ['price', '-900', { increment: '1500.005' }, '600.01'],
      ['price', '999.99', { increment: '0.01' }, /overflow/],
      ['stock', '5', { increment: -5 }, '0'],
      ['stock', '5', { increment: -6 }, /check constraint/],
      ['pair', '{a,b}', { add: ['c'] }, '{a,b,c}'],
      ['pair', '{a,b,c}', { remove: ['c'] }, '{a,b}'],
      ['pair', '{a,b}', { remove: ['b'] }, /check constraint/],
      ['codes', '{abc}', { remove: ['abcd'] }, '{abc}'],
      ['codes', '{abc}', { add: ['wxyz'] }, /too long/],
      ['settings', '{"theme":1}', { merge: { size: 2 } }, '{"theme":1,"size":2}'],
    ]) {
      await check(receiver, column, before, relative, after, 'special')
    }
  },

  async 'add and remove keep the order, and treat nulls as documented'(receiver) {
    for (const [before, relative, after] of [
      ['{b,a}', { add: ['z', 'a', 'c', 'z'] }, '{b,a,z,c}'],
      ['{a,NULL,a}', { add: ['b', 'NULL'] }, '{a,NULL,a,b,"NULL"}'],
      ['{a}', { add: [] }, '{a}'],
      [null, { add: ['a'] }, '{a}'],
      [null, { add: [] }, '{}'],
      ['{z,a,NULL,b,a,z}', { remove: ['a', 'x', 'b'] }, '{z,NULL,z}'],
      ['{a}', { remove: ['a'] }, '{}'],
      ['{a}', { remove: [] }, '{a}'],
      [null, { remove: ['a'] }, null],
      ['{{a},{b}}', { add: ['c'] }, /dimension/],
      ['{{a},{b}}', { remove: ['a'] }, /dimension/],
    ]) {
      await check(receiver, 'text[]', before, relative, after)
    }
    await check(receiver, 'numeric[]', '{1.0,2}', { add: ['1.00', '3.0', '3'] }, '{1.0,2,3.0}')
    await check(receiver, 'int2[]', '{1}', { add: [40000] }, /out of range/)
  },

  async 'add and remove work on arrays of every type but JSON'(receiver) {
    for (const [type, pairs] of Object.entries(samples)) {
      if (JSONS.includes(type)) continue
      for (const [value, text] of pairs) {
        await check(receiver, `${type}[]`, null, { add: [value, value] }, [text])
        await check(receiver, `${type}[]`, [null, text], { add: [value] }, [null, text])
        await check(receiver, `${type}[]`, [text, null, text], { remove: [value] }, [null])
      }
    }
  },

  async 'a merge sets the top level of an object'(receiver) {
    for (const type of JSONS) {
      for (const [before, merge, after] of [
        ['{"a":{"x":1},"b":2,"c":3}', { a: { y: 1 }, b: null }, '{"a":{"y":1},"b":null,"c":3}'],
        ['{"big":9007199254740993}', {}, '{"big":9007199254740993}'],
        [null, { [HOSTILE]: HOSTILE }, JSON.stringify({ [HOSTILE]: HOSTILE })],
        ['null', { ['__proto__']: 1 }, '{"__proto__":1}'],
        ...['[]', '7', '"text"', 'false'].map((before) => [before, { a: 1 }, /object/]),
      ]) {
        await check(receiver, type, before, { merge }, after)
      }
    }
  },

  async 'a change on the wrong type of column is refused'({ send }) {
    accepted(await send([insert('typed', 1), insert('special', 1)]))
    const wrong = async (table, column, relative) =>
      refused(await send([change(table, 1, { [column]: relative })]), /column/)
    for (const type of Object.keys(samples)) {
      if (!NUMBERS.includes(type)) await wrong('typed', type, { increment: 1 })
      if (!JSONS.includes(type)) await wrong('typed', type, { merge: {} })
      await wrong('typed', type, { add: [] })
      await wrong('typed', type, { remove: [] })
    }
    await wrong('typed', 'int4[]', { increment: 1 })
    await wrong('typed', 'jsonb[]', { merge: {} })
    await wrong('typed', 'json[]', { add: ['1'] })
    await wrong('typed', 'jsonb[]', { remove: ['1'] })
    await wrong('special', 'places', { add: ['(1,2)'] })
  },

  async 'a bad operand is refused even if its row is gone'(receiver) {
    for (const changes of [{ int2: { increment: 40000 } }, { 'int2[]': { remove: [40000] } }]) {
      refused(await receiver.send([change('typed', 9, changes)]), /out of range/)
    }
  },

  async 'one update can set some columns and change others'({ send, rows }) {
    const changes = { int4: { increment: 2 }, 'text[]': { add: ['a'] }, jsonb: { merge: { a: 1 } } }
    const both = { ...change('typed', 1, changes), values: { text: 'set', bool: true } }
    accepted(await send([insert('typed', 1, { int4: 1 }), both, change('typed', 9, changes)]))
    assert.deepEqual(await rows('SELECT int4, "text[]", jsonb, text, bool FROM typed'), [
      [3, ['a'], { a: 1 }, 'set', true],
    ])
  },

  async 'changes that wait for one row all count, and their repeats do not'({ send, rows, connect }) {
    accepted(await send([insert('typed', 1, { int8: '9007199254740993', 'int4[]': [0] })]))
    const blocker = await connect()
    await blocker.query(
      `BEGIN; UPDATE typed SET int8 = int8 + 10, "int4[]" = '{0,-1}', jsonb = '{"first":0}'`,
    )
    const upload = (number) => {
      const lists = { 'int4[]': { add: [number, 99] }, jsonb: { merge: { [number]: 0 } } }
      const changes = { int8: { increment: '1' }, ...(number % 2 === 0 && lists) }
      return send([change('typed', 1, changes)], { id: `concurrent-${number}` })
    }
    const numbers = Array.from({ length: 20 }, (_, index) => index + 1)
    const uploads = [...numbers, ...numbers].map(upload)
    await untilWaiting(rows, 1)
    await blocker.query('COMMIT')
    for (const answer of await Promise.all(uploads)) accepted(answer)
    const [[sum, elements, fields]] = await rows('SELECT int8, "int4[]", jsonb FROM typed')
    const evens = numbers.filter((number) => number % 2 === 0)
    assert.equal(sum, '9007199254741023')
    assert.deepEqual(
      elements.toSorted((a, b) => a - b),
      [-1, 0, ...evens, 99],
    )
    assert.deepEqual(Object.keys(fields), [...evens.map(String), 'first'])
  },
}
