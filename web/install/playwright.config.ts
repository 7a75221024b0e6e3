import { defineConfig } from '@playwright/test'
import tests from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  testDir: '.',
  testMatch: '*.slow.ts',
  outputDir: '../../test-results',
  workers: 1,
  // These install from the registry, and build with Go and with Next.js.
  timeout: 600_000,
})
