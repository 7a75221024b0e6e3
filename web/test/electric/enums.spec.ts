import { eventually, expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import type { Declared } from '../fixture/tab.js'
import { subsets } from './fixture/requests.js'

const LABELS: [string, ...string[]] = ['todo', 'doing', 'done']
const ids = (rows: readonly Record<string, unknown>[]) => rows.map(({ id }) => Number(id))

function tasks(table: string, source: object = {}): Declared {
  return { columns: { id: 'int4' }, enums: { status: LABELS }, source: { params: { table }, ...source } }
}

// The server has a label in the middle that the app does not know.
const create = (table: string, type: string) => `
  CREATE TYPE ${table}_status AS ENUM ('todo', 'blocked', 'doing', 'done');
  CREATE TABLE ${table} (id int4 PRIMARY KEY, status ${type === 'enum' ? `${table}_status` : 'text'});
  INSERT INTO ${table}
    SELECT n, (ARRAY['done', 'todo', NULL, 'doing', 'blocked'])[1 + n % 5]::${table}_status FROM generate_series(1, 500) n`

const PLACE = `array_position(ARRAY['todo', 'doing', 'done', 'blocked'], status::text)`

for (const type of ['enum', 'text']) {
  test(`on demand, an enum pages in its declared order when the server has it as ${type}`, async ({
    client,
    server,
    open,
  }) => {
    const table = `paged_${type}`
    await client.query(create(table, type))
    const expected = async (rest: string) => ids((await client.query(`SELECT id FROM ${table} ${rest}`)).rows)
    const tab = await open(tasks(table, { mode: 'on-demand' }))
    const storedCount = () =>
      tab.run(
        () =>
          new Promise((resolve) =>
            db.sql`select id from items`.subscribe(({ rows }) => rows.length > 0 && resolve(rows.length)),
          ),
      )

    const first = await tab.once({ orderBy: { status: 'asc' }, limit: 10 })
    expect(ids(first)).toEqual(await expected(`ORDER BY ${PLACE}, id LIMIT 10`))
    expect(await subsets(server)).toHaveLength(1)
    expect(await storedCount()).toBeLessThan(50)

    const after = { id: 470, status: 'done' }
    expect(ids(await tab.once({ orderBy: { status: 'desc' }, after, limit: 20 }))).toEqual(
      await expected(
        `WHERE status::text = 'doing' OR status::text = 'done' AND id > 470 ORDER BY ${PLACE} DESC, id LIMIT 20`,
      ),
    )
    expect(ids(await tab.once({ where: { status: { gt: 'doing' } }, limit: 30 }))).toEqual(
      await expected(`WHERE ${PLACE} > 2 ORDER BY id LIMIT 30`),
    )
    expect(await storedCount()).toBeLessThan(150)

    for (const [direction, limit] of [
      ['desc', 120],
      ['asc', 150],
      ['asc', 450],
    ] as const) {
      expect(ids(await tab.once({ orderBy: { status: direction }, limit }))).toEqual(
        await expected(`ORDER BY ${PLACE} ${direction}, id LIMIT ${limit}`),
      )
    }
  })

  test(`an enum can be a partition's column when the server has it as ${type}`, async ({ client, open }) => {
    const table = `parted_${type}`
    await client.query(create(table, type))
    const tab = await open(tasks(table, { partitionBy: ['status'] }))
    expect(ids(await tab.once({ where: { status: 'doing' }, limit: 2 }))).toEqual([3, 8])
  })
}

test('text becomes an enum offline, with its rows and its unsent write', async ({ client, server, open }) => {
  await client.query(`CREATE TYPE mood AS ENUM ('todo', 'doing', 'done');
    CREATE TABLE moods (id int4 PRIMARY KEY, status mood);
    INSERT INTO moods VALUES (1, 'done'), (2, 'todo'), (3, 'todo')`)
  const source = { params: { table: 'moods' } }
  const common = { collection: 'moods', source, indexes: [['status']] }
  const before = await open({ ...common, columns: { id: 'int4', status: 'text?' }, upload: 'manual' })
  await before.once()
  await before.run(async () => void (await items.update(3, { status: 'doing' })))
  await before.page.close()

  await server.fault('moods', 'hold')
  const tab = await open({ ...tasks('moods'), ...common, upload: 'server' })
  const list = await tab.watch({ orderBy: { status: 'asc' } })
  await eventually(() => ids(list.seen.at(-1)?.rows ?? [])).toEqual([2, 3, 1])
  await server.release()
  await eventually(async () => (await client.query('SELECT status FROM moods WHERE id = 3')).rows).toEqual([
    { status: 'doing' },
  ])
  expect(ids(await tab.run(() => db.sql`select id from moods order by status desc`.once()))).toEqual([
    1, 3, 2,
  ])
})
