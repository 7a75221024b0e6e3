// The browser tests' fixtures, on a page that also has the query builders.

import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { test as usual } from '../fixture/index.js'
import type { Tab } from '../fixture/tab.js'
import { buildWithVite } from '../fixture/vite.js'
import type {} from './app/main.js'

export { expect }

const APP = 'web/test/builders/app'
const BASE = '/apps/builders/'

/** The key of the shop's buyer Ann. */
export const ANN = 2n ** 53n + 1n
export const PHOTO = new Uint8Array([0, 255])

export const test = usual.extend<{ inShop: Tab['run'] }>({
  async visit({ visit, project }, use) {
    const outDir = join(project.site, BASE)
    if (!existsSync(outDir)) {
      project.copy(APP)
      const root = join(project.folder, APP)
      await buildWithVite(outDir, { ...project.config, root, base: BASE, build: { minify: false } })
    }
    await use((url = BASE) => visit(url))
  },
  /** Runs a function in a page where `shop` is open. */
  async inShop({ visit }, use) {
    const tab = await visit()
    await tab.run(async () => {
      globalThis.shop = await openShop()
    })
    await use(tab.run)
  },
})

export const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern))
