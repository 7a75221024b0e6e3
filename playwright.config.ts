import { defineConfig } from '@playwright/test'
import type { Options } from './web/test/engines/fixture/index.js'
import { QUICK_CHROMIUM, UNTUNED_CHROMIUM } from './web/test/fixture/chromium.js'

/** For a project that runs only when `--project` names it, and that needs the machine to itself. */
const ON_REQUEST = { default: false, workers: 1 }

export default defineConfig<object, Options>({
  testDir: 'web/test',
  // A test that passes only sometimes has found a race, which a retry would hide.
  retries: 0,
  workers: 2,
  forbidOnly: !!process.env.CI,
  // No test measures speed, so these only bound how long a failure takes to show.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  projects: [
    {
      name: 'chromium',
      testMatch: '*.spec.ts',
      testIgnore: 'web/test/engines/**',
      use: { launchOptions: QUICK_CHROMIUM },
    },
    // Playwright only runs the tests of these two. WebDriver drives the browsers.
    {
      name: 'firefox',
      ...ON_REQUEST,
      testDir: 'web/test/engines',
      grepInvert: /@webkit/,
      use: { engine: 'firefox' },
    },
    {
      name: 'webkit',
      ...ON_REQUEST,
      testDir: 'web/test/engines',
      grepInvert: /@firefox/,
      use: { engine: 'webkit' },
    },
    {
      name: 'install',
      ...ON_REQUEST,
      testMatch: 'install/*.slow.ts',
      // These install from the registry, and build with Go and with Next.js.
      timeout: 600_000,
      use: { launchOptions: QUICK_CHROMIUM },
    },
    {
      name: 'scale',
      ...ON_REQUEST,
      testMatch: 'chaos/scale.long.ts',
      use: { launchOptions: UNTUNED_CHROMIUM },
    },
    {
      name: 'bench',
      ...ON_REQUEST,
      testDir: 'web/bench',
      testMatch: '*.bench.ts',
      // Each step has a limit of its own.
      timeout: 0,
      // Playwright empties this folder, so it is not the one with earlier runs' samples.
      outputDir: 'test-results/bench-runner',
    },
  ],
})
