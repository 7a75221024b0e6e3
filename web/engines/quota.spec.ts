import { expect, item, many, test } from './fixture/index.js'
import { firefox } from './fixture/launch.js'
import { WebDriver } from './fixture/webdriver.js'

const LIMIT_KB = 2048

test('a full disk is storage-full, and reads go on', { tag: '@firefox' }, async ({ table, visitIn }) => {
  const prefs = { 'dom.quotaManager.temporaryStorage.fixedLimit': LIMIT_KB }
  await table.create(many(3))
  const tab = await visitIn((folder) => WebDriver.start(firefox(folder, prefs)))
  await (await tab.open()).reaches({ state: 'ready' })
  await table.write(...many(LIMIT_KB).map(({ id }) => item(id, { note: 'x'.repeat(2000) })))
  await tab.reaches({ error: expect.stringMatching(/^storage-full: /) })
  expect(await tab.once()).toEqual(many(3))
})
