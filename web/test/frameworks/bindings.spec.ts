import { expect } from '@playwright/test'
import { eventually } from '../fixture/eventually.js'
import type { Db } from './app/scene.js'
import { expectText, expectWindows, seen, sent, shows, test } from './fixture.js'

for (const framework of ['react', 'vue', 'svelte'] as const) {
  test.describe(framework, () => {
    test('follows queries, counts and SQL, and asks for nothing when given null', async ({ app }) => {
      await app.evaluate((name) => stage.mount(name, { db: shared, ask: () => null }), framework)
      await shows(app, '…')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query({ limit: 2 }) }))
      await shows(app, 'a b')
      await app.evaluate(() => shared.collections.items.update(0, { title: 'z' }))
      await shows(app, 'z b')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.count() }))
      await shows(app, '4')
      await app.evaluate(() => shared.collections.items.delete(1))
      await shows(app, '3')
      await app.evaluate(() => stage.update({ ask: (db) => db.sql`select max(title) title from items` }))
      await shows(app, 'z')
      await expectWindows(app, 1)
      await app.evaluate(() => stage.update({ ask: () => null }))
      await expectWindows(app, 0)
      expect(await seen(app)).toEqual(['…', 'a b', 'z b', '…', '4', '3', '…', 'z', '…'])
      expect(await sent(app)).toEqual(['subscribe', 'select', 'sql'])
    })

    test('follows the rows that a query includes', async ({ app }) => {
      await app.evaluate((name) => {
        const ask = (db: Db) => db.collections.items.query({ limit: 2, include: { next: true } })
        stage.mount(name, { db: shared, ask })
      }, framework)
      await shows(app, 'a b')
      await app.evaluate(() => shared.collections.items.update(0, { big: 3n }))
      await shows(app, 'a>d b')
      await app.evaluate(() => shared.collections.items.update(3, { title: 'z' }))
      await shows(app, 'a>z b')
    })

    test('follows db.writes and the statuses', async ({ app }) => {
      await app.evaluate((name) => stage.mount(name, { db: shared, ask: (db) => db.writes }), framework)
      await shows(app, 'none')
      await expectText(app, 'p', 'open loading true')
      const id = await app.evaluate(
        async () => (await shared.collections.late.insert({ id: 1, title: '' })).id,
      )
      await shows(app, 'pending')
      await app.evaluate((id) => shared.writes.discard(id), id)
      await shows(app, 'none')
    })

    test('subscribes again only when a value differs', async ({ app }) => {
      await app.evaluate((name) => stage.mount(name, { db: shared, ask: () => null }), framework)
      // The numbers are beyond those that a double tells apart.
      const values = [
        [2n ** 60n, 0, 0],
        [2n ** 60n + 1n, 0, 0],
        [2n ** 60n + 1n, 1, 0],
        [2n ** 60n + 1n, 1, 1],
      ] as const
      for (const kind of ['subscribe', 'select', 'sql']) {
        for (const [i, value] of [...values.flatMap((one) => [one, one]).entries()]) {
          await app.evaluate(
            ([kind, label, [big, time, byte]]) => {
              const ask = ({ collections: { items }, sql }: Db) => {
                const where = { big, at: new Date(time), bytes: new Uint8Array([byte]) }
                if (kind === 'sql') return sql`select ${where.big} a, ${where.at} b, ${where.bytes} c where 0`
                return kind === 'select' ? items.count({ where }) : items.query({ where })
              }
              stage.update({ ask, label })
            },
            [kind, `${kind} ${i}`, value] as const,
          )
          await expectText(app, 'h1', `${kind} ${i}`)
          await shows(app, 'none')
        }
        expect(await app.evaluate(() => stage.sent.splice(0))).toEqual(values.map(() => kind))
      }
    })

    test('keeps its rows when a route swaps a temporary key for the real one', async ({ app }) => {
      const scene = await app.evaluateHandle(async (name) => {
        let accept = () => {}
        const accepted = new Promise<void>((resolve) => {
          accept = resolve
        })
        const db = await stage.openWithServerKeys(name, async ({ ops: [op] }) => {
          await accepted
          return { txid: 1, keys: [{ collection: 'late', from: op?.key ?? {}, to: { id: 31 } }] }
        })
        const { key } = await db.collections.late.insert({ id: -5, title: 'new' })
        stage.mount(name, { db, ask: (db) => db.collections.late.query({ where: { id: key } }) })
        return { db, key, accept }
      }, framework)
      await shows(app, 'new')
      await scene.evaluate(async ({ db, key, accept }) => {
        accept()
        const id = await db.collections.late.realKey(key)
        stage.update({ label: `list ${id}`, ask: (db) => db.collections.late.query({ where: { id } }) })
      })
      await expectText(app, 'h1', 'list 31')
      await shows(app, 'new')
      expect(await seen(app)).toEqual(['…', 'new'])
      await app.evaluate(() => stage.unmount())
      await expectWindows(app, 1)
      await scene.evaluate(({ db }) => db.close())
      // The subscription to the temporary keys has ended with its worker.
      await app.evaluate(() => stage.windows.clear())
    })

    test("keeps its rows while the limit changes, and leaves the app's own query alone", async ({ app }) => {
      const own = await app.evaluateHandle(() => shared.collections.items.query({ search: '', limit: 1 }))
      await own.evaluate((own, name) => stage.mount(name, { db: shared, ask: () => own }), framework)
      await shows(app, 'a')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query({ limit: 3 }) }))
      await shows(app, 'a b c')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query() }))
      await shows(app, 'a b c d')
      await own.evaluate((own) => stage.update({ ask: () => own }))
      await shows(app, 'a')
      expect(await seen(app)).toEqual(['…', 'a', 'a b c', 'a b c d', 'a'])
      expect(await sent(app)).toEqual(['subscribe', 'limit', 'limit', 'limit'])
    })

    test("keeps a statement's rows while its bound limit changes", async ({ app }) => {
      const askFrom = (first: number, limit: number) =>
        app.evaluate(
          ({ first, limit }) => {
            const { sql } = stage
            const page = sql`order by id limit ${limit} offset ${0}`
            stage.update({
              ask: (db) => db.sql`select title from items where ${sql`id >= ${first}`} ${page}`,
            })
          },
          { first, limit },
        )
      await app.evaluate((name) => stage.mount(name, { db: shared, ask: () => null }), framework)
      await askFrom(0, 1)
      await shows(app, 'a')
      await askFrom(0, 3)
      await shows(app, 'a b c')
      await askFrom(0, 2)
      await shows(app, 'a b')
      await app.evaluate(() => shared.collections.items.update(1, { title: 'B' }).then(Boolean))
      await shows(app, 'a B')
      await askFrom(2, 2)
      await shows(app, 'c d')
      expect(await seen(app)).toEqual(['…', 'a', 'a b c', 'a b', 'a B', '…', 'c d'])
      await expectWindows(app, 1)
    })

    test("keeps a query builder's rows while its limit is raised", async ({ app }) => {
      for (const builder of ['kysely', 'drizzle'] as const) {
        const ask = (limit: number) =>
          app.evaluateHandle(([builder, limit]) => stage.firstItems[builder](limit), [
            builder,
            limit,
          ] as const)
        await (await ask(1)).evaluate((ask, name) => stage.mount(name, { db: shared, ask }), framework)
        await shows(app, 'a')
        await (await ask(3)).evaluate((ask) => stage.update({ ask }))
        await shows(app, 'a b c')
        expect((await seen(app)).slice(-2)).toEqual(['a', 'a b c'])
        await app.evaluate(() => stage.unmount())
      }
    })

    test("keepPrevious bridges two queries, but never two users' databases", async ({ app }) => {
      await app.evaluate((name) => {
        const ask = (db: Db) => db.collections.items.query({ search: 'a' })
        stage.mount(name, { db: shared, ask, keepPrevious: true })
      }, framework)
      await shows(app, 'a')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query({ search: 'b' }) }))
      await shows(app, 'b')
      const other = await app.evaluateHandle(() => stage.open())
      await other.evaluate((db) => stage.update({ db }))
      await eventually(() => seen(app)).toEqual(['…', 'a', 'a …', 'b', '…', 'b'])
      await other.evaluate((db) => db.close())
    })

    test('waits for a promise, and keeps its rows beside the error when the database closes', async ({
      app,
    }) => {
      const settle = await app.evaluateHandle((name) => {
        let resolve = (_: Db) => {}
        const db = new Promise<Db>((given) => {
          resolve = given
        })
        stage.mount(name, { db, ask: (db) => db.collections.items.query({ limit: 1 }) })
        return resolve
      }, framework)
      await expectText(app, 'p', 'opening loading false')
      await shows(app, '…')
      const db = await app.evaluateHandle(() => stage.open())
      await settle.evaluate((resolve, db) => resolve(db), db)
      await shows(app, 'a')
      await expectText(app, 'p', 'open loading true')

      await db.evaluate(async (db) => {
        await db.close()
        stage.update({ label: 'again' })
      })
      await expectText(app, 'h1', 'again')
      await expectText(app, 'p', 'closed loading true')
      await shows(app, 'a !closed')
    })

    test('reports a failed open, a failed statement and a wrong query', async ({ app }) => {
      await app.evaluate((name) => {
        stage.mount(name, { db: stage.open(''), ask: (db) => db.sql`select * from nowhere` })
      }, framework)
      await shows(app, '!invalid-declaration')
      await expectText(app, 'p', 'closed error false')
      await app.evaluate(() => stage.update({ db: shared }))
      await shows(app, '!invalid-query')
      await app.evaluate(() => stage.update({ ask: (db) => db.collections.items as never }))
      await expectText(app, 'aside', /^invalid-query: useQuery\(\) takes a function that returns a query/)
    })

    test('renders on a server', async ({ built }) => {
      const html = (await built.html[framework]()).replaceAll(/<!--.*?-->/g, '')
      expect(html).toMatch(/<p>opening loading false<\/p> ?<output>…<\/output>/)
    })
  })
}

