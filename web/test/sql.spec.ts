// Live SQL, counts and search. internal/store tests the dialect, the guard and the index.

import type { JSHandle } from '@playwright/test'
import type * as Tabstep from 'tabstep'
import { eventually, expect, item, many, test } from './fixture/index.js'
import { SAMPLES } from './fixture/samples.js'
import type { Setup, Tab } from './fixture/tab.js'

type Shown = Partial<Tabstep.Result<unknown> & Tabstep.CountResult>

/** Subscribes to what `make` returns in the page, and keeps every result there. */
async function follow<L extends { subscribe(listener: (result: Shown) => void): unknown }>(
  { page }: Tab,
  make: () => L,
) {
  const live = (await page.evaluateHandle(make)) as JSHandle<L>
  const seen = await live.evaluateHandle((live) => {
    const seen: Shown[] = []
    ;(live as L).subscribe((result) => seen.push(result))
    return seen
  })
  const all = () => seen.evaluate((seen) => seen.map((one) => ({ ...one, error: one.error?.code })))
  const shows = (result: Record<string, unknown>) =>
    eventually(async () => (await all()).at(-1)).toMatchObject({ error: undefined, ...result })
  return { live, seen, all, shows }
}

const TRACKER: Setup = {
  search: ['title', 'note'],
  others: { drafts: { source: 'local' } },
  upload: 'manual',
}

test('a statement follows commits and writes from any tab, and speaks only of changes', async ({
  table,
  open,
}) => {
  await table.create([item(1), item(2), item(3, { status: 'done' })])
  const [leader, follower] = [await open(TRACKER), await open(TRACKER)]
  await follower.reaches({ state: 'ready' })
  const totals = await follow(
    follower,
    () => db.sql`
      select status, team, count(*) n, max(pending('items', id)) unsettled
      from items left join (select status, title team from drafts) using (status)
      where rank < ${100} group by status order by status`,
  )
  const done = { status: 'done', team: null, n: 1, unsettled: 0 }
  const rest = { status: 'open', team: null, n: 2, unsettled: 0 }
  await totals.shows({ rows: [done, rest], complete: true })

  await table.write(item(1, { title: 'changes no total' }))
  await eventually(() => follower.run(() => db.sql`select title from items where id = 1`.once())).toEqual([
    { title: 'changes no total' },
  ])
  await table.write(item(4))
  await totals.shows({ rows: [done, { ...rest, n: 3 }] })
  await leader.run((row) => db.collections.drafts.insert(row).then(Boolean), item(1, { title: 'web' }))
  await totals.shows({ rows: [done, { ...rest, n: 3, team: 'web' }] })
  const id = await leader.run(async () => (await items.update(2, { rank: 5 })).id)
  await totals.shows({ rows: [done, { ...rest, n: 3, team: 'web', unsettled: 1 }] })
  await leader.close()
  await follower.run((id) => db.writes.discard(id), id)
  await totals.shows({ rows: [done, { ...rest, n: 3, team: 'web' }] })
  expect(
    await totals.seen.evaluate((seen) => [seen.length, new Set(seen.map((one) => one.rows?.[0])).size]),
  ).toEqual([5, 1])

  await test.step('closing ends subscribers and calls that wait', async () => {
    const failures = await follower.run(() => {
      const waiting = [failure(() => db.sql`select 1`.once()), failure(() => items.count().once())]
      db.close()
      return Promise.all([...waiting, failure(() => db.sql`select 1`), failure(() => items.count())])
    })
    expect(failures).toEqual(Array(4).fill(expect.stringMatching(/^closed: /)))
    await totals.shows({ rows: [done, { ...rest, n: 3, team: 'web' }], error: 'closed' })
  })
})

test('counts and searches are live, and a search takes a new limit', async ({ table, open }) => {
  const long = item(1, { title: 'a crash among many other words' })
  const short = item(2, { title: 'Crash', status: 'done' })
  const noted = item(3, { note: 'it "crashed" twice' })
  await table.create([long, short, noted, ...many(9).slice(3)])
  const tab = await open(TRACKER)
  const opened = await follow(tab, () => items.count({ where: { status: 'open' } }))
  const hits = await follow(tab, () => items.count({ search: 'cras' }))
  const list = await follow(tab, () => items.query({ search: '"cras', limit: 1 }))
  await opened.shows({ count: 8, complete: true })
  await hits.shows({ count: 3, complete: true })
  await list.shows({ rows: [short], hasMore: true, complete: true })
  await list.live.evaluate((query) => query.setLimit(3))
  await list.shows({ rows: [short, noted, long], hasMore: false })

  await table.write(1)
  await tab.run(() => items.update(3, { rank: 0 }).then(Boolean))
  await list.shows({ rows: [short, { ...noted, rank: 0 }] })
  expect(await list.live.evaluate(({ current }) => current.rows.map(tabstep.isPending))).toEqual([
    false,
    true,
  ])
  await table.deploy(item(4, { title: 'crashing' }), 2)
  await list.shows({ rows: [{ id: 4 }, { id: 3 }] })
  await opened.shows({ count: 7 })
  const counts = (await hits.all()).filter((one) => one.complete).map((one) => one.count)
  expect(counts).toEqual([3, 2])
  expect(
    await tab.once({ search: 'item CRASH', where: { rank: { lt: 9 } }, orderBy: { id: 'asc' } }),
  ).toMatchObject([{ id: 3 }])
  expect(await tab.run(() => items.count({ search: ' ' }).once())).toBe(7)
})

