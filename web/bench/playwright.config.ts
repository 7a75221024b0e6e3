import { defineConfig } from '@playwright/test'
import tests, { UNTUNED } from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  ...UNTUNED,
  testDir: '.',
  testMatch: '*.bench.ts',
  outputDir: '../../test-results',
})
