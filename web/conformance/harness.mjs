// Runs build/tabstep-dev and follows it with Electric's own client.
import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import { EventEmitter, once } from 'node:events'
import { isChangeMessage, Shape, ShapeStream } from '@electric-sql/client'
import { DEV_SERVER, startDevServer } from '../scripts/dev-server.mjs'

const patience = () => AbortSignal.timeout(10_000)

// The client leaves a one-minute timer behind, with no way to cancel it, and Node would wait that out.
// While a test runs, its server keeps the process alive instead.
const startTimer = globalThis.setTimeout
globalThis.setTimeout = (...args) => startTimer(...args).unref()

/** Starts a server that lasts until `stop` or the end of the test. */
export async function startServer(t, ...flags) {
  const { url, stop } = await startDevServer(flags, { signal: patience() })
  t.after(() => stop())

  /** Calls a control route: a POST if there is a body. */
  const dev = async (route, body) => {
    const response = await fetch(
      `${url}/dev/${route}`,
      body && { method: 'POST', body: JSON.stringify(body) },
    )
    const text = await response.text()
    assert.equal(response.status, 200, text)
    return JSON.parse(text)
  }
  return { url, dev, stop }
}

/** Runs a server that must refuse to start, and returns its complaint. */
export function failToStart(...flags) {
  const { status, stderr } = spawnSync(DEV_SERVER, ['--port', '0', ...flags], {
    encoding: 'utf8',
    timeout: 10_000,
  })
  assert.equal(status, 1, stderr)
  return stderr
}

/** Follows a shape until `stop` or the end of the test. */
export function follow(t, server, params, options = {}) {
  const abort = new AbortController()
  const stop = () => abort.abort()
  t.after(stop)
  const stream = new ShapeStream({ url: `${server.url}/v1/shape`, params, signal: abort.signal, ...options })
  const shape = new Shape(stream)
  const messages = []
  const events = new EventEmitter()
  stream.subscribe(
    (batch) => {
      messages.push(...batch)
      events.emit('batch')
    },
    (error) => events.emit('error', error),
  )

  /** Waits until the client is up to date and `condition` holds. */
  const until = async (condition = () => true) => {
    const signal = patience()
    while (messages.at(-1)?.headers.control !== 'up-to-date' || !condition()) {
      await once(events, 'batch', { signal })
    }
  }
  const changes = () => messages.filter(isChangeMessage)
  return {
    stream,
    messages,
    changes,
    until,
    stop,
    rows: () => shape.currentRows,
    /** Waits for a transaction and returns its messages. */
    async transaction({ txid }) {
      const own = () => changes().filter(({ headers }) => headers.txids?.includes(txid))
      await until(() => own().length > 0)
      return own()
    },
  }
}
