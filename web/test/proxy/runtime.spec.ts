// How the Worker moves bytes, where workerd's fetch differs from net/http, against a scripted upstream.

import { once } from 'node:events'
import { get, type RequestListener, type ServerResponse } from 'node:http'
import { text } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { expect } from '@playwright/test'
import { eventually } from '../fixture/eventually.js'
import { test } from './scripted.js'
import { bearer, SECRET } from './settings.js'

const JSON_TYPE = { 'content-type': 'application/json' }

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

test("Electric's refusal of a subset arrives unchanged", async ({ scripted }) => {
  const body = `{"errors":  {"subset": {"where": ["invalid: ?secret=${'é'.repeat(100_000)}"]}}}`
  const response = await scripted.ask((_, answer) => answer.writeHead(400, JSON_TYPE).end(body))
  expect([response.status, (await response.text()) === body]).toEqual([400, true])
})

test('an error that quotes the secret, is cut short or has no end is replaced', async ({ scripted }) => {
  const errors: RequestListener[] = [
    (_, answer) => answer.writeHead(500, JSON_TYPE).end(JSON.stringify(SECRET)),
    ({ socket }, answer) => answer.writeHead(500, JSON_TYPE).write('{', () => socket.destroy()),
    (_, answer) => answer.writeHead(500, JSON_TYPE).write(' '.repeat(100_000)),
  ]
  for (const error of errors) {
    const response = await scripted.ask(error)
    expect(await response.json()).toEqual({ message: 'Electric, or a gateway in front of it, answered 500' })
  }
})

test('a body of 4 MiB goes on, and a longer one does not', async ({ scripted }) => {
  const echo: RequestListener = async (request, answer) => answer.end(await text(request))
  const body = JSON.stringify({ params: { 1: 'x'.repeat(4 * 2 ** 20 - '{"params":{"1":""}}'.length) } })
  const response = await scripted.ask(echo, { method: 'POST', body })
  expect((await response.text()) === body).toBe(true)
  expect((await scripted.ask(echo, { method: 'POST', body: `${body} ` })).status).toBe(413)
})

test('a malformed path and another method get answers of the proxy', async ({ scripted }) => {
  const headers = bearer({ sub: 'a' })
  expect((await fetch(`${scripted.url}/shapes/%zz`, { headers })).status).toBe(404)
  expect((await fetch(`${scripted.url}/shapes/notes`, { headers, method: 'HEAD' })).status).toBe(405)
})

test('a Go instance that crashes is replaced, and an open poll is still answered', async ({ start }) => {
  const proxy = await start(undefined, { probed: true })
  let held: ServerResponse | undefined
  const poll = proxy.ask((_, answer) => (held = answer))
  await eventually(() => held !== undefined).toBe(true)

  await fetch(`${proxy.url}/probe/break`)
  const answerAtOnce: RequestListener = (_, answer) => answer.end('[]')
  expect((await proxy.ask(answerAtOnce)).status, 'the request that meets the crash').toBe(500)
  expect((await proxy.ask(answerAtOnce)).status).toBe(200)
  held?.end('[1]')
  expect(await (await poll).text()).toBe('[1]')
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

test('wrong settings are named in the log, and not to the caller', async ({ start }) => {
  const proxy = await start(() => ({ SHAPES: '{"notes":{"tabel":"notes"}}' }))
  for (const user of ['a', 'b']) {
    const response = await fetch(`${proxy.url}/shapes/notes?offset=-1`, { headers: bearer({ sub: user }) })
    expect([response.status, await response.text()]).toEqual([500, expect.not.stringContaining('notes')])
  }
  await eventually(proxy.log).toContain('SHAPES: "notes": json: unknown field "tabel"')
})
