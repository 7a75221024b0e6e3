// What `tabstep-dev schema` prints, from the compiler to rows in a page. Its Go tests check the text itself.

import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { Pool } from 'pg'
import { createUploadHandler } from 'tabstep/server'
import { DEV_SERVER } from '../../scripts/dev-server.mjs'
import { expect } from '../fixture/index.js'
import { test as base } from '../fixture/postgres.js'
import { REPOSITORY } from '../fixture/project.js'
import type { Tab } from '../fixture/tab.js'

// Every table is printed, so it needs a cluster to itself. A fixture of its own gives it a worker of its own.
const test = base.extend({ postgres: [({ postgres }, use) => use(postgres), { scope: 'worker' }] })

const USE = `
import type { Row } from 'tabstep'
export const long: Row<typeof collections.kinds.columns>['long'] = 7n
// @ts-expect-error: the column is NOT NULL.
export const flag: Row<typeof collections.kinds.columns>['flag'] = null
`

const testdata = (name: string) => readFileSync(join(REPOSITORY, 'cmd/tabstep-dev/testdata', name), 'utf8')

/** The tables of docs/guide/receiving-writes.md. tables.sql has others of these names. */
const LEDGER = `
DROP TABLE IF EXISTS tabstep_writes, tabstep_keys;
CREATE TABLE tabstep_writes (
  user_id text, id text, txid int8 NOT NULL DEFAULT pg_current_xact_id()::xid::text::int8, refusal text,
  PRIMARY KEY (user_id, id));
CREATE TABLE tabstep_keys (user_id text, id text, keys json NOT NULL, PRIMARY KEY (user_id, id));
`

function expectToCompile(cwd: string, ...files: string[]): void {
  const tsc = [join(REPOSITORY, 'node_modules/typescript/bin/tsc'), '--ignoreConfig', '--strict']
  const flags = ['--module', 'nodenext', '--declaration', '--noUnusedLocals', '--outDir', 'compiled']
  const compiled = spawnSync(process.execPath, [...tsc, ...flags, ...files], { cwd })
  expect([compiled.status, `${compiled.stdout}`]).toEqual([0, ''])
}

/** Returns what `run` of the folder's app.ts does in the tab. Its writes go to a handler with the generated tables. */
async function runApp(tab: Tab, cwd: string, postgres: string): Promise<unknown> {
  const { tables } = await import(join(cwd, 'compiled/tables.js'))
  const pool = new Pool({ connectionString: postgres })
  const handler = createUploadHandler({ pool, tables, authenticate: () => 'ann', authorize() {} })
  const receive = async (body: string | null) => {
    const response = await handler(new Request(tab.origin, { method: 'POST', body }))
    return { status: response.status, body: await response.text() }
  }
  await tab.page.exposeFunction('receive', receive)
  await tab.page.route('**/api/writes', async (route) =>
    route.fulfill(await receive(route.request().postData())),
  )
  const [script] = buildSync({
    entryPoints: [join(cwd, 'app.ts')],
    bundle: true,
    packages: 'external',
    format: 'cjs',
    write: false,
  }).outputFiles
  return tab
    .run((script) => {
      const module = { exports: { run() {} } }
      new Function('module', 'require', `${script}`)(module, () => tabstep)
      return module.exports.run()
    }, script?.text)
    .finally(() => pool.end())
}

test('printed declarations compile, and sync every table', async ({ postgres, client, project, visit }) => {
  await client.query(testdata('tables.sql'))
  const flags = ['--postgres', postgres, '--schema', 'public', '--schema', 'billing']
  const printed = execFileSync(DEV_SERVER, ['schema', ...flags], { stdio: 'pipe' })

  const cwd = project.folder
  writeFileSync(join(cwd, 'collections.ts'), printed + USE)
  expectToCompile(cwd, 'collections.ts')

  const [script] = buildSync({
    stdin: { contents: printed, loader: 'ts' },
    format: 'cjs',
    write: false,
  }).outputFiles
  const tab = await visit()
  const synced = await tab.run(async (script) => {
    const module = {
      exports: { collections: {} as Record<string, { key: string; columns: Record<string, never> }> },
    }
    new Function('module', 'require', `${script}`)(module, () => tabstep)
    const opened = await tabstep.open({ name: 'test', collections: module.exports.collections })
    const rows = Object.entries(opened.collections).map(async ([name, each]) => [
      name,
      await each.query().once(),
    ])
    return Object.fromEntries(await Promise.all(rows))
  }, script?.text)

  expect(synced).toMatchObject({
    kinds: [
      {
        long: 3n,
        docs: { a: 1 },
        moods: ['sad'],
        count: '7',
        counts: ['8'],
        pair: '{1,2}',
        host: '10.0.0.1',
      },
    ],
    members: [{ id: 1, team: 'web' }],
    Order: [{ id: 1, __ID: 2, _ID: 3, _OR: 4, ___proto__: 5, größe: 6 }],
    _order: [{ id: 1 }],
    _sqlite_notes: [{ id: 1 }],
    'it\'s "odd" */\nthrow 1 //': [{ 'a\\b\u2028$\u007bc}`': 1 }],
    'billing.invoices': [{ id: 1n }],
  })
})

