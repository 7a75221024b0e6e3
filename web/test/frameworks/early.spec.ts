// The bindings, with a database from createDatabase.

import { expect, type Page } from '@playwright/test'
import { eventually } from '../fixture/eventually.js'
import { untilSaved } from '../fixture/remembered.js'
import { keepBusy } from '../fixture/workers.js'
import { expectText, expectWindows, seen, shows, test } from './fixture.js'

const RENDERED = [
  { id: 0, title: 'x' },
  { id: 1, title: 'y' },
]

/** A database that is closed with the test. It shares the store of `shared`, which has the items a to d. */
async function withDatabase(app: Page, use: (db: Awaited<ReturnType<typeof create>>) => Promise<void>) {
  const db = await create(app)
  await use(db)
  await db.evaluate((db) => {
    stage.unmount()
    return db.close()
  })
}

const create = (app: Page) => app.evaluateHandle(() => stage.create())

for (const framework of ['react', 'vue', 'svelte'] as const) {
  test(`${framework} shows initial rows in its first render, and then the store's`, async ({
    app,
    built,
  }) => {
    const html = await (framework === 'react'
      ? built.html.react(0, RENDERED)
      : built.html[framework](RENDERED))
    expect(html).toContain('<output>x y ~</output>')
    expect(html).toContain('opening loading true')

    await withDatabase(app, async (db) => {
      await db.evaluate(
        (db, [name, rows]) => {
          // Each render gives other objects, as most components would.
          stage.mount(name, {
            db,
            ask: (db) => db.collections.items.query({ initialRows: structuredClone(rows) }),
          })
        },
        [framework, RENDERED] as const,
      )
      await shows(app, 'a b c d')
      await expectText(app, 'p', 'open loading true')
      expect(await seen(app)).toEqual(['x y ~', 'a b c d'])
    })
  })

  test(`${framework} hydrates initial rows`, async ({ app, built }) => {
    const html = await (framework === 'react'
      ? built.html.react(0, RENDERED)
      : built.html[framework](RENDERED))
    const db = await app.evaluateHandle(
      ([name, html, initialRows]) => {
        const db = stage.create()
        stage.mount(name, { db, ask: (db) => db.collections.items.query({ initialRows }) }, html)
        return db
      },
      [framework, html, RENDERED] as const,
    )
    await shows(app, 'a b c d')
    expect(await seen(app)).toEqual(['x y ~', 'a b c d'])
    await db.evaluate((db) => db.close())
  })

  test(`${framework} does not show one user's initial rows under the next user's database`, async ({
    app,
  }) => {
    await withDatabase(app, async (db) => {
      await db.evaluate(
        (db, [name, initialRows]) =>
          stage.mount(name, { db, ask: (db) => db.collections.items.query({ initialRows }) }),
        [framework, RENDERED] as const,
      )
      await shows(app, 'a b c d')
      await app.evaluate(() => stage.update({ db: undefined }))
      await shows(app, '…')
      // Any other database will do, and one that shares the store opens soonest.
      await withDatabase(app, async (next) => {
        await next.evaluate((db) => stage.update({ db }))
        await shows(app, 'a b c d')
        expect(await seen(app)).toEqual(['x y ~', 'a b c d', '…', 'a b c d'])
      })
    })
  })

  test(`in ${framework}, a field that is bound to a row keeps every keystroke and its caret`, async ({
    app,
  }) => {
    await withDatabase(app, async (db) => {
      await db.evaluate(
        (db, name) =>
          stage.mount(name, { db, field: true, ask: (db) => db.collections.items.query({ limit: 1 }) }),
        framework,
      )
      const field = app.getByRole('textbox')
      const caret = () => field.evaluate((input: HTMLInputElement) => input.selectionStart)
      await expect(field).toHaveValue('a')
      await field.focus()
      await app.keyboard.press('Home')

      const releaseStore = await keepBusy(app, 'store')
      await app.keyboard.type('busy, ')
      expect([await field.inputValue(), await caret()]).toEqual(['busy, a', 6])
      await shows(app, 'busy, a')
      // The answers to those keystrokes come in among the next.
      releaseStore()
      await app.keyboard.type('and then not: ', { delay: 5 })

      const typed = 'busy, and then not: a'
      await eventually(() => app.evaluate(async () => (await shared.collections.items.get(0))?.title)).toBe(
        typed,
      )
      expect([await field.inputValue(), await caret()]).toEqual([typed, typed.length - 1])
      const lengths = (await seen(app)).map((text) => text.length)
      expect(lengths).toEqual(lengths.toSorted((a, b) => a - b))
    })
  })

  test(`${framework} lays an update that is under way over the initial rows of a new component`, async ({
    app,
  }) => {
    await withDatabase(app, async (db) => {
      const releaseStore = await keepBusy(app, 'store')
      await db.evaluate(
        (db, [name, initialRows]) => {
          void db.collections.items.update(0, { title: 'z' })
          stage.mount(name, { db, ask: (db) => db.collections.items.query({ initialRows }) })
        },
        [framework, RENDERED] as const,
      )
      await shows(app, 'z y ~')
      releaseStore()
      await shows(app, 'z b c d')
      expect(await seen(app)).toEqual(['z y ~', 'z b c d'])
    })
  })
}