test('columns keep their types, and values are bound as what they are', async ({ server, open }) => {
  const types = Object.entries(SAMPLES)
  const columns = Object.fromEntries(
    types.flatMap(([type]) => [
      [type, type],
      [`${type}s`, `${type}[]`],
    ]),
  )
  const row = (side: 0 | 1) =>
    Object.fromEntries(
      types.flatMap(([type, samples]) => {
        const value = samples.at(-1)?.[side]
        return [
          [type, value],
          [`${type}s`, side ? [value, null] : `{${JSON.stringify(value)},NULL}`],
        ]
      }),
    )
  await server.table('items', ['int4'], columns, [row(0)])
  const tab = await open({ key: 'int4', columns })
  expect(await tab.run(() => db.sql`with c as (select * from items) select * from c`.once())).toEqual([
    row(1),
  ])

  const values = [null, '', "'\0😀", 1, -0.5, 2n ** 62n, Number.NEGATIVE_INFINITY, new Uint8Array([0, 255])]
  const echo = (values: Tabstep.SqlValue[]) =>
    Promise.all(values.map(async (value) => (await db.sql`select ${value} v`.once())[0]?.v))
  expect(await tab.page.evaluate(echo, values as never)).toEqual(values)
  expect(
    await tab.run(() =>
      db.sql`
        select ${true} yes, ${-0} zero, ${new Date(0)} epoch, ${{ a: [7] }} ->> '$.a[0]' seven,
          cast(x'ff' as text) broken, int8 in (select value from json_each(${[1n, 2n ** 63n - 1n]})) listed
        from items`.once(),
    ),
  ).toEqual([
    { yes: 1, zero: -0, epoch: '1970-01-01T00:00:00.000000Z', seven: 7, broken: '\ufffd', listed: 1 },
  ])
  expect(await tab.run(() => db.sql`select bool from items union all select 2.5`.once())).toEqual([
    { bool: true },
    { bool: 2.5 },
  ])

  expect(
    await tab.run(() =>
      Promise.all([
        failure(() => db.sql`select ${undefined as never}`),
        failure(() => db.sql`select ${new Date('never')}`),
        failure(() => db.sql('select 1' as never)),
        failure(() => db.sql`select '${1}'`.once()),
        failure(() => db.sql`delete from items`.once()),
        failure(() => items.count({ search: 'a' })),
      ]),
    ),
  ).toEqual(
    [
      /^invalid-value: value 1/,
      /^invalid-value: /,
      /template tag/,
      /outside quotes/,
      /only reads/,
      /cannot be searched/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})

test('fragments nest, and data never passes for one', async ({ table, open }) => {
  await table.create([...many(3), item(4, { status: 'done' })])
  const tab = await open()
  const found = await tab.run(async () => {
    const { sql } = tabstep
    const ids = async (condition: Tabstep.SqlFragment) => {
      const rows = await db.sql`select id from items where ${condition} order by id`.once()
      return rows.map(({ id }) => id)
    }
    const isOpen = sql`status = ${'open'}`
    const given = [1, 4]
    const listed = sql`id in ${sql.list(given)}`
    given.push(2)
    return {
      nested: await ids(sql`id > ${1} and (${sql`${isOpen} and id < ${3}`} or id = ${4})`),
      twice: await ids(sql`${isOpen} and not (${isOpen} and id = ${2})`),
      listed: await ids(listed),
      longest: await ids(sql`id in ${sql.list(Array(32_766).fill(3))}`),
      inEmpty: await ids(sql`id in ${sql.list([])}`),
      notInEmpty: await ids(sql`id not in ${sql.list([])}`),
      pairs: await ids(sql`(id, status) in ${sql.list([sql.list([1, 'done']), sql.list([4, 'done'])])}`),
      array: await ids(sql`id in (${[2, 3]})`),
      joined: await ids(sql.join([isOpen, sql`id > ${1}`, sql`${sql.identifier('id')} < 3`], sql`and`)),
      commented: await ids(sql`${sql`id > 1 -- not the first`} and id < 3`),
      minus: await ids(sql`id = 1 -${sql`-1`} and true`),
      blob: await ids(sql`id = 1 and x'ff' in ${sql.list([new Uint8Array([255])])}`),
    }
  })
  expect(found).toEqual({
    nested: [2, 4],
    twice: [1, 3],
    listed: [1, 4],
    longest: [3],
    inEmpty: [],
    notInEmpty: [1, 2, 3, 4],
    pairs: [4],
    array: [2, 3],
    joined: [2],
    commented: [2],
    minus: [2],
    blob: [1],
  })

  const lookalikes = [
    '1 or 1',
    { text: '1 or 1', args: [], params: [] },
    { bound: { text: '1 or 1', args: [] } },
    { argument: { type: 'int8', cell: '1' } },
    { strings: ['1 or 1'], raw: ['1 or 1'], values: [] },
  ]
  const echoed = await tab.run((json) => {
    const { sql } = tabstep
    const echo = (value: Tabstep.Json) =>
      db.sql`select ${value} a, ${sql`${value}`} b, ${sql.list([value])} c, ${sql.join([value])} d`.once()
    return Promise.all(JSON.parse(json).map(echo))
  }, JSON.stringify(lookalikes))
  const texts = lookalikes.map((value) => (typeof value === 'string' ? value : JSON.stringify(value)))
  expect(echoed).toEqual(texts.map((text) => [{ a: text, b: text, c: text, d: text }]))

  const failures = await tab.run(() => {
    const { sql } = tabstep
    return Promise.all([
      failure(() => sql('1 or 1' as never)),
      failure(() => sql(['1 or 1'] as never)),
      failure(() => sql`id = ${undefined as never}`),
      failure(() => sql.list('1, 2' as never)),
      failure(() => sql.join([1, 2], ' or ' as never)),
      failure(() => db.sql`select ${[sql`1`] as never}`),
      failure(() => db.sql`select ${{ inner: sql`1` } as never}`),
      failure(() => db.sql({ text: 'select ?', params: [sql`1` as never] })),
      failure(() => db.sql`select 1 in ${sql.list(Array(32_767).fill(1))}`.once()),
      failure(() => db.sql`select ${sql.identifier('id" from items --')} from items`.once()),
    ])
  })
  expect(failures).toEqual(
    [
      /^invalid-query: sql is a template tag/,
      /^invalid-query: sql is a template tag/,
      /^invalid-value: value 1 of the fragment is undefined/,
      /^invalid-value: sql.list\(\) takes an array/,
      /^invalid-query: the separator/,
      /^invalid-value: .*join them with sql.join/,
      /^invalid-value: .*at "inner"/,
      /^invalid-value: .*only a template can take/,
      /^invalid-query: .*too many SQL variables/,
      /^invalid-query: .*no such column/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})

test('a statement can be text with params, and its rows arrays', async ({ table, open }) => {
  await table.create(many(3))
  const tab = await open()
  expect(
    await tab.run(() =>
      db.sql({ text: 'select id from items where id > ? and ?', params: [2, true] }).once(),
    ),
  ).toEqual([{ id: 3 }])

  expect(await tab.run(() => db.sql({ text: "select 1, '; -- a'", rows: 'array' }).once())).toEqual([
    [1, '; -- a'],
  ])

  const pairs = await follow(tab, () =>
    db.sql({
      text: `/* Each item,
        and the one before it. */
        select a.id, b.id, a.title, b.title, a.id, a.id, a.id, a.id, a.id
        from items a left join items b on b.id = a.id - ? order by a.id desc; -- it's newest first`,
      params: [1],
      rows: 'array',
    }),
  )
  const pair = (id: number, title = `item ${id}`) => [
    ...(id > 1 ? [id, id - 1, title, `item ${id - 1}`] : [id, null, title, null]),
    ...Array(5).fill(id),
  ]
  await pairs.shows({ rows: [pair(3), pair(2), pair(1)], complete: true })
  await table.write(item(3, { title: 'new' }))
  await pairs.shows({ rows: [pair(3, 'new'), pair(2), pair(1)] })
  expect(await pairs.seen.evaluate((seen) => seen.at(-1)?.rows?.[1] === seen.at(-2)?.rows?.[1])).toBe(true)

  const failures = await tab.run(() =>
    Promise.all([
      failure(() => db.sql({ text: 'select ?' }).once()),
      failure(() => db.sql({ text: 'delete from items', rows: 'array' }).once()),
      failure(() => db.sql({ text: 'select 1; select 2', rows: 'array' }).once()),
      failure(() => db.sql({ sql: 'select 1' } as never)),
      failure(() => db.sql({ text: 'select ?', params: 1 as never })),
      failure(() => db.sql({ text: 'select 1', rows: 'arrays' as never })),
    ]),
  )
  expect(failures).toEqual(
    [
      /has 1 places/,
      /only reads/,
      /^invalid-query/,
      /no option "sql"/,
      /are an array/,
      /'object' or 'array'/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})

test('a statement that is too slow, large or deep is named, and the leader carries on', async ({
  table,
  open,
}) => {
  await table.create(many(2))
  const [leader, follower] = [await open(), await open()]
  const list = await leader.watch()
  await list.shows(many(2))
  const runaway = await follow(
    follower,
    () =>
      db.sql`with recursive n(i) as (select id from items union all select i + 1 from n) select count(*) from n`,
  )
  await table.write(item(3))
  await runaway.shows({ rows: [], error: 'too-slow' })
  await list.shows(many(3))

  const codes = await follower.run(() => {
    const run = (text: string) => failure(() => db.sql({ text }).once())
    const chain = Array.from({ length: 1000 }, (_, i) => `c${i + 1} as (select * from c${i})`)
    const blobs = Array.from({ length: 12 }, (_, i) => `cast(zeroblob(30e6 + id + ${i}) as text)`)
    return Promise.all(
      [
        `select ${'('.repeat(50_000)}1${')'.repeat(50_000)}`,
        `${'select distinct * from ('.repeat(400)}select id from items${') limit 9'.repeat(400)}`,
        `with c0 as (select id from items), ${chain} select * from c1000`,
        `select json('${'['.repeat(50_000)}')`,
        `select json_set('{}', '$${'.a'.repeat(50_000)}', 1)`,
        'select zeroblob(40e6)',
        `select ${blobs} from items`,
      ].map(async (text) => (await run(text)).split(':')[0]),
    )
  })
  expect(codes).toEqual([...Array(5).fill('invalid-query'), 'too-large', 'too-large'])
  await table.write(item(4))
  await list.shows(many(4))
  expect(await follower.run(() => db.sql`select count(*) n from items`.once())).toEqual([{ n: 4 }])
  expect(await leader.database()).toMatchObject({ leader: true, error: undefined })
})

test('a reserved turn holds SQL back, and one rerun covers all commits meanwhile (T1)', async ({ open }) => {
  const tab = await open({ source: 'manual' })
  await tab.started()
  await tab.run(() => latest().markReady())
  // Each run gives another result, so each is seen.
  const runs = await follow(tab, () => db.sql`select count(*) n, random() from items`)
  await runs.shows({ rows: [{ n: 0 }], complete: true })
  const before = (await runs.all()).length
  const held = await tab.page.evaluateHandle(async (rows) => {
    const held = { tx: latest().begin(), answers: [] as unknown[] }
    held.tx.reserve()
    held.tx.delete(1)
    db.sql`select count(*) n from items`.once().then((rows) => held.answers.push(rows[0]?.n))
    items
      .count()
      .once()
      .then((count) => held.answers.push(count))
    for (const row of rows) {
      const tx = latest().begin()
      tx.upsert(row)
      await tx.commit()
    }
    // The store answers in order, so a statement that had started would be answered before this is.
    await db.sql`select 1`.once()
    return held
  }, many(10))
  expect(await held.evaluate(({ answers }) => answers)).toEqual([])
  expect(await runs.all()).toHaveLength(before)

  await held.evaluate(({ tx }) => tx.commit())
  await eventually(() => held.evaluate(({ answers }) => answers)).toEqual([9, 9])
  await runs.shows({ rows: [{ n: 9 }] })
  expect(await runs.all()).toHaveLength(before + 1)
})

test('on demand, SQL and counts cover the rows that queries have loaded', async ({ table, open }) => {
  await table.create([...many(3), item(4, { status: 'done' })])
  const tab = await open({ source: { mode: 'on-demand' } })
  const total = await follow(tab, () => db.sql`select count(*) n from items`)
  await (await tab.watch({ where: { status: 'open' } })).shows(many(3))
  await total.shows({ rows: [{ n: 3 }], complete: false })
  expect(
    await tab.run(() =>
      Promise.all([
        failure(() => db.sql`select id from items`.once()),
        failure(() => items.count().once()),
        items.count({ where: { status: 'open' } }).once(),
      ]),
    ),
  ).toEqual([expect.stringMatching(/^incomplete: /), expect.stringMatching(/^incomplete: /), 3])
})
