import { join } from 'node:path'
import { expect, test } from '@playwright/test'
import { BUDGET, brotliSize } from '../bench/brotli.js'
import { REPOSITORY } from './fixture/project.js'

test('the modules are within their budgets with brotli', async () => {
  test.slow()
  await Promise.all(
    Object.entries(BUDGET).map(async ([name, most]) => {
      const bytes = await brotliSize(join(REPOSITORY, 'dist', name))
      expect.soft(bytes, `the bytes of ${name} at quality 11`).toBeLessThanOrEqual(most)
    }),
  )
})
