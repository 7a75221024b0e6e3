import { defineConfig } from 'vite'
import { VitePWA } from 'vite-plugin-pwa'

export default defineConfig({
  plugins: [
    // A service worker that keeps the app's files, so that it loads with no network. The rows are tabstep's to keep.
    VitePWA({
      manifest: false,
      workbox: {
        globPatterns: ['**/*.{html,css,js,svg,wasm}'],
        // The default of 2 MiB would leave out both WebAssembly modules.
        maximumFileSizeToCacheInBytes: 32 * 2 ** 20,
        // The app has one address. All others, the API's among them, are left to the server.
        navigateFallbackAllowlist: [/^\/(\?|$)/],
        // A tab of the first visit may need the store's files later, when it takes over offline.
        clientsClaim: true,
      },
    }),
  ],
})
