// The Worker in front of a server whose answers each test writes. That server plays Electric and the key server.

import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { test as base } from '@playwright/test'
import { bearer, SETTINGS } from './settings.js'
import { startWorkerd, type Workerd } from './workerd.js'

export interface Scripted extends Workerd {
  /** Sets how the upstream answers. */
  script(answer: RequestListener): void
  /** Sends one request through the proxy, for the upstream to answer so. */
  ask(answer: RequestListener, init?: RequestInit): Promise<Response>
}

/** Returns the settings to change, given the upstream's address. */
type Changes = (upstream: string) => Record<string, string>

export const test = base.extend<{
  start(changes?: Changes, options?: { probed: boolean }): Promise<Scripted>
  scripted: Scripted
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern.
  start: async ({}, use) => {
    // Node's default backlog would drop a part of a burst.
    const server = createServer().listen({ port: 0, host: '127.0.0.1', backlog: 4096 })
    await once(server, 'listening')
    const upstream = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
    const script: Scripted['script'] = (answer) => server.removeAllListeners('request').on('request', answer)
    const started: Workerd[] = []

    await use(async (changes, options) => {
      const proxy = await startWorkerd(upstream, { ...SETTINGS, ...changes?.(upstream) }, options)
      started.push(proxy)
      const ask: Scripted['ask'] = (answer, init) => {
        script(answer)
        const headers = bearer({ sub: 'a' })
        return fetch(`${proxy.url}/shapes/notes?offset=-1`, { headers, redirect: 'manual', ...init })
      }
      return { ...proxy, script, ask }
    })
    for (const proxy of started) await proxy.stop()
    server.close()
  },
  scripted: async ({ start }, use) => use(await start()),
})
