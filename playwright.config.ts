import { defineConfig } from '@playwright/test'
import { findChromium } from './web/scripts/chromium.mjs'

const executablePath = findChromium()
if (!executablePath) throw new Error('No Chromium was found; run `node web/scripts/chromium.mjs`')

const args = ['--disable-gpu', '--disable-quic']

/** Chromium as users have it, and to itself, for the runs that measure something. */
export const UNTUNED = { workers: 1, use: { launchOptions: { executablePath, args } } }

// Optimising SQLite anew in every tab took nearly half of a short test. Now only what runs for long is optimised.
const LATE_OPTIMISING = '--js-flags=--wasm-tiering-budget=1000000000'

export default defineConfig({
  testDir: 'web',
  testMatch: [
    'test/**/*.spec.ts',
    'demo/*.spec.ts',
    'electric/*.spec.ts',
    'proxy/*.spec.ts',
    'chaos/*.spec.ts',
    'frameworks/*.spec.ts',
    'tanstack/*.spec.ts',
    'devtools/*.spec.ts',
    'install/*.spec.ts',
    'docs/*.spec.ts',
  ],
  // A test that passes only sometimes has found a race, which a retry would hide.
  retries: 0,
  workers: 2,
  forbidOnly: !!process.env.CI,
  // No test measures speed, so these only bound how long a failure takes to show.
  timeout: 120_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  use: { launchOptions: { executablePath, args: [...args, LATE_OPTIMISING] } },
})
