import { test } from '../fixture/postgres.js'
import { SETTINGS } from './settings.js'
import { startWorkerd } from './workerd.js'

/** Tests on real Postgres, with the proxy in front of their server. `shapes` is its SHAPES setting. */
export const behindProxy = (shapes: string) =>
  test.extend<object, { proxyUrl: string }>({
    proxyUrl: [
      async ({ server }, use) => {
        const workerd = await startWorkerd(server.url, {
          ...SETTINGS,
          SHAPES: shapes,
          ALLOWED_ORIGINS: server.url,
        })
        await use(workerd.url)
        await workerd.stop()
      },
      { scope: 'worker' },
    ],
  })
