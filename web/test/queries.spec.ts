import { eventually, expect, item, many, test, top } from './fixture/index.js'

const columns = { id: 'int4', n: 'int4?', word: 'text?', tags: 'text[]?' }
const rows = [
  { id: 1, n: 10, word: 'apple', tags: ['a', 'b'] },
  { id: 2, n: 20, word: 'Apricot', tags: ['b'] },
  { id: 3, n: 20, word: '50% off', tags: [] },
  { id: 4, n: null, word: 'Éclair', tags: ['a', 'c'] },
  { id: 5, n: -5, word: null, tags: null },
]

const filters: [object, number[]][] = [
  [{}, [1, 2, 3, 4, 5]],
  [{ n: 20 }, [2, 3]],
  [{ n: { eq: 10 } }, [1]],
  [{ n: { ne: 20 } }, [1, 5]],
  [{ n: { gt: 10 } }, [2, 3]],
  [{ n: { gte: 10 } }, [1, 2, 3]],
  [{ n: { lt: 10 } }, [5]],
  [{ n: { lte: 10 } }, [1, 5]],
  [{ n: { gt: 0, lt: 20 } }, [1]],
  [{ n: { in: [10, -5, null] } }, [1, 5]],
  [{ n: { in: [] } }, []],
  [{ n: { notIn: [10] } }, [2, 3, 5]],
  [{ n: { notIn: [10, null] } }, []],
  [{ n: { notIn: [] } }, [1, 2, 3, 4, 5]],
  [{ n: null }, [4]],
  [{ n: { ne: null } }, [1, 2, 3, 5]],
  [{ word: { like: 'a%' } }, [1]],
  [{ word: { like: '_clair' } }, [4]],
  [{ word: { like: '%\\%%' } }, [3]],
  [{ word: { ilike: 'AP%' } }, [1, 2]],
  [{ word: { ilike: 'écl%' } }, [4]],
  [{ word: { contains: '%' } }, [3]],
  [{ word: { gt: 'Z' } }, [1, 4]],
  [{ tags: { contains: 'a' } }, [1, 4]],
  [{ tags: { contains: ['b', 'a'] } }, [1]],
  [{ tags: ['b'] }, [2]],
  [{ n: 20, word: 'Apricot' }, [2]],
  [{ AND: [{ n: 20 }, { id: { gt: 2 } }] }, [3]],
  [{ OR: [{ n: null }, { word: 'apple' }] }, [1, 4]],
  [{ OR: [] }, []],
  [{ NOT: { n: 20 } }, [1, 5]],
  [{ NOT: { OR: [{ n: 10 }, { word: { like: 'A%' } }] } }, [3]],
]

const queries: [object, number[]][] = [
  ...filters.map(([where, ids]): [object, number[]] => [{ where }, ids]),
  [{ orderBy: { n: 'asc' } }, [5, 1, 2, 3, 4]],
  [{ orderBy: { n: 'desc' } }, [4, 2, 3, 1, 5]],
  [{ orderBy: [{ n: 'desc' }, { word: 'asc' }], limit: 3 }, [4, 3, 2]],
  [{ limit: 0 }, []],
]

test('every operator gives the same rows from a notice as from SQLite', async ({ server, open }) => {
  await server.table('items', ['id'], columns)
  const tab = await open({ columns })
  const all = await tab.watch()
  await all.shows([])
  const live = await tab.page.evaluateHandle(async (queries) => {
    const made = queries.map(([options]) => items.query(options))
    await Promise.all(made.map((query) => new Promise((resolve) => query.subscribe(resolve))))
    return made
  }, queries)
  await server.change('items', ...rows.map((row) => ({ op: 'insert' as const, row })))
  await all.shows(rows)

  const answers = await live.evaluate(async (made) => ({
    notice: made.map((query) => query.current.rows.map((row) => row.id)),
    sqlite: await Promise.all(made.map(async (query) => (await query.once()).map((row) => row.id))),
  }))
  for (const [i, [options, ids]] of queries.entries()) {
    const got = { notice: answers.notice[i], sqlite: answers.sqlite[i] }
    expect.soft(got, JSON.stringify(options)).toEqual({ notice: ids, sqlite: ids })
  }
})

