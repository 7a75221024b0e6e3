// What a user gets from a browser, as it is, that cannot keep the file.

import { expect, type Start, test } from './fixture/index.js'
import { firefox, OPFS_SWITCHES, webkit } from './fixture/launch.js'
import { miniBrowser } from './fixture/minibrowser.js'
import { WebDriver } from './fixture/webdriver.js'

test.use({ standInFiles: false })

type Case = [engine: string, how: string, start: Start, says: RegExp]

const CASES: Case[] = [
  [
    'firefox',
    'in a private window',
    (folder) => WebDriver.start(firefox(folder, { 'browser.privatebrowsing.autostart': true })),
    /a private window/,
  ],
  [
    'firefox',
    'with site data blocked',
    (folder) => WebDriver.start(firefox(folder, { 'network.cookie.cookieBehavior': 2 })),
    /site data/,
  ],
  ['webkit', 'as it comes', (folder) => miniBrowser(folder), /lacks the origin private file system;/],
  [
    'webkit',
    'with OPFS on but not its sync handles',
    (folder) => miniBrowser(folder, '--features=+StorageAPI,+FileSystem'),
    /lacks .*sync access handles/,
  ],
  [
    'webkit',
    'with every switch on',
    (folder) => miniBrowser(folder, OPFS_SWITCHES),
    /lacks .*sync access handles/,
  ],
  [
    'webkit',
    'with every switch on, in a private window',
    (folder) => WebDriver.start(webkit(folder, OPFS_SWITCHES)),
    /a private window/,
  ],
]

for (const [engine, how, start, says] of CASES) {
  test(`open fails with storage-unavailable ${how}`, { tag: `@${engine}` }, async ({ visitIn }) => {
    const tab = await visitIn(start)
    const outcome = await tab.open({ source: 'manual' }).then(() => 'it opened', String)
    expect(outcome).toContain('storage-unavailable: ')
    expect(outcome).toMatch(says)
  })
}
