import { defineConfig } from '@playwright/test'
import tests from '../../playwright.config.js'

export default defineConfig({
  ...tests,
  testDir: '.',
  testMatch: ['chaos.spec.ts', 'scale.long.ts'],
  outputDir: '../../test-results',
})
