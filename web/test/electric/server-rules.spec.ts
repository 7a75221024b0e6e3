// Where Electric is stricter than Postgres, or says less than a client would like.

import { expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import { requests, subsets } from './fixture/requests.js'

/** A collection with the key `id`, for the table of that name. */
function synced(table: string, columns: object, source: object = {}) {
  return { columns: { id: 'int4', ...columns }, source: { params: { table }, ...source } }
}

const ON_DEMAND = { mode: 'on-demand' }

const ids = (rows: readonly Record<string, unknown>[]) => rows.map(({ id }) => Number(id))

for (const [type, value] of [
  ['bool', 'n % 3 = 0'],
  ['interval', "n % 7 * interval '1 day'"],
]) {
  test(`on demand, a list that is ordered by ${type} grows`, async ({ client, open }) => {
    const table = `by_${type}`
    await client.query(`CREATE TABLE ${table} (id int4 PRIMARY KEY, sort ${type} NOT NULL);
      INSERT INTO ${table} SELECT n, ${value} FROM generate_series(1, 400) n`)
    const tab = await open(synced(table, { sort: type }, ON_DEMAND))
    for (const limit of [10, 150, 390]) {
      const { rows } = await client.query(`SELECT id FROM ${table} ORDER BY sort DESC, id LIMIT ${limit}`)
      expect(ids(await tab.once({ orderBy: { sort: 'desc' }, limit }))).toEqual(ids(rows))
    }
  })
}

test('on demand, a row is found by the value that it shows', async ({ client, server, open }) => {
  await client.query(`CREATE EXTENSION citext; CREATE DOMAIN email AS text;
    CREATE TABLE hosts (id int4 PRIMARY KEY, name citext, owner email, ip inet, code char(5));
    INSERT INTO hosts VALUES (1, 'Web', 'a@example.com', '192.0.2.7', 'ab'), (2, 'web', 'b@example.com', '192.0.2.0/24', 'abc')`)
  const columns = { name: 'text', owner: 'text', ip: 'text', code: 'bpchar' }
  const tab = await open(synced('hosts', columns, ON_DEMAND))
  const first = { id: 1, name: 'Web', owner: 'a@example.com', ip: '192.0.2.7', code: 'ab   ' }
  for (const [column, value] of Object.entries(first)) {
    await tab.run(() => items.resync())
    expect(await tab.once({ where: { [column]: value } }), column).toEqual([first])
  }
  const refused = (await requests(server)).filter(({ status }) => status >= 400)
  expect(refused, 'only the domain is tried as an enum').toHaveLength(1)
})

test('a change finds the row whose key is an inet from a snapshot', async ({ client, open }) => {
  await client.query(`CREATE TABLE leases (id inet PRIMARY KEY);
    INSERT INTO leases VALUES ('192.0.2.7'), ('2001:db8::1')`)
  const list = await (await open(synced('leases', { id: 'text' }))).watch()
  await list.shows([{ id: '192.0.2.7' }, { id: '2001:db8::1' }])
  await client.query('DELETE FROM leases')
  await list.shows([])
})

test('on demand, a shape whose filter is an OR brings only the subset', async ({ client, server, open }) => {
  await client.query(`CREATE TABLE shared (id int4 PRIMARY KEY);
    INSERT INTO shared SELECT generate_series(1, 300)`)
  const params = { table: 'shared', where: 'id < 100 OR id > 200' }
  const tab = await open(synced('shared', {}, { ...ON_DEMAND, params }))
  expect(await tab.once({ where: { id: { in: [7, 150, 250] } } })).toEqual([{ id: 7 }, { id: 250 }])
  expect(await subsets(server)).toHaveLength(1)
  expect((await tab.status()).received).toBe(2)
})

test('arrays sync from a partition and from a copied table, and boxes stay whole', async ({
  client,
  open,
}) => {
  await client.query(`CREATE TABLE parent (id int4 PRIMARY KEY, labels text[], areas box[]) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parent DEFAULT;
    CREATE TABLE copy (LIKE parent INCLUDING ALL)`)
  const row = (id: number) => ({ id, labels: ['a', 'b c'], areas: ['(2,2),(1,1)', '(9,9),(8,8)'] })
  for (const table of ['part', 'copy']) {
    const insert = (id: number) =>
      client.query(`INSERT INTO ${table} VALUES (${id}, '{a,"b c"}', '{(2,2),(1,1);(9,9),(8,8)}')`)
    await insert(1)
    const tab = await open({ name: table, ...synced(table, { labels: 'text[]', areas: 'text[]' }) })
    const list = await tab.watch()
    await list.shows([row(1)])
    await insert(2)
    await list.shows([row(1), row(2)])
  }
})

test('a box array with dimensions has whole boxes', async ({ client, open }) => {
  await client.query(`CREATE TABLE plans (id int4 PRIMARY KEY, areas box[]);
    INSERT INTO plans VALUES (1, '{(2,2),(1,1);(9,9),(8,8)}')`)
  const tab = await open(synced('plans', { areas: 'text[]' }))
  expect(await tab.once()).toEqual([{ id: 1, areas: ['(2,2),(1,1)', '(9,9),(8,8)'] }])
})

for (const mode of ['eager', 'on-demand']) {
  test(`${mode}: rows move onto one another's keys under a deferrable key`, async ({ client, open }) => {
    const table = `shifted_${mode.replace('-', '_')}`
    // The transaction spans many responses.
    await client.query(`CREATE TABLE ${table} (id int4 PRIMARY KEY DEFERRABLE, was int4 NOT NULL);
      INSERT INTO ${table} SELECT n, n FROM generate_series(1, 300) n`)
    const rowsNow = async () => {
      const { rows } = await client.query(`SELECT * FROM ${table} WHERE was % 2 = 0 ORDER BY id`)
      return rows.map(({ id, was }) => ({ id: Number(id), was: Number(was) }))
    }
    const tab = await open(synced(table, { was: 'int4' }, { mode }))
    const even = (await rowsNow()).map(({ was }) => was)
    const list = await tab.watch({ where: { was: { in: even } } })
    await list.shows(await rowsNow())
    for (const id of ['id + 1', '1000 - id', '1698 - id']) {
      await client.query(`UPDATE ${table} SET id = ${id}`)
      await list.shows(await rowsNow())
    }
  })
}

test('a key that repeats in a table with no primary key is a mismatch, until it is mended', async ({
  client,
  open,
}) => {
  await client.query(`CREATE TABLE tagged (post int4 NOT NULL, tag text NOT NULL);
    INSERT INTO tagged VALUES (1, 'a'), (2, 'b')`)
  const columns = { post: 'int4', tag: 'text' }
  const setup = { key: 'post', columns, source: { params: { table: 'tagged' } } }
  const mismatch = {
    connection: 'stopped',
    error: expect.stringMatching(/^schema-mismatch: .*\{"post":1\}.*all of its columns/),
  }
  const tab = await open(setup)
  const list = await tab.watch()
  await client.query(`UPDATE tagged SET tag = 'c' WHERE post = 2`)
  const rows = [
    { post: 1, tag: 'a' },
    { post: 2, tag: 'c' },
  ]
  await list.shows(rows)

  await client.query(`INSERT INTO tagged VALUES (1, 'again')`)
  await tab.reaches(mismatch)
  expect(list.last?.rows).toEqual(rows)
  const fresh = await open({ ...setup, name: 'fresh' })
  await fresh.reaches(mismatch)
  const whole = await open({ ...setup, name: 'whole', key: ['post', 'tag'] })
  expect(await whole.once()).toHaveLength(3)

  await client.query(`DELETE FROM tagged WHERE tag = 'again'; INSERT INTO tagged VALUES (3, 'd')`)
  const mended = [...rows, { post: 3, tag: 'd' }]
  await (await whole.watch()).shows(mended)
  for (const stopped of [tab, fresh]) {
    await stopped.run(() => db.retry())
    await (await stopped.watch()).shows(mended)
  }
})
