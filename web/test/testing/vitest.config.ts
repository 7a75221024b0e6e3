import { defineConfig } from 'vitest/config'

export default defineConfig({
  cacheDir: '../../../build/vitest',
  test: {
    include: ['*.test.ts', '*.test.tsx'],
    // No test measures speed, so these only bound how long a failure takes to show.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Node loads the package, as it does from an app's node_modules.
    server: { deps: { external: [/\/dist\//] } },
  },
})
