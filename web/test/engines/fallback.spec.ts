// The database in memory, in browsers that as they are cannot keep the file.

import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import { eventually, expect, item, many, type Start, test } from './fixture/index.js'
import { firefox, OPFS_SWITCHES, webkit } from './fixture/launch.js'
import { miniBrowser } from './fixture/minibrowser.js'
import { WebDriver } from './fixture/webdriver.js'

test.use({ standInFiles: false })

const SETUP = { fallback: 'memory', upload: 'server' } as const

const PRIVATE: Record<string, Start> = {
  firefox: (folder) => WebDriver.start(firefox(folder, { 'browser.privatebrowsing.autostart': true })),
  webkit: (folder) => WebDriver.start(webkit(folder)),
}

for (const [engine, start] of Object.entries(PRIVATE)) {
  const title = `private tabs of ${engine} agree in memory, report its loss, and can be wiped`
  test(title, { tag: `@${engine}` }, async ({ server, table, visitIn }) => {
    await table.create(many(2))
    const leader = await (await visitIn(start)).open(SETUP)
    const follower = await (await visitIn(start)).open(SETUP)
    const list = await follower.watch()
    await list.shows(many(2))
    expect(await follower.database()).toMatchObject({ storage: 'memory', leader: false })
    expect(await (await makeWrite(leader, (row) => items.insert(row), item(3))).confirmed()).toBe('resolved')
    await list.shows(many(3))

    await server.faultUploads('drop', { times: 0 })
    await makeWrite(follower, (row) => items.insert(row), item(4))
    await leader.close()
    const error = expect.stringMatching(/^store-lost: .*memory.* 1 unsent/)
    await eventually(() => follower.database()).toMatchObject({ state: 'open', leader: true, error })
    await list.shows(many(3))
    await awaitWriteStates(follower)

    await follower.run(() => tabstep.wipe({ name: 'test' }))
    await eventually(() => list.last).toMatchObject({ rows: [], error: expect.stringMatching(/^wiped: /) })
  })
}

for (const [how, switches] of Object.entries({
  'as it comes': [],
  'with every switch on': [OPFS_SWITCHES],
})) {
  test(`it syncs into memory ${how}`, { tag: '@webkit' }, async ({ table, visitIn }) => {
    await table.create(many(2))
    const tab = await (await visitIn((folder) => miniBrowser(folder, ...switches))).open(SETUP)
    expect(await tab.once()).toEqual(many(2))
    expect(await tab.database()).toMatchObject({ storage: 'memory' })
    expect(await tab.run(() => failure(() => tabstep.wipe({ name: 'test' })))).toBe('no failure')
  })
}
