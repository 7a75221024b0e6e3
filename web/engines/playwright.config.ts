import { defineConfig } from '@playwright/test'
import type { Options } from './fixture/index.js'

// Playwright only runs these tests. WebDriver drives the browsers.
export default defineConfig<object, Options>({
  outputDir: '../../test-results',
  retries: 0,
  workers: 1,
  forbidOnly: !!process.env.CI,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  projects: [
    { name: 'firefox', grepInvert: /@webkit/, use: { engine: 'firefox' } },
    { name: 'webkit', grepInvert: /@firefox/, use: { engine: 'webkit' } },
  ],
})
