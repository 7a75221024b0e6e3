// What one isolate needs to hold many polls. docs/reference/proxy.md has the figure.

import type { ServerResponse } from 'node:http'
import { expect, type JSHandle, type Page } from '@playwright/test'
import { eventually } from '../fixture/eventually.js'
import { KEYS_PATH, keySet, keySettings, signingKey } from './provider.js'
import { test } from './scripted.js'
import { bearer } from './settings.js'
import type { Workerd } from './workerd.js'

const POLLS = 500
const CLOUDFLARE_LIMIT_MB = 128

type HeapUsage = Record<'totalSize' | 'embedderHeapUsedSize' | 'backingStorageSize', number>

/**
 * Connects to workerd's inspector. The page only lends its WebSocket. A test keeps one connection,
 * because one that is opened while the last is still closing may never be answered.
 */
function connectInspector(page: Page, proxy: Workerd): Promise<JSHandle<WebSocket>> {
  return page.evaluateHandle(async (inspector) => {
    const socket = new WebSocket(inspector)
    await new Promise((resolve, reject) => {
      socket.onopen = resolve
      socket.onclose = () => reject(new Error('the inspector could not be reached'))
    })
    return socket
  }, proxy.inspector)
}

/** Reads V8's own count of the isolate's heaps and array buffers. */
function heapBytes(inspector: JSHandle<WebSocket>): Promise<number> {
  return inspector.evaluate(async (socket) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Error('the inspector has hung up')
    const usage = await new Promise<HeapUsage>((resolve, reject) => {
      socket.onclose = () => reject(new Error('the inspector hung up before it answered'))
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data)
        if (message.id === 1) resolve(message.result)
      }
      socket.send(JSON.stringify({ id: 1, method: 'Runtime.getHeapUsage' }))
    })
    return usage.totalSize + usage.embedderHeapUsedSize + usage.backingStorageSize
  })
}

async function wasmBytes(proxy: Workerd): Promise<number> {
  const memories: number[] = await (await fetch(`${proxy.url}/probe/memories`)).json()
  expect(memories.length, 'the probe sees Go').toBeGreaterThan(0)
  return memories.reduce((sum, bytes) => sum + bytes)
}

for (const [kind, signature] of [
  ['long polls', 'JWT_SECRET'],
  ['event streams', 'JWT_SECRET'],
  ['long polls', 'JWT_JWKS_URL'],
]) {
  test(`one isolate holds ${POLLS} ${kind} that arrive at once, with ${signature}`, async ({
    start,
    page,
  }) => {
    const usesKeys = signature === 'JWT_JWKS_URL'
    const proxy = await start(usesKeys ? keySettings : undefined, { probed: true })
    const key = signingKey('RS256', 'rsa')
    const users = Array.from({ length: POLLS }, (_, i) => `user ${i}`)
    const tokens = users.map((sub) => (usesKeys ? key.bearer(sub) : bearer({ sub })))
    const isStream = kind === 'event streams'

    const held = new Map<string | null, ServerResponse>()
    let keyFetches = 0
    proxy.script(({ url = '' }, answer) => {
      if (url === KEYS_PATH) {
        keyFetches++
        answer.end(keySet(key))
        return
      }
      if (isStream) answer.writeHead(200, { 'content-type': 'text/event-stream' }).write(': open\n\n')
      held.set(new URL(url, proxy.url).searchParams.get('params[1]'), answer)
    })

    const inspector = await connectInspector(page, proxy)
    let heap = 0
    const sampleHeap = async () => {
      heap = Math.max(heap, await heapBytes(inspector))
    }

    // The first burst meets a cold isolate without keys. The second is the same clients asking again.
    for (let burst = 0; burst < 2; burst++) {
      held.clear()
      const url = `${proxy.url}/shapes/notes?offset=0_0&handle=h&live=true&live_sse=${isStream}`
      const responses = Promise.all(tokens.map((headers) => fetch(url, { headers })))
      // Should the test fail before it awaits them, their end is not its cause.
      responses.catch(() => {})
      await eventually(async () => {
        await sampleHeap()
        return held.size
      }).toBe(POLLS)
      if (isStream) await responses
      await sampleHeap()
      expect((heap + (await wasmBytes(proxy))) / 1e6).toBeLessThan(CLOUDFLARE_LIMIT_MB)

      for (const [user, answer] of held) answer.end(`for ${user}`)
      const bodies = await Promise.all((await responses).map((response) => response.text()))
      expect(bodies).toEqual(users.map((user) => `${isStream ? ': open\n\n' : ''}for ${user}`))
    }

    await sampleHeap()
    const wasm = await wasmBytes(proxy)
    console.log(`${(heap / 1e6).toFixed(1)} MB in V8, ${(wasm / 1e6).toFixed(1)} MB in WebAssembly`)
    expect((heap + wasm) / 1e6).toBeLessThan(CLOUDFLARE_LIMIT_MB)
    expect([keyFetches, proxy.log()]).toEqual([usesKeys ? 1 : 0, ''])
  })
}

// The instance stays, and WebAssembly's memory never shrinks, so one costly request would cost for good.
test('the largest bodies leave Go within half of the limit', async ({ start }) => {
  const proxy = await start(undefined, { probed: true })
  const numbers = Array.from({ length: 400_000 }, (_, i) => i.toString(36))
  const bodies = [
    { params: { 1: '<'.repeat(4_000_000) } },
    { where: '<'.repeat(4_000_000) },
    { where: Array.from({ length: 150_000 }, (_, i) => `$${i}`).join('') },
    Object.fromEntries(numbers.map((key) => [key, 0])),
  ]
  const statuses = []
  for (const body of bodies) {
    const init = { method: 'POST', body: JSON.stringify(body) }
    statuses.push(
      (await proxy.ask((request, answer) => request.resume().on('end', () => answer.end()), init)).status,
    )
  }
  expect((await wasmBytes(proxy)) / 1e6).toBeLessThan(CLOUDFLARE_LIMIT_MB / 2)
  expect(statuses).toEqual([200, 400, 200, 200])
})
