// What `tabstep-dev schema` prints, from the compiler to rows in a page. Its Go tests check the text itself.

import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { Pool } from 'pg'
import { createUploadHandler } from 'tabstep/server'
import { DEV_SERVER } from '../../scripts/dev-server.mjs'
import { expect } from '../fixture/index.js'
import { test as base } from '../fixture/postgres.js'
import { REPOSITORY } from '../fixture/project.js'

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

  const { tables } = await import(join(cwd, 'compiled/tables.js'))
  const pool = new Pool({ connectionString: postgres })
  const handler = createUploadHandler({ pool, tables, authenticate: () => 'ann', authorize() {} })
  const tab = await visit()
  await tab.page.exposeFunction('receive', async (body: string) => {
    const response = await handler(new Request(tab.origin, { method: 'POST', body }))
    return { status: response.status, text: await response.text() }
  })
  const [script] = buildSync({
    entryPoints: [join(cwd, 'app.ts')],
    bundle: true,
    packages: 'external',
    format: 'cjs',
    write: false,
  }).outputFiles
  const read = await tab
    .run((script) => {
      const module = { exports: { run() {} } }
      new Function('module', 'require', `${script}`)(module, () => tabstep)
      return module.exports.run()
    }, script?.text)
    .finally(() => pool.end())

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
