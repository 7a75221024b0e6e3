import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { REPOSITORY } from '../test/fixture/project.js'
import { buildWithVite } from '../test/fixture/vite.js'
import { compress } from './brotli.js'

const PAGES = {
  tabstep: 'pages/tabstep',
  views: 'pages/views',
  related: 'pages/related',
  partitions: 'pages/partitions',
  uploads: 'pages/uploads',
  cliffs: 'pages/cliffs',
  indexeddb: 'pages/indexeddb',
  tanstack: 'contenders/tanstack',
  'tanstack-related': 'contenders/tanstack-related',
  'wa-sqlite': 'contenders/wa-sqlite',
}

export type App = keyof typeof PAGES

/** Makes a production build of each page, all with the same settings, in a folder of its name. */
export async function buildSite(site: string, apps: Iterable<App>): Promise<void> {
  for (const app of apps) {
    await buildWithVite(join(site, app), {
      root: join(REPOSITORY, 'web/bench', PAGES[app]),
      base: `/${app}/`,
      configFile: false,
      logLevel: 'error',
      worker: { format: 'es' },
    })
    await compressAssets(join(site, app, 'assets'))
  }
}

/** Puts a copy with brotli beside each file, which the server then sends in its place. */
async function compressAssets(folder: string): Promise<void> {
  const paths = readdirSync(folder).map((name) => join(folder, name))
  await Promise.all(paths.map(async (path) => writeFileSync(`${path}.br`, await compress(path))))
}
