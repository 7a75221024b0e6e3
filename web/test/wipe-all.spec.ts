// A logout that needs no list of names: wipe({ user, all: true }).

import { eventually, expect, item, many, test } from './fixture/index.js'
import { cacheRecords, untilSaved } from './fixture/remembered.js'
import { allLetGo, mentions } from './fixture/stored.js'
import type { Tab } from './fixture/tab.js'
import { startStoresWith } from './fixture/workers.js'
import { makeWrite } from './fixture/writes.js'

const DONE = 'no failure'
const WIPED = { state: 'closed', error: expect.stringMatching(/^wiped: /) }

function wipeAll(tab: Tab, user: string, more: object = {}): Promise<string> {
  return tab.run((settings) => failure(() => tabstep.wipe({ ...settings, all: true })), { user, ...more })
}

/** Opens a local database, and gives it one row with this title. */
async function fill(tab: Tab, title: string, setup: { name: string; user?: string; created?: true }) {
  await tab.open({ ...setup, source: 'local' })
  await makeWrite(tab, (row) => items.insert(row), item(1, { title }))
  return tab
}

const close = (tab: Tab) => tab.run(() => db.close())

// A file that was cleared after an earlier test could keep its directory from being removed.
test.beforeAll(({ profile }) => profile.quit())

test("it wipes the user's databases, open or closed, and no others", async ({ visit }) => {
  const user = 'Al/é ^1'
  const tab = await visit()
  const others = [
    { name: 'test', user: `x${user}` },
    { name: 'test', user: `${user}x` },
    { name: 'test', user: `x@${user}` },
    { name: 'test', user: user.toLowerCase() },
    { name: `test@${user}` },
  ]
  for (const [i, setup] of others.entries()) await close(await fill(tab, `kept ${i}`, setup))
  await close(await fill(tab, 'hers, closed', { name: 'Closed/one@', user }))
  const hers = await fill(await visit(), 'hers, open', { name: 'test', user, created: true })
  const his = await fill(await visit(), 'his, open', { name: 'test', user: 'bob', created: true })
  for (const each of [hers, his]) await each.watch()
  for (const title of ['hers, open', 'his, open']) await untilSaved(tab, title)
  expect(await mentions(tab, 'hers, closed')).not.toEqual([])

  expect(await wipeAll(tab, user)).toBe(DONE)
  await eventually(() => hers.database()).toMatchObject(WIPED)
  expect(await mentions(tab, 'hers, ')).toEqual([])
  expect(await cacheRecords(tab)).toEqual([expect.stringContaining('his, open')])
  expect(await his.once()).toEqual([item(1, { title: 'his, open' })])
  for (const i of others.keys()) expect(await mentions(tab, `kept ${i}`), `database ${i}`).not.toEqual([])
  expect(await wipeAll(tab, user), 'with nothing to wipe').toBe(DONE)
})

test('an unsent write in one database keeps them all, unless it is discarded', async ({
  table,
  visit,
  open,
}) => {
  await table.create(many(1))
  const first = await fill(await visit(), 'in the first', { name: 'a', user: 'alice' })
  const setup = { name: 'Z é', user: 'alice', upload: 'manual' } as const
  const tab = await open(setup)
  await makeWrite(tab, (row) => items.insert(row), item(2))
  const refusal = /^unsent-writes: the database "Z é" has unsent writes \(1\), so no database was wiped/

  expect(await wipeAll(tab, 'alice')).toMatch(refusal)
  await close(tab)
  expect(await wipeAll(tab, 'alice'), 'with that one closed').toMatch(refusal)
  await makeWrite(first, (row) => items.insert(row), item(2))
  expect(await first.once()).toHaveLength(2)

  expect(await wipeAll(tab, 'alice', { discardWrites: true })).toBe(DONE)
  await eventually(() => first.database()).toMatchObject(WIPED)
  expect(await mentions(tab, 'alice')).toEqual([])
  await allLetGo(tab)
})

test('it finds a long name, even where the directory is named by a hash', { tag: '@long' }, async ({
  visit,
}) => {
  const refuseLongNames = () => {
    const { getDirectoryHandle } = FileSystemDirectoryHandle.prototype
    FileSystemDirectoryHandle.prototype.getDirectoryHandle = function (name, options) {
      if (name.length <= 255) return getDirectoryHandle.call(this, name, options)
      return Promise.reject(new TypeError('the name is too long'))
    }
  }
  const [user, name] = ['語'.repeat(128), 'É'.repeat(64)]
  const [tab, asWebKit] = [await visit(), await visit()]
  await startStoresWith(asWebKit, `(${refuseLongNames})()`)
  await close(await fill(tab, 'hers, plain', { name: 'plain', user }))
  await close(await fill(asWebKit, 'hers, hashed', { name, user }))
  await close(await fill(asWebKit, 'his, hashed', { name, user: user.slice(1) }))
  expect((await mentions(tab, 'hers, hashed')).join()).toMatch(/^tabstep\.long\./)

  expect(await wipeAll(tab, user)).toBe(DONE)
  expect(await mentions(tab, 'hers, ')).toEqual([])
  expect(await mentions(tab, 'his, hashed')).not.toEqual([])
})

test('wrong arguments are refused', async ({ visit }) => {
  const tab = await visit()
  const cases: [object, RegExp][] = [
    [{ all: true }, /wipe\(\) with all: true needs a user of 1 to 128 characters, not undefined/],
    [{ all: true, user: '' }, /needs a user of 1 to 128 characters, not ""/],
    [{ all: true, user: 7 }, /needs a user of 1 to 128 characters, not 7/],
    [{ all: true, user: 'alice', name: 'test' }, /a name or all: true, and not both/],
    [{ all: 'yes', user: 'alice' }, /all is true or false, not "yes"/],
    [{ all: false, user: 'alice' }, /needs a name/],
  ]
  for (const [settings, cause] of cases) {
    const error = await tab.run((settings) => failure(() => tabstep.wipe(settings as never)), settings)
    expect(error).toMatch(/^invalid-declaration: /)
    expect(error).toMatch(cause)
  }
})
