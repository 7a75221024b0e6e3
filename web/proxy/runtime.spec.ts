// What workerd's fetch and syumai/workers do differently from net/http, against a scripted upstream.

import { once } from 'node:events'
import { createServer, get, type RequestListener, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { gzipSync } from 'node:zlib'
import { test as base, expect } from '@playwright/test'
import { eventually } from '../test/fixture/eventually.js'
import { bearer, SETTINGS } from './settings.js'
import { startWorkerd, type Workerd } from './workerd.js'

interface Scripted extends Workerd {
  /** Sets how the upstream answers. */
  script(answer: RequestListener): void
  /** Sends one request through the proxy, for the upstream to answer so. */
  ask(answer: RequestListener, init?: RequestInit): Promise<Response>
  upstream: string
}

const test = base.extend<object, { scripted: Scripted }>({
  scripted: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const server = createServer().listen(0, '127.0.0.1')
      await once(server, 'listening')
      const upstream = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
      const proxy = await startWorkerd(upstream, SETTINGS)
      const script: Scripted['script'] = (answer) =>
        server.removeAllListeners('request').on('request', answer)
      const ask: Scripted['ask'] = (answer, init) => {
        script(answer)
        const headers = bearer({ sub: 'a' })
        return fetch(`${proxy.url}/shapes/notes?offset=-1`, { headers, redirect: 'manual', ...init })
      }
      await use({ ...proxy, script, ask, upstream })
      await proxy.stop()
      server.close()
    },
    { scope: 'worker' },
  ],
})

test('a compressed body arrives whole, and headers keep their commas', async ({ scripted }) => {
  const body = JSON.stringify(Array.from({ length: 500_000 }, (_, i) => i))
  const schema = '{"a,b":{"type":"text","dims":1},"c, d":{"type":"text"}}'
  const response = await scripted.ask((_, answer) => {
    answer.writeHead(200, { 'content-encoding': 'gzip', 'electric-schema': schema }).end(gzipSync(body))
  })
  expect(response.headers.get('electric-schema')).toBe(schema)
  expect((await response.text()) === body).toBe(true)
})

test('statuses without a body are kept', async ({ scripted }) => {
  for (const status of [200, 204, 304, 409, 503]) {
    const response = await scripted.ask((_, answer) => {
      answer.writeHead(status, { 'content-length': 0, 'electric-up-to-date': '' }).end()
    })
    expect([response.status, response.headers.get('electric-up-to-date')]).toEqual([status, ''])
    await response.text()
  }
})

test('a redirect is neither followed nor passed on', async ({ scripted }) => {
  let requests = 0
  const response = await scripted.ask(({ url }, answer) => {
    answer.writeHead(++requests === 1 ? 307 : 200, { location: url }).end()
  })
  expect([response.status, response.headers.get('location'), requests]).toEqual([502, null, 1])
})

test('a connection that drops is a 502 that names no secret', async ({ scripted }) => {
  const response = await scripted.ask(({ socket }) => socket.destroy())
  expect([response.status, await response.json()]).toEqual([
    502,
    { message: 'Electric could not be reached' },
  ])
  await eventually(scripted.log).toContain('Electric could not be reached')
  expect(scripted.log()).not.toMatch(/the.secret.of/)
})

test('a body that is cut short does not pass for a whole one', async ({ scripted }) => {
  let cut = () => {}
  const response = await scripted.ask(({ socket }, answer) => {
    answer.write('[{"headers":')
    cut = () => socket.destroy()
  })
  cut()
  await expect(response.text()).rejects.toThrow()
})

// workerd learns that a client has left from a reset or a failed write, and not from an orderly close.

test('a long poll ends upstream when its connection is reset', async ({ scripted }) => {
  let closed = false
  const client = get(`${scripted.url}/shapes/notes`, { headers: bearer({ sub: 'a' }), agent: false })
  scripted.script((_, answer) => {
    answer.on('close', () => (closed = true))
    client.socket?.resetAndDestroy()
  })
  await once(client, 'error')
  await eventually(() => closed).toBe(true)
})

test('an idle event stream shows its headers, and ends upstream once its client is missed', async ({
  scripted,
}) => {
  let stream: ServerResponse | undefined
  const client = new AbortController()
  const response = await scripted.ask(
    (_, answer) => {
      stream = answer.writeHead(200, { 'content-type': 'text/event-stream' })
      stream.flushHeaders()
    },
    { signal: client.signal },
  )
  expect([response.status, stream?.destroyed]).toEqual([200, false])
  client.abort()
  await eventually(() => {
    stream?.write(': keep-alive\n\n')
    return stream?.destroyed
  }).toBe(true)
})

test('wrong settings are named in the log, and not to the caller', async ({ scripted }) => {
  const proxy = await startWorkerd(scripted.upstream, { ...SETTINGS, SHAPES: '{"notes":{"tabel":"notes"}}' })
  try {
    const response = await fetch(`${proxy.url}/shapes/notes?offset=-1`, { headers: bearer({ sub: 'a' }) })
    expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining('notes')])
    await eventually(proxy.log).toContain('SHAPES: "notes": json: unknown field "tabel"')
  } finally {
    await proxy.stop()
  }
})
