// How the Worker fetches, shares and keeps the keys of JWT_JWKS_URL. Go's tests cover which tokens they admit.

import { once } from 'node:events'
import { get, type RequestListener, type ServerResponse } from 'node:http'
import { expect } from '@playwright/test'
import { eventually } from '../fixture/eventually.js'
import { KEYS_PATH, keySet, keySettings, type SigningKey, signingKey } from './provider.js'
import { test as base, type Scripted } from './scripted.js'

const rsa = signingKey('RS256', 'rsa')
const ec = signingKey('ES256', 'ec')
const ed = signingKey('EdDSA', 'ed')

interface Keyed extends Scripted {
  /** Sets how the key server answers. Electric always answers 200. */
  serveKeys(answer: RequestListener): void
  fetches(): number
  /** How many fetches the rate limit has allowed since the test began. */
  allowedFetches(): number
  askWith(key: SigningKey): Promise<Response>
  /** The statuses of one request for each key, all sent at once. */
  statuses(...keys: SigningKey[]): Promise<number[]>
}

const test = base.extend<{ keyed: Keyed }>({
  keyed: async ({ start }, use) => {
    const proxy = await start(keySettings)
    let fetches = 0
    const began = Date.now()
    const allowedFetches = () => 1 + Math.floor((Date.now() - began) / 5000)
    const serveKeys: Keyed['serveKeys'] = (answerKeys) =>
      proxy.script((request, answer) => {
        if (request.url !== KEYS_PATH) return answer.end('[]')
        fetches++
        return answerKeys(request, answer)
      })
    const askWith: Keyed['askWith'] = (key) =>
      fetch(`${proxy.url}/shapes/notes`, { headers: key.bearer('a') })
    const statuses: Keyed['statuses'] = (...keys) =>
      Promise.all(keys.map(async (key) => (await askWith(key)).status))
    await use({ ...proxy, serveKeys, fetches: () => fetches, allowedFetches, askWith, statuses })
  },
})

test('requests share one fetch of the keys, and unknown keys bring more at a limited rate', async ({
  keyed,
}) => {
  keyed.serveKeys((_, answer) => answer.end(keySet(rsa, ec)))
  expect(await keyed.statuses(rsa, ec, rsa, ec)).toEqual([200, 200, 200, 200])
  expect(await keyed.statuses(rsa, ec)).toEqual([200, 200])
  expect(keyed.fetches()).toBe(1)

  keyed.serveKeys((_, answer) => answer.end(keySet(ec, ed)))
  const strangers = Array.from({ length: 10 }, (_, i) => signingKey('EdDSA', `stranger ${i}`))
  expect(await keyed.statuses(ed, ec, ...strangers)).toEqual([200, 200, ...strangers.map(() => 401)])
  expect(keyed.fetches()).toBeLessThanOrEqual(keyed.allowedFetches())
})

test('the fetch goes on when the client that began it leaves', async ({ keyed }) => {
  let held: ServerResponse | undefined
  keyed.serveKeys((_, answer) => (held = answer))
  const first = get(`${keyed.url}/shapes/notes`, { headers: rsa.bearer('a'), agent: false })
  await eventually(keyed.fetches).toBe(1)
  const second = keyed.askWith(rsa)
  first.socket?.resetAndDestroy()
  await once(first, 'error')
  // An answer to a later request shows that workerd has seen the reset.
  expect((await fetch(`${keyed.url}/shapes/notes`)).status).toBe(401)

  held?.end(keySet(rsa))
  expect([(await second).status, keyed.fetches()]).toEqual([200, 1])
})

const FAILURES: Record<string, RequestListener> = {
  'drops the connection': ({ socket }) => socket.destroy(),
  redirects: (_, answer) => answer.writeHead(302, { location: KEYS_PATH }).end(),
  'never ends its answer': (_, answer) => answer.write('{"keys":'),
}

for (const [failure, answer] of Object.entries(FAILURES)) {
  test(`a key server that ${failure} is a 503`, async ({ keyed }) => {
    keyed.serveKeys(answer)
    const response = await keyed.askWith(rsa)
    expect([response.status, response.headers.get('retry-after')]).toEqual([503, '5'])
    expect(await keyed.statuses(rsa, ec)).toEqual([503, 503])
    expect(keyed.fetches()).toBeLessThanOrEqual(keyed.allowedFetches())
    await eventually(keyed.log).toContain('the keys of JWT_JWKS_URL could not be fetched')
  })
}
