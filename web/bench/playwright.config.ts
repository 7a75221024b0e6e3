import { defineConfig } from '@playwright/test'
import tests, { UNTUNED } from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  ...UNTUNED,
  testDir: '.',
  testMatch: '*.bench.ts',
  // Each step has a limit of its own.
  timeout: 0,
  // Playwright empties this folder, so it is not the one with earlier runs' samples.
  outputDir: '../../test-results/bench-runner',
})
