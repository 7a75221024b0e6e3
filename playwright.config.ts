import { defineConfig } from '@playwright/test'
import { findChromium } from './web/scripts/chromium.mjs'

const executablePath = findChromium()
if (!executablePath) throw new Error('No Chromium was found; run `node web/scripts/chromium.mjs`')

export default defineConfig({
  testDir: 'web',
  testMatch: [
    'test/**/*.spec.ts',
    'demo/*.spec.ts',
    'electric/*.spec.ts',
    'proxy/*.spec.ts',
    'chaos/*.spec.ts',
  ],
  // A test that passes only sometimes has found a race, which a retry would hide.
  retries: 0,
  workers: 1,
  forbidOnly: !!process.env.CI,
  // No test measures speed, so these only bound how long a failure takes to show.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  use: { launchOptions: { executablePath, args: ['--disable-gpu', '--disable-quic'] } },
})