test("a wipe takes a user's rows off the page", { tag: '@long' }, async ({ app }) => {
  await app.evaluate(async () => {
    const db = await stage.open('second')
    await db.collections.items.insert({ id: 1, title: 'secret' })
    stage.mount('react', { db, ask: (db) => db.collections.items.query(), keepPrevious: true })
  })
  await shows(app, 'secret')
  await app.evaluate(async () => {
    await stage.wipe({ name: 'test', user: 'second', discardWrites: true })
    // Its runtime has ended, and so heard of no unsubscribing.
    stage.windows.clear()
  })
  await shows(app, '!wiped')
})

test.describe('Suspense', () => {
  test('shows the fallback until the answer, and keeps the subscription that it waited for', async ({
    app,
  }) => {
    await app.evaluate(() => {
      stage.mount('react', {
        db: stage.open(),
        suspended: 1,
        ask: (db) => db.collections.items.query({ limit: 1 }),
      })
    })
    await shows(app, 'a')
    await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query({ limit: 2 }) }))
    await shows(app, 'a b')
    await app.evaluate(() => stage.update({ transition: true, ask: (db) => db.collections.items.count() }))
    await shows(app, '4')
    await app.evaluate(() => stage.update({ transition: false, ask: (db) => db.sql`select 'x' title` }))
    await shows(app, 'x')
    expect(await seen(app)).toEqual(['waiting', 'a', 'a b', '4', 'waiting', 'x'])
    expect(await sent(app)).toEqual(['subscribe', 'limit', 'select', 'sql'])
    await expectWindows(app, 1)
  })

  test('two components can wait for one query', async ({ app }) => {
    await app.evaluate(() => {
      stage.mount('react', {
        db: shared,
        suspended: 2,
        ask: (db) => db.collections.items.query({ limit: 1 }),
      })
    })
    await shows(app, 'a', 'a')
    await app.evaluate(() => shared.collections.items.update(0, { title: 'z' }))
    await shows(app, 'z', 'z')
  })

  test('a render that is never committed subscribes to nothing, or not for long', async ({ app }) => {
    await app.evaluate(() => stage.mount('react', { db: shared, stuck: true, ask: (db) => db.writes }))
    await shows(app, 'waiting')
    expect(await sent(app)).toEqual([])

    for (const name of ['items', 'late'] as const) {
      await app.evaluate(
        (name) => stage.update({ suspended: 1, ask: (db) => db.collections[name as 'items'].query() }),
        name,
      )
      await expectWindows(app, name === 'items' ? 1 : 2)
    }
    await app.evaluate(() => stage.unmount())
    await app.clock.runFor(10_000)
    await expectWindows(app, 0)
  })

  test('an error in place of the first answer goes to the boundary', async ({ app }) => {
    await app.evaluate(() =>
      stage.mount('react', { db: stage.open(''), suspended: 1, ask: (db) => db.writes }),
    )
    await expectText(app, 'aside', /^invalid-declaration: /)
    await app.evaluate(() => {
      stage.unmount()
      stage.mount('react', { db: shared, suspended: 1, ask: (db) => db.sql`select * from nowhere` })
    })
    await expectText(app, 'aside', /^invalid-query: .*nowhere/)
    await app.clock.runFor(10_000)
  })

  for (const suspended of [0, 1]) {
    test(`React hydrates a server's HTML with ${suspended} suspended components`, async ({ app, built }) => {
      const html = await built.html.react(suspended)
      expect(html).toContain(suspended ? '<output>waiting</output>' : '<output>…</output>')
      await app.evaluate(
        ([html, suspended]) =>
          stage.mount('react', { db: shared, suspended, ask: (db) => db.collections.items.query() }, html),
        [html, suspended] as const,
      )
      await shows(app, 'a b c d')
      await expectText(app, 'p', 'open loading true')
    })
  }

  test('a first sync may take longer than a lease, with one subscription throughout', async ({ app }) => {
    // Other tests need the shared database's `late` to stay loading.
    const db = await app.evaluateHandle(() => stage.open('syncing'))
    const renders = await db.evaluateHandle((db) => {
      const renders = { count: 0 }
      const ask = (db: Db) => {
        renders.count++
        return db.collections.late.query()
      }
      stage.mount('react', { db, suspended: 1, ask })
      return renders
    })
    const count = () => renders.evaluate(({ count }) => count)
    await expectWindows(app, 1)
    for (let term = 0; term < 4; term++) {
      const before = await count()
      await app.clock.runFor(5000)
      await eventually(count).toBeGreaterThan(before)
    }
    await app.evaluate(async () => {
      const tx = stage.late.source?.begin()
      tx?.replace()
      tx?.upsert({ id: 1, title: 'synced' })
      await tx?.commit(1)
      stage.late.source?.markReady()
    })
    await shows(app, 'synced')
    await expectText(app, 'p', 'open ready true')
    expect(await seen(app)).toEqual(['waiting', 'synced'])
    expect(await sent(app)).toEqual(['subscribe'])
    await app.evaluate(() => stage.unmount())
    await expectWindows(app, 0)
    await db.evaluate((db) => db.close())
  })
})

