import { checkOptions } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { type AssetOptions, type Assets, toAssets } from '../bridge/assets.js'
import { ANY_VERSION } from '../bridge/protocol.js'
import { ALL_GROUPS } from '../remembered/cache.js'
import { Forgetter } from '../remembered/forgetter.js'
import { checkBrowser } from '../tabs/browser-support.js'
import { directoryNames, findOpfsRoot, listNames, listScopes } from '../tabs/directory.js'
import { heldLocks, lockNames } from '../tabs/locks.js'
import { announceWipe } from '../tabs/page-channel.js'
import { browserPlatform } from '../tabs/platform.js'
import { type DatabaseName, nameInScope, SCOPE_START, toScope, toScopeEnd } from '../tabs/scope.js'
import { Session } from '../tabs/session.js'
import {
  warnIfStalled,
  watchForSilentLeader,
  watchForStuckSharedLock,
  withLockStealingIfSilent,
} from '../tabs/silent-holders.js'
import { wipedError, writeWipeMarker } from '../tabs/wipe-marker.js'
import { closeInThisPage } from './shared-sessions.js'

export interface WipeOptions extends DatabaseName, AssetOptions {
  /** Wipes even if writes are unsent, or if the file cannot be opened to see whether any are. */
  discardWrites?: boolean | undefined
  all?: false | undefined
}

/** Names every database of one user. */
export interface WipeAllOptions extends Omit<WipeOptions, 'name' | 'user' | 'all'> {
  name?: undefined
  user: string
  all: true
}

/** How long to keep trying to delete the files. A store's worker keeps them for a moment after it is ended. */
const DELETE_TIMEOUT_MS = 30_000

const RETRY_MS = 100

const waitBeforeRetry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS))

/**
 * Deletes a database, or with `all` each of a user's, and closes it in every tab as `wiped`. It refuses
 * while writes are unsent.
 */
export async function wipe(settings: WipeOptions | WipeAllOptions): Promise<void> {
  const known = ['name', 'user', 'all', 'discardWrites', 'assets']
  const given = checkOptions(settings, known, 'invalid-declaration', 'wipe()')
  const { all = false, discardWrites = false } = given
  for (const [name, value] of Object.entries({ all, discardWrites })) {
    if (typeof value === 'boolean') continue
    throw new TabstepError('invalid-declaration', `${name} is true or false, not ${showValue(value)}`)
  }
  if (all && given.name !== undefined) {
    throw new TabstepError('invalid-declaration', 'wipe() takes a name or all: true, and not both')
  }
  const named = all ? toScopeEnd(given.user, 'wipe() with all: true') : toScope(given, 'wipe()')
  checkBrowser('wipe()', { needsFiles: false })
  const assets = toAssets(given.assets, document.baseURI)
  const wiping = all ? wipeAll : wipeOne
  await wiping(named, assets, !!discardWrites).catch((cause) => {
    if (cause instanceof TabstepError) throw cause
    const message = `the database's files could not be listed (${cause}); wipe again`
    throw new TabstepError('storage-failed', message, { cause })
  })
}

/** Wipes the databases whose scopes end alike. If any has unsent writes, none is wiped. */
async function wipeAll(scopeEnd: string, assets: Assets, discardWrites: boolean): Promise<void> {
  const root = await findRoot()
  const stored = root ? await listScopes(root) : []
  // A database that is in memory has only its locks.
  const running = (await heldLocks()).map(({ name = '' }) => name.split('/')[0] ?? '')
  const isUsers = (scope: string) => scope.startsWith(SCOPE_START) && scope.endsWith(scopeEnd)
  const scopes = [...new Set([...stored, ...running])].filter(isUsers)
  if (!discardWrites) for (const scope of scopes) await throwIfUnsent(root, scope, assets)
  for (const scope of scopes) await wipeOne(scope, assets, discardWrites)
}

/** Looks without sealing the store, which would close the database even if another is then not wiped. */
function throwIfUnsent(
  root: FileSystemDirectoryHandle | undefined,
  scope: string,
  assets: Assets,
): Promise<void> {
  return withWipeLock(scope, async () => {
    if (!(await databaseExists(root, scope))) return
    const session = openForWipe(scope, assets)
    try {
      await session.opened
    } catch (error) {
      if (!isWiped(error)) throw error
    } finally {
      await session.close(wipedError())
    }
    if (session.pendingWrites === 0) return
    const message = `the database "${nameInScope(scope)}" has unsent writes (${session.pendingWrites}), so no database was wiped; wait until they are uploaded, or pass discardWrites: true`
    throw new TabstepError('unsent-writes', message)
  })
}

function wipeOne(scope: string, assets: Assets, discardWrites: boolean): Promise<void> {
  return withWipeLock(scope, () => wipeUnderLock(scope, assets, discardWrites))
}

