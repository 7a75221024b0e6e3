// Browsers that lack something, or refuse what Chromium takes.

import { eventually, expect, item, many, test } from './fixture/index.js'
import { storedFiles } from './fixture/stored.js'
import type { Tab } from './fixture/tab.js'
import { startStoresWith } from './fixture/workers.js'
import { makeWrite } from './fixture/writes.js'

/** Its directory's name has 283 characters. */
const USER = '漢'.repeat(30)
const SETUP = { user: USER, source: 'manual', upload: 'manual' } as const

// A file that was cleared after an earlier test could keep its directory from being removed.
test.beforeEach(({ profile }) => profile.quit())

/** WebKit gives names to the real file system. It finds no directory of a long name, and fails to make one. */
function refuseLongNames(): void {
  const { getDirectoryHandle } = FileSystemDirectoryHandle.prototype
  FileSystemDirectoryHandle.prototype.getDirectoryHandle = async function (name, options) {
    if (name.length <= 255) return getDirectoryHandle.call(this, name, options)
    throw new DOMException('The operation failed', options?.create ? 'UnknownError' : 'NotFoundError')
  }
}

async function directories(tab: Tab): Promise<string[]> {
  const paths = Object.keys(await storedFiles(tab))
  return paths.filter((path) => path.endsWith('/') && !path.startsWith('tabstep.wiped.'))
}

function wipe(tab: Tab, discardWrites: boolean): Promise<string> {
  const settings = { name: 'test', user: USER, discardWrites }
  return tab.run((settings) => failure(() => tabstep.wipe(settings)), settings)
}

test('a long user name works where the browser refuses long directory names', async ({ visit }) => {
  const tab = await visit()
  await tab.run(refuseLongNames)
  await startStoresWith(tab, `(${refuseLongNames})()`)
  await makeWrite(await tab.open(SETUP), (row) => items.insert(row), item(1))
  await tab.run(() => db.close())
  await tab.open({ ...SETUP, user: `${USER}字` })
  expect(await tab.writes(), 'the writes of a user whose name begins alike').toEqual([])
  await tab.run(() => db.close())
  expect(await directories(tab)).toHaveLength(2)

  // A browser that has learnt to take long names must still find the directory.
  const other = await (await visit()).open(SETUP)
  expect(await other.writes()).toHaveLength(1)
  await other.run(() => db.close())
  expect(await wipe(tab, false)).toMatch(/^unsent-writes: /)
  expect(await wipe(tab, true)).toBe('no failure')
  expect(await directories(tab)).toHaveLength(1)
})

test('a wipe that cannot list the directories says so', async ({ visit }) => {
  const tab = await visit()
  await tab.run(() => {
    FileSystemDirectoryHandle.prototype.keys = () => {
      throw new DOMException('the disk is busy', 'UnknownError')
    }
  })
  expect(await wipe(tab, true)).toMatch(/^storage-failed: .* could not be listed .*the disk is busy/)
})

test('a long directory name is kept where it is taken, and wipe removes both kinds', {
  tag: '@long',
}, async ({ visit }) => {
  const [refusing, tab] = [await visit(), await visit()]
  await startStoresWith(refusing, `(${refuseLongNames})()`)
  await (await refusing.open(SETUP)).run(() => db.close())
  const [hashed = ''] = await directories(tab)
  expect(await wipe(tab, false)).toBe('no failure')

  const setup = { user: USER, source: 'local' } as const
  await makeWrite(await tab.open(setup), (row) => items.insert(row), item(1))
  await tab.run(() => db.close())
  expect(await directories(tab)).toEqual([`tabstep-test@${encodeURIComponent(USER)}/`])
  await tab.run(
    async (name) =>
      void (await (await navigator.storage.getDirectory()).getDirectoryHandle(name, { create: true })),
    hashed.slice(0, -1),
  )
  expect(await (await tab.open(setup)).once()).toEqual(many(1))
  expect(await wipe(tab, false)).toBe('no failure')
  expect(await directories(tab)).toEqual([])
})

test('an old browser is told what it lacks, and which versions have it', async ({ visit }) => {
  const browsers = {
    'AbortSignal.any': () =>
      Reflect.deleteProperty(AbortSignal, 'any') && Reflect.deleteProperty(URL, 'canParse'),
    WebAssembly: () => Reflect.deleteProperty(globalThis, 'WebAssembly'),
    'Web Locks': () => Reflect.deleteProperty(Navigator.prototype, 'locks'),
  }
  for (const [feature, remove] of Object.entries(browsers)) {
    const tab = await visit()
    await tab.run(remove)
    const message = `storage-unavailable: this browser lacks ${feature}; tabstep needs Safari 17.4`
    await expect(tab.open({ fallback: 'memory' })).rejects.toThrow(message)
    expect(await tab.run(() => failure(() => tabstep.wipe({ name: 'test' })))).toContain(message)
  }
})

test('the signal of open is checked, and ends only its own wait', async ({ visit }) => {
  const tab = await visit()
  const outcomes = await tab.run(async () => {
    const collections = { notes: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
    const open = (signal: AbortSignal) => tabstep.open({ name: 'test', collections, signal })
    const [early, late] = [new AbortController(), new AbortController()]
    const [abandoned, kept] = [open(early.signal).catch(String), open(late.signal)]
    // Both calls share one session by the time that this lock is granted.
    await navigator.locks.request('tabstep-test/wipe', () => early.abort('early'))
    const database = await kept
    late.abort()
    await database.collections.notes.insert({ id: 1 })
    await database.close()
    return [
      await abandoned,
      await open(AbortSignal.abort('before')).catch(String),
      await failure(() => open(5 as never)),
    ]
  })
  expect(outcomes).toEqual(['early', 'before', 'invalid-declaration: signal is an AbortSignal, not 5'])
  await eventually(() => tab.page.workers()).toEqual([])
})
