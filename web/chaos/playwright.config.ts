import { defineConfig } from '@playwright/test'
import tests, { UNTUNED } from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  testDir: '.',
  workers: 1,
  projects: [{ testMatch: 'chaos.spec.ts' }, { testMatch: 'scale.long.ts', use: UNTUNED.use }],
  outputDir: '../../test-results',
})