function withWipeLock(scope: string, work: () => Promise<void>): Promise<void> {
  const lock = lockNames.wipe(scope)
  return withLockStealingIfSilent(
    lock,
    (signal, onSilent) => watchForStuckSharedLock(lock, signal, onSilent),
    work,
  )
}

/** Asks twice. If a brief failure were taken for a browser with no file system, the files would stay. */
async function findRoot(): Promise<FileSystemDirectoryHandle | undefined> {
  return (await findOpfsRoot()) ?? waitBeforeRetry().then(findOpfsRoot)
}

async function wipeUnderLock(scope: string, assets: Assets, discardWrites: boolean): Promise<void> {
  const root = await findRoot()
  let sealingSession: Session | undefined
  if (!discardWrites) {
    const exists = await databaseExists(root, scope)
    if (exists) sealingSession = await sealStore(scope, assets)
  }
  // This comes first so that a wipe which is cut short leaves no remembered rows without their store.
  await Forgetter.of(scope).forget([ALL_GROUPS])
  // Ask for the leader's lock before the announcement. A tab that opens meanwhile then cannot lead
  // until the files are gone.
  const deleted = deleteAsLeader(root, scope)
  announceWipe(scope)
  // The announcement might reach this page only after wipe() has resolved.
  closeInThisPage(scope, wipedError())
  await Promise.all([sealingSession?.close(wipedError()), deleted])
  if (root) await writeWipeMarker(root, scope)
  // A tab may have saved a result before it heard of the wipe.
  await Forgetter.of(scope).erase()
}

/** Deletes the files under the leader's lock, so that no tab has them open. */
function deleteAsLeader(root: FileSystemDirectoryHandle | undefined, scope: string): Promise<void> {
  const deleting = withLockStealingIfSilent(
    lockNames.leader(scope),
    (signal, onSilent) => watchForSilentLeader(scope, signal, () => true, onSilent),
    async () => {
      if (!root) return
      for (const name of await directoryNames(root, scope)) await deleteDirectory(root, name)
    },
  )
  return warnIfStalled(
    deleting,
    'another tab still holds the database; wipe() carries on once it wakes or is closed',
  )
}

/** A database exists if it has a directory, or a leader. One that is in memory has only the leader. */
async function databaseExists(root: FileSystemDirectoryHandle | undefined, scope: string): Promise<boolean> {
  const held = await heldLocks()
  if (held.some(({ name }) => name === lockNames.leader(scope))) return true
  if (!root) return false
  const [name] = await directoryNames(root, scope)
  if (!name) return false
  return root.getDirectoryHandle(name).then(
    () => true,
    // A directory that cannot be opened may still hold unsent writes.
    (error) => error.name !== 'NotFoundError',
  )
}

/** Returns a session with no collections, by which to reach the store. The caller must close it. */
function openForWipe(scope: string, assets: Assets): Session {
  const settings = {
    scope,
    declared: [],
    upload: undefined,
    version: ANY_VERSION,
    drop: [],
    allowsMemory: true,
    forWipe: true,
  }
  return new Session(settings, browserPlatform(scope, assets))
}

/** An earlier wipe may have sealed the store and then been cut short. */
function isWiped(error: unknown): boolean {
  return error instanceof TabstepError && error.code === 'wiped'
}

/** Has the store make sure, in one step, that no write is unsent and that it will take no more. */
async function sealStore(scope: string, assets: Assets): Promise<Session> {
  const session = openForWipe(scope, assets)
  try {
    await session.opened
    await session.runtime.call((id) => ({ type: 'seal', id }))
  } catch (error) {
    await session.close(wipedError())
    if (!isWiped(error)) throw error
  }
  return session
}

async function deleteDirectory(root: FileSystemDirectoryHandle, name: string): Promise<void> {
  const began = performance.now()
  while (true) {
    try {
      return await root.removeEntry(name, { recursive: true })
    } catch (cause) {
      const emptied = await emptyDirectory(root, name)
      if (emptied) return
      if (performance.now() - began >= DELETE_TIMEOUT_MS) {
        const message = `the database's files could not be deleted (${cause}); close the site's other tabs, and wipe again`
        throw new TabstepError('storage-failed', message, { cause })
      }
    }
    await waitBeforeRetry()
  }
}

/**
 * Deletes a directory's files one by one, and returns whether none is left. That must do when the
 * directory itself will not go: until it exits, Chromium keeps one in which a file was cleared while open.
 */
async function emptyDirectory(root: FileSystemDirectoryHandle, directoryName: string): Promise<boolean> {
  let directory: FileSystemDirectoryHandle | undefined
  try {
    directory = await root.getDirectoryHandle(directoryName)
    // In sorted order a database goes before its WAL, and so is never left without it.
    for (const name of await listNames(directory)) await directory.removeEntry(name, { recursive: true })
  } catch (error) {
    const alreadyGone = !directory && error instanceof DOMException && error.name === 'NotFoundError'
    return alreadyGone
  }
  await root.removeEntry(directoryName).catch(() => {})
  return true
}
