// Starts all that the chat needs on loopback: a throwaway Postgres, tabstep-dev in the place of Electric,
// the proxy and the app's server.

import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { createServer } from 'node:http'
import pg from 'pg'
import { startDevServer, startProxy } from '../../../scripts/dev-server.mjs'
import { startPostgres } from '../../../scripts/postgres.mjs'
import { createApp } from './app.mjs'
import { shapes } from './shapes.mjs'

/**
 * Resolves once the chat is served. If a part cannot start, the earlier ones are stopped.
 * @param {{ site: string, port: number }} settings `site` is the folder of the built page.
 */
export async function startChat({ site, port }) {
  /** @type {(() => unknown)[]} */
  const stops = []
  let isStopping = false
  async function stop() {
    isStopping = true
    for (const stopPart of stops.splice(0).reverse()) await stopPart()
  }

  try {
    const postgres = await startPostgres()
    stops.push(postgres.stop)

    const timeouts = { statement_timeout: 10_000, idle_in_transaction_session_timeout: 10_000 }
    const pool = new pg.Pool({ connectionString: postgres.url, ...timeouts })
    pool.on('error', (error) => {
      // Ctrl-C reaches Postgres too, which then ends the idle connections.
      if (!isStopping) console.error(`Postgres: ${error.message}`)
    })
    stops.push(() => pool.end())
    for (const file of ['schema.sql', 'samples.sql']) {
      await pool.query(await readFile(new URL(file, import.meta.url), 'utf8'))
    }

    // Only the proxy knows this secret, so browsers cannot go around it.
    const electricSecret = randomBytes(32).toString('hex')
    const electric = await startDevServer(['--postgres', postgres.url, '--secret', electricSecret])
    stops.push(electric.stop)

    const tokenSecret = randomBytes(32).toString('hex')
    const proxy = await startProxy({
      ELECTRIC_URL: electric.url,
      ELECTRIC_SECRET: electricSecret,
      JWT_SECRET: tokenSecret,
      SHAPES: JSON.stringify(shapes),
    })
    stops.push(proxy.stop)

    const server = createServer(createApp({ pool, tokenSecret, proxyUrl: proxy.url, site }))
    await once(server.listen(port, '127.0.0.1'), 'listening')
    stops.push(() => server.close().closeAllConnections())

    const address = /** @type {import('node:net').AddressInfo} */ (server.address())
    return { url: `http://127.0.0.1:${address.port}`, pool, stop }
  } catch (error) {
    await stop()
    throw error
  }
}
