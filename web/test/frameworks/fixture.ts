// One build, one page and one database serve all tests, which unmount what they have mounted.

import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { test as base, expect, type Page } from '@playwright/test'
import { svelte } from '@sveltejs/vite-plugin-svelte'
import { eventually } from '../fixture/eventually.js'
import { makeBuildFolder, REPOSITORY } from '../fixture/project.js'
import { DevServer } from '../fixture/server.js'
import { buildWithVite } from '../fixture/vite.js'
import type {} from './app/main.js'
import type { html } from './app/server.js'

interface Built {
  page: Page
  /** Renders the component on a server. */
  html: typeof html
  complaints: string[]
}

/** Only a development build has StrictMode, and warnings. Vue warns unless its flags are set. */
const DEVELOPMENT = {
  'process.env.NODE_ENV': '"development"',
  __VUE_OPTIONS_API__: false,
  __VUE_PROD_DEVTOOLS__: false,
  __VUE_PROD_HYDRATION_MISMATCH_DETAILS__: false,
}

async function compile(outDir: string, ssr: string | false): Promise<void> {
  await buildWithVite(outDir, {
    root: join(REPOSITORY, 'web/test/frameworks/app'),
    plugins: [svelte({ configFile: false })],
    define: ssr ? {} : DEVELOPMENT,
    build: { ssr, minify: false, chunkSizeWarningLimit: 5000 },
  })
}

export const test = base.extend<{ app: Page }, { built: Built }>({
  built: [
    async ({ browser }, use) => {
      const folder = makeBuildFolder('frameworks')
      await compile(join(folder, 'site'), false)
      await compile(join(folder, 'server'), 'server.tsx')
      const { html } = await import(pathToFileURL(join(folder, 'server/server.js')).href)
      const server = await DevServer.start('--static', join(folder, 'site'))

      const page = await browser.newPage()
      const complaints: string[] = []
      page.on('pageerror', (error) => complaints.push(`${error}`))
      page.on('console', (message) => {
        if (['error', 'warning'].includes(message.type())) complaints.push(message.text())
      })
      await page.clock.install()
      await page.goto(server.url)
      await page.evaluate(async () => {
        globalThis.shared = await stage.open()
      })
      await use({ page, html, complaints })
      await page.close()
      await server.stop()
      rmSync(folder, { recursive: true })
    },
    { scope: 'worker', timeout: 120_000 },
  ],
  /** The page, with the items a to d. */
  app: async ({ built: { page, complaints } }, use) => {
    await page.evaluate(async () => {
      await shared.write((tx) => {
        for (const [id, title] of [...'abcd'].entries()) tx.items.upsert({ id, title })
      })
      stage.sent.length = 0
      stage.seen.length = 0
    })
    await use(page)
    await page.evaluate(() => stage.unmount())
    await expectWindows(page, 0)
    expect(complaints.splice(0), 'errors and warnings in the browser').toEqual([])
  },
})

export const sent = (page: Page) => page.evaluate(() => stage.sent)
export const seen = (page: Page) => page.evaluate(() => stage.seen)

/** Waits until the page has so many subscriptions. */
export const expectWindows = (page: Page, count: number) =>
  eventually(() => page.evaluate(() => stage.windows.size)).toBe(count)

export const expectText = (page: Page, selector: string, ...texts: (string | RegExp)[]) =>
  eventually(() => page.locator(`${selector}:visible`).allTextContents()).toEqual(
    texts.map((text) => (typeof text === 'string' ? text : expect.stringMatching(text))),
  )

export const shows = (page: Page, ...texts: string[]) => expectText(page, 'output', ...texts)
