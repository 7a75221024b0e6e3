// The package finds its workers and modules wherever a bundler puts them.

import { execFileSync } from 'node:child_process'
import { cpSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { createServer } from 'vite'
import { expect, many, test } from './fixture/index.js'

test('a build with a relative base works in any folder', async ({ project, table, visit }) => {
  await table.create(many(3))
  await project.build('/some/deep folder/', './')
  const tab = await (await visit('/some/deep folder/')).open()
  expect(await tab.once()).toEqual(many(3))
})

test("Vite's development server needs no settings", async ({ project, server, table, visit }) => {
  await table.create(many(3))
  const vite = await createServer({
    ...project.config,
    base: '/dev/',
    server: { host: '127.0.0.1', port: 0 },
  })
  try {
    await vite.listen()
    const tab = await visit(vite.resolvedUrls?.local[0] ?? 'about:blank')
    await tab.open({ source: { url: `${server.url}/v1/shape` } })
    expect(await tab.once()).toEqual(many(3))
    await tab.close()
  } finally {
    await vite.close()
  }
})

test('a file that was not deployed is named, and holds no lock', async ({ project, server, visit }) => {
  const whole = await project.build('/whole/', './')
  const assets = readdirSync(join(whole, 'assets'))
  const patterns = [/^runtime.*\.wasm$/, /^store.*\.wasm$/, /^runtime\.worker/, /^store\.worker/]
  for (const [i, pattern] of patterns.entries()) {
    const missing = assets.find((name) => pattern.test(name)) ?? `${pattern}`
    const folder = join(project.site, `partial-${i}`)
    cpSync(whole, folder, { recursive: true })
    rmSync(join(folder, 'assets', missing))

    const tab = await visit(`/partial-${i}/`)
    const message = await tab.run(() => {
      const collections = { notes: notes('/notes') }
      return failure(() => tabstep.open({ name: 'test', collections }))
    })
    expect(message).toMatch(/^asset-failed: /)
    expect(message).toContain(`${server.url}/partial-${i}/assets/${missing} could not be loaded`)
    await expect.poll(() => tab.run(() => navigator.locks.query())).toEqual({ held: [], pending: [] })
  }
})

test('on a server, importing and declaring do nothing, and open says why it cannot', ({ project }) => {
  const script = `
    const before = Reflect.ownKeys(globalThis)
    const { open, collection, electric } = await import('tabstep')
    const items = collection({ key: 'id', columns: { id: 'int4' }, source: electric({ url: '/v1/shape' }) })
    const added = Reflect.ownKeys(globalThis).filter((key) => !before.includes(key)).map(String)
    const { code } = await open({ name: 'test', collections: { items } }).catch((error) => error)
    console.log(JSON.stringify({ added, code }))`
  // The process must also end by itself, which it would not with a timer or a channel open.
  const options = { cwd: project.folder, encoding: 'utf8', timeout: 30_000 } as const
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], options)
  expect(JSON.parse(output)).toEqual({ added: [], code: 'unsupported' })
})

test('on a server, createDatabase starts nothing, shows initial rows, and refuses all that would wait', ({
  project,
}) => {
  const script = `
    const { createDatabase, collection, electric } = await import('tabstep')
    const source = electric({ url: '/v1/shape' })
    const collections = { items: collection({ key: 'id', columns: { id: 'int4', title: 'text' }, source }) }
    const db = createDatabase({ name: 'test', collections, upload() {} })
    createDatabase({ name: 'nobody awaits this', collections })
    const { items } = db.collections
    const seen = []
    items.query({ initialRows: [{ id: 1, title: 'a' }] }).subscribe((result) => seen.push(result))
    const calls = [db.ready, items.get(1), items.count().once(), items.update(1, { title: 'b' }), items.resync(), db.usage()]
    const codes = (await Promise.allSettled(calls)).map(({ reason }) => reason.code)
    console.log(JSON.stringify({ seen, codes: [...new Set(codes)], state: db.status.state }))`
  const options = { cwd: project.folder, encoding: 'utf8', timeout: 30_000 } as const
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', script], options)
  expect(JSON.parse(output)).toEqual({
    seen: [{ rows: [{ id: 1, title: 'a' }], complete: false, hasMore: false, provisional: true }],
    codes: ['unsupported'],
    state: 'opening',
  })
})
