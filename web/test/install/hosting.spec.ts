// Files that are served from elsewhere, and servers that are set up wrongly.

import { join } from 'node:path'
import type { AssetUrls } from 'tabstep'
import { BASE, many } from '../fixture/index.js'
import type { Project } from '../fixture/project.js'
import type { Tab } from '../fixture/tab.js'
import type { Site } from './fixture/host.js'
import { expect, STRICT, test, under } from './fixture/index.js'

const CORS = { 'access-control-allow-origin': '*' }

const site = (project: Project) => ({ folder: project.site, path: '/' })
const copies = (project: Project) => ({
  folder: join(project.folder, 'node_modules/tabstep/dist'),
  path: '/v/2/',
})

/** Resolves with the message that `open` fails with. */
const refusal = (tab: Tab, assets?: unknown) =>
  tab.run(
    (assets) => failure(() => tabstep.open({ name: 'test', collections: {}, assets: assets as AssetUrls })),
    assets,
  )

test('open and wipe take all four files from a CDN on another origin', async ({
  project,
  table,
  host,
  visit,
}) => {
  await table.create(many(3))
  const cdn = await host({ ...copies(project), headers: () => CORS })
  const policy = `${STRICT}; worker-src blob: ${cdn.origin}; connect-src 'self' ${cdn.origin}`
  const app = await host({ ...site(project), headers: under(policy) })
  const tab = await visit(app.origin + BASE)
  const found = await tab.run(async (assets) => {
    const source = tabstep.electric({ url: '/v1/shape', params: { table: 'items' } })
    const collections = { items: tabstep.collection({ key: 'id', columns: { id: 'int4' }, source }) }
    const db = await tabstep.open({ name: 'test', collections, assets })
    const rows = await db.collections.items.query().once()
    await tabstep.wipe({ name: 'test', assets })
    return { rows, storage: db.status.storage, end: db.status.error?.code }
  }, `${cdn.origin}/v/2`)
  expect(found).toEqual({ rows: [{ id: 1 }, { id: 2 }, { id: 3 }], storage: 'opfs', end: 'wiped' })
  expect(new Set(cdn.asked).size).toBe(4)
  expect(app.asked.filter((path) => /worker|wasm/.test(path))).toEqual([])
})

test('one file can be moved alone, and a policy that blocks the source is named', async ({
  project,
  server,
  host,
  visit,
}) => {
  const cdn = await host({ ...copies(project), headers: () => CORS })
  const app = await host({ ...site(project), headers: under(`${STRICT}; connect-src 'self' ${cdn.origin}`) })
  const tab = await visit(app.origin + BASE)
  const message = await tab.run(
    async ([wasm, url]) => {
      const source = tabstep.electric({ url, params: { table: 'items' } })
      const collections = { items: tabstep.collection({ key: 'id', columns: { id: 'int4' }, source }) }
      const db = await tabstep.open({ name: 'test', collections, assets: { 'store.wasm': new URL(wasm) } })
      const { items } = db.collections
      while (!items.status.error) await new Promise(items.onStatus)
      return items.status.error.message
    },
    [`${cdn.url}store.wasm`, `${server.url}/v1/shape`] as const,
  )
  expect(cdn.asked).toEqual(['/v/2/store.wasm'])
  expect(message).toMatch(/^network: /)
  expect(message).toContain(`Content Security Policy blocks it; add ${server.url} to connect-src`)
})

test('a wrong header or a missing directive is named', async ({ project, host, visit }) => {
  const cdn = await host(copies(project))
  const app = await host(site(project))
  const tab = await visit(app.origin + BASE)
  const only = (end: RegExp, headers: Record<string, string>) => (path: string) => end.test(path) && headers
  const cases: [headers: Required<Site>['headers'], message: RegExp | string, assets?: string][] = [
    [
      only(/\.wasm$/, { 'content-type': 'application/octet-stream' }),
      /\.wasm could not be loaded: it came as application\/octet-stream;.* served as application\/wasm$/,
    ],
    [
      only(/\.wasm$/, { 'content-type': 'application/wasm; charset=utf-8' }),
      /charset=utf-8;.* as application\/wasm$/,
    ],
    [only(/\.wasm$/, { 'content-length': '100' }), 'check that the file is whole'],
    [
      only(/worker/, { 'content-type': 'text/plain' }),
      /\.worker.*\.js could not be loaded: it came as text\/plain;.* served as text\/javascript$/,
    ],
    [only(/\.html$/, { 'cross-origin-embedder-policy': 'require-corp' }), 'Cross-Origin-Embedder-Policy'],
    [under("default-src 'self'"), "add 'wasm-unsafe-eval' to script-src"],
    [under(`${STRICT}; worker-src 'none'`), "add 'self' to worker-src"],
    [under(`${STRICT}; connect-src 'none'`), "add 'self' to connect-src"],
    [under(`${STRICT}; require-trusted-types-for 'script'`), 'require-trusted-types-for'],
    [under(STRICT), 'add blob: to worker-src', cdn.url],
    [under(`${STRICT}; worker-src blob:`), `add ${cdn.origin} to worker-src`, cdn.url],
    [() => false, 'served with Access-Control-Allow-Origin', cdn.url],
    [() => false, /\/none\/\w+\.worker\.js\?v=2 could not be loaded: the server answered 404/, '/none/?v=2'],
    [() => false, "add optimizeDeps: { exclude: ['tabstep'] }", '/node_modules/.vite/deps/'],
  ]
  for (const [headers, expected, assets] of cases) {
    app.site = { ...app.site, headers }
    await tab.page.reload()
    const message = await refusal(tab, assets)
    expect.soft(message).toMatch(/^asset-failed: /)
    expect.soft(message).toMatch(expected)
  }
})

test('wrong assets and an insecure origin are named', async ({ project, visit }) => {
  const tab = await visit()
  const wrong = 'invalid-declaration: assets'
  expect(await refusal(tab, null)).toBe(`${wrong} is an HTTP URL or a path, not null`)
  expect(await refusal(tab, '')).toBe(`${wrong} is an HTTP URL or a path, not ""`)
  expect(await refusal(tab, 'cdn:1')).toBe(`${wrong} is an HTTP URL or a path, not "cdn:1"`)
  expect(await refusal(tab, { 'store.wsm': '/' })).toBe(
    `${wrong} has no option "store.wsm" (did you mean "store.wasm"?)`,
  )
  expect(await refusal(tab, { 'store.wasm': 'https://' })).toContain('store.wasm in assets is an HTTP URL')

  // Every loopback address counts as secure, so this origin is answered from disk and never looked up.
  await tab.page.route('http://plain.test/**', (route) => {
    const { pathname } = new URL(route.request().url())
    return route.fulfill({ path: join(project.site, pathname) })
  })
  await tab.page.goto(`http://plain.test${BASE}index.html`)
  expect(await refusal(tab)).toBe(
    'storage-unavailable: http://plain.test is not a secure origin; use HTTPS or localhost',
  )
})
