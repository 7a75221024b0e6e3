// The browser tests' fixtures, on a page that also has TanStack DB.

import { cpSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'vite'
import { test as base, eventually } from '../test/fixture/index.js'
import { REPOSITORY } from '../test/fixture/project.js'
import type { Tab } from '../test/fixture/tab.js'
import type {} from './app/main.js'

export { COLUMNS, eventually, expect, item, many } from '../test/fixture/index.js'

const APP = 'web/tanstack/app'
const BASE = '/apps/tanstack/'

export const test = base.extend({
  async visit({ visit, project }, use) {
    const [root, outDir] = [join(project.folder, APP), join(project.site, BASE)]
    if (!existsSync(outDir)) {
      for (const path of [APP, 'web/test/fixture/dice.ts']) {
        cpSync(join(REPOSITORY, path), join(project.folder, path), { recursive: true })
      }
      await build({
        ...project.config,
        root,
        base: BASE,
        build: { outDir, emptyOutDir: true, minify: false, reportCompressedSize: false },
      })
    }
    await use((url = BASE) => visit(url))
  },
})

/** The titles of these items, as `shown` lists them. */
export function titles(...ids: number[]): string {
  return ids.map((id) => `item ${id}`).join()
}

/** Has the page show the `limit` open items of the highest rank, as `shown`, from the collection `rows`. */
export function showTop(tab: Tab, limit: number, indexed = false): Promise<void> {
  return tab.run(
    ([limit, indexed]) => {
      globalThis.rows = page.wrap(
        'items',
        indexed ? { autoIndex: 'eager', defaultIndexType: T.BTreeIndex } : {},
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
    [limit, indexed] as const,
  )
}

export function shows(tab: Tab, expected: string): Promise<void> {
  return eventually(() => tab.run(() => shown.titles())).toBe(expected)
}

/** How many rows TanStack DB has. */
export function loaded(tab: Tab) {
  return eventually(() => tab.run(() => rows.size))
}
