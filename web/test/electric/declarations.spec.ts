// What `tabstep-dev schema` prints, from the compiler to rows in a page. Its Go tests check the text itself.

import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { DEV_SERVER } from '../../scripts/dev-server.mjs'
import { expect } from '../fixture/index.js'
import { test as base } from '../fixture/postgres.js'
import { REPOSITORY } from '../fixture/project.js'

// Every table is printed, so it needs a cluster to itself. A fixture of its own gives it a worker of its own.
const test = base.extend({ postgres: [({ postgres }, use) => use(postgres), { scope: 'worker' }] })

const USE = `
import type { Row } from 'tabstep'
const long: Row<typeof collections.kinds.columns>['long'] = 7n
// @ts-expect-error: the column is NOT NULL.
const flag: Row<typeof collections.kinds.columns>['flag'] = null
`

test('printed declarations compile, and sync every table', async ({ postgres, client, project, visit }) => {
  await client.query(readFileSync(join(REPOSITORY, 'cmd/tabstep-dev/testdata/tables.sql'), 'utf8'))
  const flags = ['--postgres', postgres, '--schema', 'public', '--schema', 'billing']
  const printed = execFileSync(DEV_SERVER, ['schema', ...flags], { stdio: 'pipe' })

  const cwd = project.folder
  writeFileSync(join(cwd, 'collections.ts'), printed + USE)
  const tsc = [join(REPOSITORY, 'node_modules/typescript/bin/tsc'), '--ignoreConfig', '--noEmit', '--strict']
  const compiled = spawnSync(process.execPath, [...tsc, '--module', 'nodenext', 'collections.ts'], { cwd })
  expect([compiled.status, `${compiled.stdout}`]).toEqual([0, ''])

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
