import { defineConfig } from '@playwright/test'
import tests, { UNTUNED } from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  ...UNTUNED,
  testDir: '.',
  testMatch: ['chaos.spec.ts', 'scale.long.ts'],
  outputDir: '../../test-results',
})
