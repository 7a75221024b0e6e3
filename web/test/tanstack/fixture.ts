// The browser tests' fixtures, on a page that also has TanStack DB.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { test as base, eventually } from '../fixture/index.js'
import type { Tab } from '../fixture/tab.js'
import { buildWithVite } from '../fixture/vite.js'
import type {} from './app/main.js'

export { COLUMNS, eventually, expect, item, many } from '../fixture/index.js'

const APP = 'web/test/tanstack/app'
const BASE = '/apps/tanstack/'

export const test = base.extend({
  async visit({ visit, project }, use) {
    const [root, outDir] = [join(project.folder, APP), join(project.site, BASE)]
    if (!existsSync(outDir)) {
      project.copy(APP)
      project.copy('web/test/fixture/dice.ts')
      await buildWithVite(outDir, { ...project.config, root, base: BASE, build: { minify: false } })
    }
    await use((url = BASE) => visit(url))
  },
})

/** The titles of these items, as `shown` lists them. */
export function titles(...ids: number[]): string {
  return ids.map((id) => `item ${id}`).join()
}

/** Has the page show the `limit` open items of the highest rank, as `shown`, from the collection `rows`. */
export function showTop(tab: Tab, limit: number, indexed = false, adapterOptions = {}): Promise<void> {
  return tab.run(
    ([limit, indexed, adapterOptions]) => {
      globalThis.rows = page.wrap(
        'items',
        indexed ? { autoIndex: 'eager', defaultIndexType: T.BTreeIndex } : {},
        adapterOptions,
      )
      globalThis.shown = page.show((q) =>
        q
          .from({ item: rows })
          .where(({ item }) => T.eq(item.status, 'open'))
          .orderBy(({ item }) => item.rank, 'desc')
          .limit(limit),
      )
      return shown.query.preload()
    },
    [limit, indexed, adapterOptions] as const,
  )
}

export function shows(tab: Tab, expected: string): Promise<void> {
  return eventually(() => tab.run(() => shown.titles())).toBe(expected)
}

/** How many rows TanStack DB has. */
export function loaded(tab: Tab) {
  return eventually(() => tab.run(() => rows.size))
}