test('a subscription follows the server, its limit and its subscribers', async ({ table, open }) => {
  await table.create(many(200))
  const tab = await open()
  const list = await tab.watch(top(3))
  await list.shows(table.top(3))

  await test.step('rows keep their identity, and current is stable', async () => {
    const before = await list.handle.evaluateHandle(({ query }) => query.current)
    const unseen = await tab.watch({ where: { id: 1 } })
    await table.write(item(1, { note: 'out of sight' }))
    await unseen.shows([item(1, { note: 'out of sight' })])
    expect(await list.handle.evaluate(({ query }, before) => query.current === before, before)).toBe(true)

    await table.write(item(199, { note: 'edited' }))
    await list.shows(table.top(3))
    const kept = await list.handle.evaluate(
      ({ query }, before) => query.current.rows.map((row, i) => row === before.rows[i]),
      before,
    )
    expect(kept).toEqual([true, false, true])
  })

  await test.step('the list refills when more rows leave than it has spare', async () => {
    await table.write(...many(120).map(({ id }) => item(id + 80, { status: 'closed' })))
    await list.shows(table.top(3))
  })

  await test.step('setLimit, and hasMore at the very end', async () => {
    for (const limit of [79, 80, 1, undefined]) {
      await list.setLimit(limit)
      await list.shows(table.top(limit ?? 80))
      expect(list.last?.hasMore, `at ${limit}`).toBe(limit === 79 || limit === 1)
    }
    table.judge(list, 3, 79, 80, 1)
  })

  await test.step('a second subscriber is told at once, and one that stops hears no more', async () => {
    const second = await list.handle.evaluateHandle(({ query, stop }) => {
      const lengths: number[] = []
      query.subscribe(({ rows }) => lengths.push(rows.length))
      stop()
      return lengths
    })
    const heard = list.seen.length
    await table.write(80)
    await eventually(() => second.jsonValue()).toEqual([80, 79])
    expect(list.seen).toHaveLength(heard)
  })
})

test('once waits for a complete answer, or for its signal', async ({ server, table, open }) => {
  await table.create(many(3))
  await server.fault('items', 'hold')
  const tab = await open()
  await server.reached('held')
  const waits = await tab.page.evaluateHandle(() => {
    const controller = new AbortController()
    const aborted = items.get(1, controller).catch((reason) => reason)
    return { controller, aborted, rows: items.query().once() }
  })
  expect(await (await tab.watch()).answered()).toEqual({ rows: [], complete: false, hasMore: false })
  await waits.evaluate(({ controller }) => controller.abort('bored'))
  expect(await waits.evaluate(({ aborted }) => aborted)).toBe('bored')
  await server.release()
  expect(await waits.evaluate(({ rows }) => rows)).toEqual(many(3))
})

test('get finds a row by a key of one column or of several', async ({ server, table, visit }) => {
  await table.create(many(3))
  const member = (team: string, id: number) => ({ team, id, name: `${team} ${id}` })
  const columns = { team: 'text', id: 'int8', name: 'text' } as const
  await server.table('members', ['team', 'id'], columns, [member('a', 1), member('a', 2), member('b', 1)])
  const found = await (await visit()).run(async (columns) => {
    const { open, collection, electric } = tabstep
    const source = (table: string) => electric({ url: '/v1/shape', params: { table } })
    const { collections } = await open({
      name: 'test',
      collections: {
        titles: collection({ key: 'id', columns: { id: 'int4', title: 'text' }, source: source('items') }),
        members: collection({ key: ['team', 'id'], columns, source: source('members') }),
      },
    })
    const { titles, members } = collections
    return Promise.all([
      titles.get(2),
      titles.get(4),
      members.get({ id: 1n, team: 'b' }),
      members.get(['a', 2]),
      members.get(['b', 2]),
      failure(() => members.get('a' as never)),
      failure(() => members.get({ team: 'a' } as never)),
    ])
  }, columns)
  expect(found).toEqual([
    { id: 2, title: 'item 2' },
    undefined,
    { team: 'b', id: 1n, name: 'b 1' },
    { team: 'a', id: 2n, name: 'a 2' },
    undefined,
    expect.stringMatching(/^invalid-value: .*team, id/),
    expect.stringMatching(/^invalid-value: members\.id/),
  ])
})
