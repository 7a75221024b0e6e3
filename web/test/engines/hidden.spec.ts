// What each engine does with tabs that are hidden, and WebKit with ones whose process is stopped.

import { execFileSync } from 'node:child_process'
import { allLetGo } from '../fixture/stored.js'
import type { Tab } from '../fixture/tab.js'
import { makeWrite } from '../fixture/writes.js'
import { test as base, eventually, expect, item, many } from './fixture/index.js'
import { OPFS_SWITCHES, webkit } from './fixture/launch.js'
import { type Opening, WebDriver } from './fixture/webdriver.js'

const SETUP = { upload: 'server' } as const
const WEBKIT = { tag: '@webkit' }

/** The processes that a driver's browser runs its pages in. */
function pageProcesses(driver: WebDriver): number[] {
  const children = (pid: number | string, name: string) =>
    execFileSync('pgrep', ['--parent', `${pid}`, name], { encoding: 'utf8' })
      .trim()
      .split('\n')
  const [browser = ''] = children(driver.pid, 'MiniBrowser')
  return children(browser, 'WebKitWebProces').map(Number)
}

interface Suspendable {
  tab: Tab
  suspend(): void
  resume(): void
}

/** `inWebKit` opens a page in a window, which is visible, or in a tab, which is hidden. */
const test = base.extend<{ inWebKit(opens: Opening): Promise<Suspendable> }>({
  inWebKit: async ({ visitIn, newFolder, workerPrelude: _, fileServer }, use) => {
    const driver = await WebDriver.start(webkit(newFolder(), OPFS_SWITCHES))
    const start = () => driver
    const suspended = new Set<number>()
    await use(async (opens) => {
      const before = pageProcesses(driver)
      driver.opens = opens
      const tab = await visitIn(start)
      const [pid, ...others] = pageProcesses(driver).filter((pid) => !before.includes(pid))
      if (!pid || others.length > 0) throw new Error('the page has no single process of its own')
      const suspend = () => {
        suspended.add(pid)
        process.kill(pid, 'SIGSTOP')
      }
      const resume = () => {
        suspended.delete(pid)
        process.kill(pid, 'SIGCONT')
      }
      return { tab, suspend, resume }
    })
    for (const pid of suspended) process.kill(pid, 'SIGCONT')
    fileServer.files.clear()
  },
})

const insert = (tab: Tab, id: number) => makeWrite(tab, (row) => items.insert(row), item(id))

test(
  'a hidden tab has the file only for its calls, so its suspension stops nobody',
  WEBKIT,
  async ({ table, inWebKit }) => {
    await table.create(many(2))
    const hidden = await inWebKit('tab')
    const { tab: front } = await inWebKit('window')
    expect(await hidden.tab.run(() => document.hidden)).toBe(true)
    const list = await (await hidden.tab.open(SETUP)).watch()
    await allLetGo(front)
    const write = await insert(hidden.tab, 3)
    expect(await write.accepted()).toBe('resolved')
    await allLetGo(front)

    hidden.suspend()
    expect(await (await insert(await front.open(SETUP), 4)).confirmed()).toBe('resolved')
    hidden.resume()
    await table.write(item(5))
    await list.shows(many(5))
    expect(await write.confirmed()).toBe('resolved')
  },
)

test('the lock is taken from a tab that won it in its sleep', WEBKIT, async ({ table, inWebKit }) => {
  await table.create(many(2))
  const [leader, sleeper, third] = [
    await inWebKit('window'),
    await inWebKit('window'),
    await inWebKit('window'),
  ]
  for (const { tab } of [leader, sleeper, third]) await (await tab.open(SETUP)).once()
  const list = await sleeper.tab.watch()
  await list.shows(many(2))
  sleeper.suspend()
  await leader.tab.run(() => db.close())
  expect(await (await insert(third.tab, 3)).confirmed()).toBe('resolved')

  sleeper.resume()
  expect(await (await insert(sleeper.tab, 4)).confirmed()).toBe('resolved')
  await list.shows(many(4))
  expect(await third.tab.database()).toMatchObject({ leader: true })
})

test('a hidden leader syncs on', { tag: '@firefox' }, async ({ table, visit, open }) => {
  await table.create(many(2))
  const hidden = await open(SETUP)
  const list = await hidden.watch()
  await list.shows(many(2))
  await visit()
  await eventually(() => hidden.run(() => document.hidden)).toBe(true)
  await table.write(item(3))
  await list.shows(many(3))
  expect(await hidden.database()).toMatchObject({ leader: true })
})
