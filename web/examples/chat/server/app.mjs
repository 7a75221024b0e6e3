// The app's server: writes, files, the sample sign-in and the built page. It passes shapes on to the proxy.

/** @import { IncomingMessage, RequestListener, ServerResponse } from 'node:http' */
/** @import { Pool } from 'pg' */
import { readFile } from 'node:fs/promises'
import { request as httpRequest } from 'node:http'
import { extname, join } from 'node:path'
import { pipeline } from 'node:stream'
import { createUploadHandler, toNodeListener } from 'tabstep/server'
import { receiveFile, sendFile } from './files.mjs'
import { authorize, constraintMessages, tables } from './rules.mjs'
import { issueToken, userOf } from './sample-tokens.mjs'

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost):\d+$/
const FILE_PATH = /^\/api\/files\/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$/

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.wasm': 'application/wasm',
}

/**
 * @param {{ pool: Pool, tokenSecret: string, proxyUrl: string, site: string }} settings
 * @returns {RequestListener}
 */
export function createApp({ pool, tokenSecret, proxyUrl, site }) {
  const receiveWrites = toNodeListener(
    createUploadHandler({
      pool,
      tables,
      constraintMessages,
      authenticate: (request) => userOf(tokenSecret, request.headers.get('authorization')),
      authorize,
    }),
  )

  /** @type {(request: IncomingMessage, response: ServerResponse) => Promise<unknown>} */
  async function route(request, response) {
    // Anybody who reaches this server can be any user, so a site whose name resolves to it is turned away.
    if (!LOOPBACK_HOST.test(request.headers.host ?? '')) return response.writeHead(403).end('Use 127.0.0.1.')
    const { pathname, search } = new URL(request.url ?? '/', 'http://127.0.0.1')

    if (pathname.startsWith('/shapes/')) return forward(proxyUrl + pathname + search, request, response)
    if (pathname === '/api/writes') return receiveWrites(request, response)

    // A SAMPLE sign-in: it hands out a session for every user, and asks for no password.
    if (pathname === '/api/sample-sessions') {
      const { rows } = await pool.query('SELECT id, name FROM users ORDER BY name')
      const sessions = rows.map(({ id, name }) => ({ user: id, name, token: issueToken(tokenSecret, id) }))
      return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(sessions))
    }

    const messageId = FILE_PATH.exec(pathname)?.[1]
    if (!messageId) return sendPage(join(site, pathname === '/' ? 'index.html' : pathname), response)
    const user = userOf(tokenSecret, request.headers.authorization)
    if (!user) return response.writeHead(401).end('Sign in again.')
    const call = { pool, user, messageId }
    return request.method === 'PUT' ? receiveFile(call, request, response) : sendFile(call, response)
  }

  return (request, response) =>
    route(request, response).catch((error) => {
      console.error(error)
      response.writeHead(503).end('The server failed. Try again.')
    })
}

/**
 * Serving the proxy from the app's origin saves a CORS preflight for each poll.
 * @type {(url: string, request: IncomingMessage, response: ServerResponse) => void}
 */
function forward(url, request, response) {
  const upstream = httpRequest(url, { method: request.method, headers: request.headers }, (answer) => {
    response.writeHead(answer.statusCode ?? 502, answer.headers)
    pipeline(answer, response, () => {})
  })
  upstream.on('error', () => response.destroy())
  response.on('close', () => upstream.destroy())
  request.pipe(upstream)
}

/** @type {(path: string, response: ServerResponse) => Promise<unknown>} */
async function sendPage(path, response) {
  const type = CONTENT_TYPES[extname(path)]
  const content = await readFile(path).catch(() => undefined)
  if (!type || !content) return response.writeHead(404).end('There is no such page.')
  // The name of each file but the page has a hash of its content.
  const caching = path.endsWith('.html') ? 'no-cache' : 'max-age=31536000, immutable'
  return response.writeHead(200, { 'content-type': type, 'cache-control': caching }).end(content)
}