test('a hook outside its provider says so', async ({ app }) => {
  await app.evaluate(() => stage.mount('react', { db: shared, stray: true, ask: () => null }))
  await expectText(app, 'aside', /render it inside the TabstepProvider/)
})

test('a database, a collection, a query, a count and a write all work from inside a Vue ref', async ({
  app,
}) => {
  const seen = await app.evaluate(async () => {
    const { items } = shared.collections
    const state = stage.ref({
      db: shared,
      items,
      query: items.query({ limit: 1 }),
      count: items.count(),
      sql: shared.sql`select 1 as one`,
      write: await items.update(0, { title: 'z' }),
    }).value
    await state.write.accepted
    return [
      state.db.status.state,
      state.db.writes.current.rows,
      (await state.items.get(0))?.title,
      (await state.query.once()).length,
      await state.count.once(),
      await state.sql.once(),
    ]
  })
  expect(seen).toEqual(['open', [], 'z', 1, 4, [{ one: 1 }]])
})

test('React syncs the partition that a component shows', async ({ app }) => {
  const post = (route: string, data: object) => app.request.post(`${app.url()}dev/${route}`, { data })
  const columns = { id: 'int4', title: 'text', big: 'int8?', at: 'timestamptz?', bytes: 'bytea?' }
  await post('tables', { name: 'items', key: ['id'], columns })
  const changes = [...'xxy'].map((title, id) => ({ table: 'items', op: 'insert', row: { id, title } }))
  await post('changes', { changes })

  const db = await app.evaluateHandle(() => stage.openPartitioned())
  await db.evaluate((db) =>
    stage.mount('react', { db, ask: (db) => db.collections.items.query({ where: { title: 'x' } }) }),
  )
  await shows(app, 'x x')
  await app.evaluate(() =>
    stage.update({ ask: (db) => db.collections.items.query({ where: { title: 'y' } }) }),
  )
  await shows(app, 'y')
  await app.evaluate(() => stage.update({ ask: (db) => db.collections.items.query() }))
  await shows(app, 'x x y !incomplete')
  await app.evaluate(() => stage.unmount())
  await expectWindows(app, 0)
  await db.evaluate((db) => db.close())
})
