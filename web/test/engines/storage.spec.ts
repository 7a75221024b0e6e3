// What Firefox does to the files. WebKit's here are only a stand-in.

import { once } from 'node:events'
import { createServer, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { BASE, eventually, expect, item, many, test, top } from './fixture/index.js'
import { firefox } from './fixture/launch.js'
import { WebDriver } from './fixture/webdriver.js'

const FIREFOX = { tag: '@firefox' }
const LIMIT_KB = 2048

test('a full disk is storage-full, and reads go on', FIREFOX, async ({ table, visitIn }) => {
  const prefs = { 'dom.quotaManager.temporaryStorage.fixedLimit': LIMIT_KB }
  await table.create(many(3))
  const tab = await visitIn((folder) => WebDriver.start(firefox(folder, prefs)))
  await (await tab.open()).reaches({ state: 'ready' })
  await table.write(...many(LIMIT_KB).map(({ id }) => item(id, { note: 'x'.repeat(2000) })))
  await tab.reaches({ error: expect.stringMatching(/^storage-full: /) })
  expect(await tab.once()).toEqual(many(3))
})

/** Serves what `upstream` does, and a route that has the browser clear the site's data. */
function withLogout(upstream: string) {
  return createServer((asked, response) => {
    if (asked.url === '/logout') {
      response.writeHead(200, { 'clear-site-data': '"storage"' }).end()
      return
    }
    const passed = request(upstream + asked.url, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
    )
    passed.on('error', () => response.destroy()).end()
    response.on('close', () => passed.destroy())
  })
}

test(
  'site data cleared under open tabs is synced afresh',
  FIREFOX,
  async ({ server, table, profile, visit }) => {
    const site = withLogout(server.url)
    await once(site.listen(0, '127.0.0.1'), 'listening')
    const url = `http://127.0.0.1:${(site.address() as AddressInfo).port}${BASE}`
    try {
      await table.create(many(3))
      const tabs = [await (await visit(url)).open(), await (await visit(url)).open()] as const
      const list = await tabs[1].watch(top(5))
      await list.shows(table.top(5))

      await tabs[1].run(async () => void (await fetch('/logout')))
      await table.write(item(4))
      await list.shows(table.top(5))
      const told = { state: 'open', error: expect.stringMatching(/^store-lost: /) }
      for (const tab of tabs) await eventually(() => tab.database()).toMatchObject(told)
      expect(list.seen.filter((result) => result.error)).toEqual([])
      expect(await server.snapshots()).toBe(2)
    } finally {
      await profile.clear()
      site.close().closeAllConnections()
    }
  },
)
