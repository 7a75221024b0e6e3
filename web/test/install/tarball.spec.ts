// The packed tarball, installed outside the checkout on a machine with no Go.

import { cpSync, readFileSync } from 'node:fs'
import { App, expect, STRICT, TARBALL, test, tool, under } from './fixture/index.js'

let app: App

test.beforeAll(async () => {
  app = new App()
  app.hideGo()
  await expect(app.run('go', 'version')).rejects.toThrow('ENOENT')
  await app.install('--offline', TARBALL)
})

test.afterAll(() => app.remove())

test("Vite's build runs under a sub-path and a strict policy", async ({ host, mainJob }) => {
  expect(await app.run(tool('vite'), 'build', '--base=/shop/', '--logLevel=warn')).toBe('')
  const { url } = await host({ folder: app.path('dist'), path: '/shop/', headers: under(STRICT) })
  await mainJob(url)
})

test('so does a copy of its files, with no bundler', async ({ host, mainJob }) => {
  app.copy('app', 'plain')
  cpSync(app.path('node_modules/tabstep/dist'), app.path('plain/tabstep'), { recursive: true })
  // An import map is an inline script, which this policy forbids.
  app.write(
    'plain/main.js',
    readFileSync(app.path('main.js'), 'utf8').replace("'tabstep'", "'./tabstep/index.js'"),
  )
  const { url } = await host({ folder: app.path('plain'), path: '/shop/', headers: under(STRICT) })
  await mainJob(url)
})

for (const resolution of ['bundler', 'nodenext'] as const) {
  test(`tsc accepts its types under ${resolution}`, async () => {
    expect(await app.compile(tool('tsc'), resolution, ['schema.ts'])).toBe('')
  })
}
