import { defineConfig } from 'vitest/config'

export default defineConfig({
  cacheDir: '../../../build/vitest-chat',
  test: {
    environment: 'jsdom',
    // The first test also compiles the WebAssembly.
    testTimeout: 60_000,
    // Here tabstep is the repository's dist/. An app that has it in node_modules needs no such line.
    server: { deps: { external: [/\/dist\//] } },
  },
})
