// Hot reloading under Vite's development server. install/bundlers.slow.ts has the same edits under Next.js.

import { cpSync, mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createServer } from 'vite'
import { test as base, eventually, expect } from '../fixture/index.js'
import { REPOSITORY } from '../fixture/project.js'
import { holdRequests } from '../fixture/workers.js'
import { checkEdits, EditedApp, ONE_DATABASE, uploadEditions, type Workbench } from './edits.js'

const test = base.extend<{ workbench: Workbench }>({
  workbench: async ({ project, server, table, visit }, use) => {
    const folder = mkdtempSync(join(project.folder, 'hot-'))
    for (const part of ['app', 'vite']) {
      cpSync(join(REPOSITORY, 'web/test/hot-reload', part), folder, { recursive: true })
    }
    const vite = await createServer({
      ...project.config,
      root: folder,
      // Otherwise Vite's watcher drops a save that comes within 50 ms of the last, as a test's can.
      server: {
        host: '127.0.0.1',
        port: 0,
        watch: { awaitWriteFinish: { stabilityThreshold: 20, pollInterval: 5 } },
      },
    })
    await vite.listen()
    await use({ folder, url: `${vite.resolvedUrls?.local[0]}`, server, table, visit })
    await vite.close()
  },
})

test('each edit takes effect, and leaves nothing behind', ({ workbench }) => checkEdits(workbench))

test('a write that is not yet on disk outlasts two edits', async ({ workbench, server }) => {
  const app = await EditedApp.visit(workbench)
  const releaseStore = await holdRequests(app.tab.page, '**/store*.wasm')
  await app.edit()
  const write = await app.tab.page.evaluateHandle(() => ({
    stored: db.collections.items.update(1, { title: 'first' }),
  }))
  await app.edit()
  await app.edit()
  const renamed = app.rename(1, 'second')
  releaseStore()

  await write.evaluate(({ stored }) => stored.then(() => {}))
  await renamed
  await eventually(async () => (await uploadEditions(server)).at(-1)).toBe(4)
  await eventually(() => server.call('GET', 'rows?table=items')).toMatchObject([{ title: 'second' }, {}])
})

test('a database that still shows early rows leaves nothing behind', { tag: '@long' }, async ({
  workbench,
}) => {
  const tab = await workbench.visit()
  const releaseStore = await holdRequests(tab.page, '**/store*.wasm')
  // With no store, the rows that this waits for are a preview.
  const app = await EditedApp.visit({ ...workbench, visit: async () => tab })
  await app.edit()
  releaseStore()

  await app.tab.run(() => db.ready)
  await eventually(() => app.holdings()).toEqual(ONE_DATABASE)
})

test('a database that another tab has outdated is replaced too', { tag: '@long' }, async ({
  workbench,
  visit,
}) => {
  const app = await EditedApp.visit(workbench)

  // This stands for a tab that the edit reaches first.
  const other = await visit(workbench.url)
  await eventually(() => app.tab.run(() => db.status.state)).toBe('outdated')
  await other.close()

  await app.edit()
  await app.shows('item 1', 'item 2')
  await eventually(() => app.holdings()).toEqual(ONE_DATABASE)
})

test('so is one that open() gives some time after the edit', { tag: '@long' }, async ({
  workbench,
  server,
}) => {
  const app = await EditedApp.visit(workbench)
  const options = "{ name: 'late', collections: { items }, upload }"
  await app.edit('import { collection,', 'import { open, collection,')
  await app.edit('Object.assign(', `globalThis.openLate = () => open(${options})\nObject.assign(`)
  const openLate = () => app.tab.page.evaluateHandle<typeof db>('openLate()')
  const first = await openLate()
  await app.edit()
  const second = await openLate()

  expect(await first.evaluate((db) => db.status.state)).toBe('closed')
  await second.evaluate((db) => db.collections.items.query().once())
  await second.evaluate((db) => db.collections.items.update(1, { title: 'late' }).then(() => {}))
  await eventually(() => uploadEditions(server)).toEqual([4])
})

test('a page that has opened its database again by itself keeps each through an edit', async ({
  workbench,
}) => {
  const openAgain = "createDatabase({ name: 'hot', collections: {} })"
  const otherModule = `import { createDatabase } from 'tabstep'\nexport const db = ${openAgain}`
  writeFileSync(join(workbench.folder, 'other.js'), otherModule)
  const app = await EditedApp.visit(workbench)
  // This edit comes first, and must not make the later calls look like replacements.
  await app.edit('Object.assign(', `globalThis.openAgain = () => ${openAgain}\nObject.assign(`)
  const all = await app.tab.page.evaluateHandle<(typeof db)[]>(
    "import('/other.js').then((other) => [db, other.db, openAgain()])",
  )
  const states = () => all.evaluate((all) => all.map(({ status }) => status.state))
  await eventually(states).toEqual(['open', 'open', 'open'])

  await app.edit()
  await app.tab.run(() => db.ready)
  expect(await states()).toEqual(['open', 'open', 'open'])
})