test('an app keeps its additions through a migration, and writes through the generated tables', async ({
  postgres,
  client,
  project,
  server,
  visit,
}) => {
  const cwd = project.folder
  const files = ['--out', 'generated.ts', '--upload-tables', 'tables.ts']
  const generate = () =>
    execFileSync(DEV_SERVER, ['schema', '--postgres', postgres, ...files], { cwd, stdio: 'pipe' })
  await client.query(testdata('related.sql') + LEDGER)
  generate()
  copyFileSync(join(REPOSITORY, 'web/test/electric/generated/app.ts'), join(cwd, 'app.ts'))
  await client.query('ALTER TABLE tasks ADD estimate int4')
  generate()
  expectToCompile(cwd, 'app.ts', 'tables.ts')

  const read = await runApp(await visit(), cwd, postgres)
  expect(read).toMatchObject({
    shed: {
      id: 1n,
      number: 1,
      estimate: 3,
      // Postgres has the label doing between the other two, though it was added last.
      children: [
        { title: 'Untitled', stage: 'todo', number: 3 },
        { title: 'Buy paint', stage: 'doing', number: 2 },
      ],
      labels: [{ name: 'garden' }],
      drafts: [{ task_id: 1n }],
    },
    theme: 'dark',
    readings: [{ id: 1n, valid: false, level: -1, large: 9007199254740993n, remark: 'it\'s "so"' }],
    companies: [{ boxes: [{ letters: [{ id: 1 }] }] }],
    headersAsked: true,
    tasksAfterDelete: [],
  })
  const requests = await server.requests()
  const ofTasks = requests
    .map(({ query }) => new URLSearchParams(query))
    .find((q) => q.get('table') === 'tasks')
  expect(ofTasks?.get('where')).toBe("title <> 'Hidden'")
})

const CAMEL_CASE_APP = `
import { open, uploadTo } from 'tabstep'
import { collections, columnNames } from './generated.js'

export async function run() {
  const db = await open({ name: 'camel', collections, uploadBatch: uploadTo('/api/writes', { columnNames }) })
  const { bookShelves, paperBooks } = db.collections
  const shelf = await bookShelves.insert({ shelfName: 'Poetry' })
  await paperBooks.insert({ onShelfId: shelf.key, timesRead: 1 })
  const both = await db.write((tx) => {
    tx.paperBooks.insert({ onShelfId: tx.bookShelves.insert({ shelfName: 'Prose' }), timesRead: 2 })
  })
  await both.confirmed
  return bookShelves.query({ include: { paperBooks: true } }).once()
}
`

test('an app with camelCase names reads and writes snake_case tables, and gets their keys', async ({
  postgres,
  client,
  project,
  visit,
}) => {
  // Node imports a path only once, and the test above has its own tables in the project's folder.
  const cwd = mkdtempSync(join(project.folder, 'camel-'))
  await client.query(`${LEDGER}
    CREATE TABLE book_shelves (shelf_id serial PRIMARY KEY, shelf_name text NOT NULL);
    CREATE TABLE paper_books (book_id serial PRIMARY KEY, on_shelf_id int4 REFERENCES book_shelves, times_read int4)`)
  const flags =
    '--camel-case --table book_shelves --table paper_books --out generated.ts --upload-tables tables.ts'
  execFileSync(DEV_SERVER, ['schema', '--postgres', postgres, ...flags.split(' ')], { cwd })
  writeFileSync(join(cwd, 'app.ts'), CAMEL_CASE_APP)
  expectToCompile(cwd, 'app.ts', 'tables.ts')

  const shelves = await runApp(await visit(), cwd, postgres)
  expect(shelves).toEqual([
    { shelfId: 1, shelfName: 'Poetry', paperBooks: [{ bookId: 1, onShelfId: 1, timesRead: 1 }] },
    { shelfId: 2, shelfName: 'Prose', paperBooks: [{ bookId: 2, onShelfId: 2, timesRead: 2 }] },
  ])
})

test('additions that no longer fit are refused, with the cure', async ({ visit }) => {
  const tab = await visit()
  const messages = await tab.run(() => {
    const notes = tabstep.collection({ key: 'id', columns: { id: 'int4', look: 'jsonb?' } })
    const wrong = [
      { columns: { lok: 'jsonb?' } },
      { columns: { look: tabstep.jsonb() } },
      { indexes: [['gone']] },
      { indexes: 'id' },
      { key: 'look' },
      { source: { mode: 'on-demand' } },
    ]
    return Promise.all(wrong.map((each) => failure(() => tabstep.extendCollection(notes, each as never))))
  })
  expect(messages).toEqual(
    [
      /"lok", which is not a column.*"look"/,
      /cannot make "look" jsonb, since it is jsonb\?; use nullable\(\)/,
      /"gone"/,
      /takes indexes as a list/,
      /has no option "key"/,
      /only for a collection whose source is electric/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})
