import { expect, test } from './fixture/index.js'
import { EVERY_TYPE, rowsOf, SAMPLES } from './fixture/samples.js'

const ordered = Object.entries(SAMPLES).filter(([type]) => !type.startsWith('json'))
const columns = EVERY_TYPE

test('every type arrives whole, sorts as in Postgres, and can be looked for', async ({ server, open }) => {
  await server.table('items', ['id'], columns)
  const tab = await open({ columns })
  const expected = rowsOf('page')
  const all = await tab.watch({ orderBy: { id: 'desc' } })
  const lists = []
  for (const [type] of ordered) {
    lists.push(await tab.watch({ where: { [type]: { ne: null } }, orderBy: { [type]: 'asc' } }))
  }
  await all.shows([])
  await server.change('items', ...rowsOf('server').map((row) => ({ op: 'insert' as const, row })))
  await all.shows(expected)
  expect(await tab.once({ orderBy: { id: 'desc' } })).toEqual(expected)

  for (const [i, [type, samples]] of ordered.entries()) {
    await lists[i]?.shows(expected.slice(0, samples.length))
    const ids = expected.slice(0, samples.length).map((row) => row.id)
    const found = await tab.run(
      async ({ type, values }) => {
        const ids = async (options: object) => (await items.query(options).once()).map((row) => row.id)
        const list = `${type}_list`
        return {
          sorted: await ids({ where: { [type]: { ne: null } }, orderBy: { [type]: 'asc' } }),
          lists: await ids({ where: { [list]: { ne: null } }, orderBy: { [list]: 'desc' } }),
          equal: (await Promise.all(values.map((value) => ids({ where: { [type]: value } })))).flat(),
        }
      },
      { type, values: samples.map(([, value]) => value) },
    )
    // A null element sorts last, so a shorter list comes after a longer, except for the empty one.
    expect.soft(found, type).toEqual({ sorted: ids, lists: [...ids.slice(1), ids[0]], equal: ids })
  }
  const at = new Date('2026-03-04T05:06:07Z')
  expect(await tab.once({ where: { timestamptz: at } })).toEqual([expected[1]])
})

test('every type survives being written by a custom source', async ({ open }) => {
  const tab = await open({ columns, source: 'manual' })
  const rows = rowsOf('page')
  rows[0].int4_list = [
    [1, 2],
    [3, null],
  ]
  await tab.started()
  await tab.run(async (rows) => {
    const tx = latest().begin()
    for (const row of rows) tx.upsert(row)
    await tx.commit()
    latest().markReady()
  }, rows)
  expect(await tab.once({ orderBy: { id: 'desc' } })).toEqual(rows)
})

test('quotes, SQL and Unicode are only text, in names and in values', async ({ server, open }) => {
  const sql = `"'; drop table items; --`
  const [key, other] = ['größe "😀"', `select ?1 ${sql}`]
  const columns = { [key]: 'text', [other]: 'text', rowid: 'text', constructor: 'text?' }
  const row = (text: string) => ({ [key]: text, [other]: text, rowid: text, constructor: null })
  const texts = ['', sql, '%_\\', '</script>\u2028', 'a/b"/"c', '日本語 👩‍👩‍👧']
  await server.table('items', [key], columns, texts.map(row))
  const names = { name: `../${sql} 日本語/${'😀'.repeat(30)}`, collection: `${sql} ü/[x]` }
  const setup = { ...names, key, columns, indexes: [[other, 'rowid']] }
  await open(setup)
  const follower = await open(setup)

  // Playwright cannot bring back an object that has a property named "constructor" unharmed.
  const read = (options: object) =>
    follower.run(async (options) => JSON.stringify(await items.query(options).once()), options)
  expect(await read({ orderBy: { [other]: 'asc' } })).toBe(JSON.stringify(texts.map(row)))
  for (const text of texts) expect(await read({ where: { [other]: text } })).toBe(JSON.stringify([row(text)]))

  const list = await follower.watch({ where: { rowid: { contains: "'; drop" } } })
  await server.change('items', { op: 'delete', row: { [key]: sql } })
  await list.shows([])
})