/** Mounts a query whose result is remembered, while the store is busy. `finish` lets the store answer. */
async function mountRemembered(app: Page, framework: 'react' | 'vue' | 'svelte', suspended = 0) {
  const db = await app.evaluateHandle(() => stage.createRemembering())
  const stop = await db.evaluateHandle((db) => db.collections.items.query().subscribe(() => {}))
  await untilSaved({ page: app }, 'rows')
  await stop.evaluate((stop) => stop())
  const releaseStore = await keepBusy(app, 'store')
  await db.evaluate(
    (db, [name, suspended]) =>
      stage.mount(name, { db, suspended, ask: (db) => db.collections.items.query() }),
    [framework, suspended] as const,
  )
  await shows(app, 'a b c d ~')
  return async function finish() {
    releaseStore()
    await shows(app, 'a b c d')
    await db.evaluate((db) => {
      stage.unmount()
      return db.close()
    })
  }
}

/** A database with `remember: false` makes all results void, and needs no store for that. */
const forgetAll = (app: Page) => app.evaluate(() => stage.create().close())

for (const framework of ['react', 'vue', 'svelte'] as const) {
  test(`${framework} shows a remembered result while the store is busy`, async ({ app }) => {
    const finish = await mountRemembered(app, framework)
    await finish()
    expect((await seen(app)).slice(-2)).toEqual(['a b c d ~', 'a b c d'])
  })
}

test('a suspense query shows a remembered result, and suspends again if that becomes void', async ({
  app,
}) => {
  const finish = await mountRemembered(app, 'react', 1)
  await forgetAll(app)
  await shows(app, 'waiting')
  await finish()
  expect(await seen(app)).toEqual(['waiting', 'a b c d ~', 'waiting', 'a b c d'])
})

test('a component that React hides and shows again has lost a remembered result that became void', async ({
  app,
}) => {
  const finish = await mountRemembered(app, 'react')
  await app.evaluate(() => stage.update({ hidden: true }))
  await expectWindows(app, 0)
  await forgetAll(app)
  await app.evaluate(() => stage.update({ hidden: false }))
  await shows(app, '…')
  await finish()
})

for (const suspended of [0, 1]) {
  test(`React hydrates initial rows with ${suspended} suspense queries, and never takes them off the screen`, async ({
    app,
    built,
  }) => {
    const html = await built.html.react(suspended, RENDERED)
    expect(html).toContain('<output>x y ~</output>')
    await withDatabase(app, async (db) => {
      await db.evaluate(
        async (db, [html, suspended, initialRows]) => {
          // The page has got further than the server did.
          await db.ready
          stage.mount(
            'react',
            { db, suspended, ask: (db) => db.collections.items.query({ initialRows }) },
            html,
          )
        },
        [html, suspended, RENDERED] as const,
      )
      await shows(app, 'a b c d')
      expect(await seen(app)).toEqual(['x y ~', 'a b c d'])
    })
  })

  test(`React hydrates them with ${suspended} suspense queries even if the database has failed to open`, async ({
    app,
    built,
  }) => {
    await app.evaluate(
      async ([html, suspended, initialRows]) => {
        const db = stage.create('first', 'ftp://assets.example')
        await db.ready.catch(() => {})
        stage.mount(
          'react',
          { db, suspended, ask: (db) => db.collections.items.query({ initialRows }) },
          html,
        )
      },
      [await built.html.react(suspended, RENDERED), suspended, RENDERED] as const,
    )
    await shows(app, 'x y !invalid-declaration')
    await expectText(app, 'p', 'closed error true')
    expect(await seen(app)).toEqual(['x y ~', 'x y !invalid-declaration'])
  })
}

test('a component that React hides and shows again takes updates at once, and not its initial rows', async ({
  app,
}) => {
  await withDatabase(app, async (db) => {
    await db.evaluate(
      (db, initialRows) =>
        stage.mount('react', { db, ask: (db) => db.collections.items.query({ initialRows }) }),
      RENDERED,
    )
    await shows(app, 'a b c d')
    await app.evaluate(() => stage.update({ hidden: true }))
    await expectWindows(app, 0)
    const releaseStore = await keepBusy(app, 'store')
    await app.evaluate(() => stage.update({ hidden: false }))
    await expectWindows(app, 1)
    await shows(app, 'a b c d')
    const update = await db.evaluateHandle((db) => [db.collections.items.update(0, { title: 'z' })])
    await shows(app, 'z b c d')
    releaseStore()
    await update.evaluate(async ([write]) => void (await write))
    expect(await seen(app)).toEqual(['x y ~', 'a b c d', 'z b c d'])
  })
})
