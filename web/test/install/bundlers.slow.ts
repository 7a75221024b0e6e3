// The tarball in other people's tools. bundlers/package.json pins those that the repository does not use itself.

import { holdRequests } from '../fixture/workers.js'
import { checkEdits } from '../hot-reload/edits.js'
import { App, expect, STRICT, TARBALL, test, tool, under } from './fixture/index.js'
import { serve } from './fixture/serve.js'

let app: App
const own = (name: string) => app.path('node_modules/.bin', name)

test.beforeAll(async () => {
  app = new App()
  app.hideGo()
  app.copy('bundlers')
  await app.run('npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund')
  await app.install('--ignore-scripts', '--prefer-offline', TARBALL)
})

test.afterAll(() => app.remove())

test("Vite's development server", async ({ server, mainJob }) => {
  await serve(app, [tool('vite'), '--host=127.0.0.1', '--port=0'], (origin) =>
    mainJob(`${origin}/?shape=${server.url}/v1/shape`),
  )
})

test('Vite, with the whole bundle on another origin', async ({ host, mainJob }) => {
  const folder = app.path('vite')
  const cdn = await host({
    folder,
    path: '/static/',
    headers: () => ({ 'access-control-allow-origin': '*' }),
  })
  await app.run(tool('vite'), 'build', `--base=${cdn.url}`, `--outDir=${folder}`)
  const site = await host({ folder, path: '/' })
  await mainJob(site.url)
  expect(site.asked.filter((path) => /worker|wasm/.test(path))).toEqual([])
})

test('webpack, under a sub-path and a strict policy', async ({ host, mainJob }) => {
  await app.run(own('webpack'), '--mode=production', './main.js')
  app.write('dist/index.html', '<!doctype html><ul></ul><script src="main.js"></script>')
  const { url } = await host({ folder: app.path('dist'), path: '/shop/', headers: under(STRICT) })
  await mainJob(url)
})

for (const basePath of ['', '/shop']) {
  test(`Next.js, ${basePath ? 'under a sub-path' : 'with no configuration'}`, async ({
    server,
    table,
    visit,
    mainJob,
  }) => {
    if (basePath) app.write('next.config.mjs', `export default ${JSON.stringify({ basePath })}`)
    expect(await app.run(own('next'), 'build')).not.toMatch(/warn/i)
    await serve(app, [own('next'), 'start', '--hostname=127.0.0.1', '--port=0'], async (origin) => {
      const url = `${origin}${basePath}?shape=${server.url}/v1/shape`
      const html = await (await fetch(url)).text()
      expect(html).toContain('<h1>id, title</h1>')
      expect(html).toContain('<p>Loading</p>')
      await mainJob(url)

      const early = `${origin}${basePath}/early?shape=${server.url}/v1/shape`
      expect(await (await fetch(early)).text()).toContain('<li>from the server</li>')
      const { page } = await visit()
      const releaseModules = await holdRequests(page, '**/*.wasm')
      await page.goto(early)
      await expect(page.getByRole('heading')).toHaveText('hydrated')
      await expect(page.getByRole('listitem')).toHaveText(['from the server'])
      releaseModules()
      await expect(page.getByRole('listitem')).toHaveText(table.all().map(({ title }) => title))
    })
  })
}

for (const bundler of ['turbopack', 'webpack']) {
  test(`Next.js takes each edit of the database, with ${bundler}`, async ({ server, table, visit }) => {
    app.write('next.config.mjs', 'export default {}')
    app.copy('../hot-reload/app', 'app/hot')
    app.write('app/hot/page.jsx', "'use client'\nexport { List as default } from './list.jsx'")
    await serve(app, [own('next'), 'dev', `--${bundler}`, '--hostname=127.0.0.1', '--port=0'], (origin) =>
      checkEdits({ folder: app.path('app/hot'), url: `${origin}/hot`, server, table, visit }),
    )
  })
}

for (const resolution of ['bundler', 'nodenext'] as const) {
  test(`TypeScript 5 accepts the types under ${resolution}`, async () => {
    // This project's package.json does not say that its files are modules.
    app.copy('app/schema.ts', 'schema.mts')
    expect(await app.compile(own('tsc'), resolution, ['schema.mts'])).toBe('')
  })
}
