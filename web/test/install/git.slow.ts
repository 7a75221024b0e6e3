// npm clones the repository and builds it, so this tests the last commit and not the working tree.

import { pathToFileURL } from 'node:url'
import { REPOSITORY } from '../fixture/project.js'
import { App, STRICT, test, tool, under } from './fixture/index.js'

let app: App

test.beforeAll(() => {
  app = new App()
})

test.afterAll(() => app.remove())

test('a local git URL installs outside the checkout, and runs', async ({ host, mainJob }) => {
  await app.install(`git+${pathToFileURL(REPOSITORY).href.replace(/\/$/, '')}`)
  await app.run(tool('vite'), 'build', '--base=./')
  const { url } = await host({ folder: app.path('dist'), path: '/shop/', headers: under(STRICT) })
  await mainJob(url)
})
