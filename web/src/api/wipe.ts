import { type AssetOptions, type Assets, toAssets } from '../bridge/assets.js'
import { directoryNames } from '../tabs/directory.js'
import { announceWipe } from '../tabs/page-channel.js'
import { checkBrowser, type DatabaseName, locksRefused, toScope } from '../tabs/scope.js'
import { Session } from '../tabs/session.js'
import {
  pastSleepers,
  warnIfStalled,
  watchForSleeper,
  watchForSleepingSharer,
} from '../tabs/silent-holders.js'
import { findRoot, markWiped, wipedError } from '../tabs/wipe-marker.js'
import { options } from './check.js'
import { show, TabstepError } from './errors.js'
import { closeHere } from './open.js'

export interface WipeOptions extends DatabaseName, AssetOptions {
  /** Wipes even if writes are unsent, or if the file cannot be opened to see whether any are. */
  discardWrites?: boolean | undefined
}

/** internal/wire calls this AnyVersion. */
const ANY_VERSION = -1

/** A store's worker keeps its files for a moment after it is ended. */
const PATIENCE_MS = 30_000

const breathe = () => new Promise((resolve) => setTimeout(resolve, 100))

/** Deletes a database, and closes it in every tab as `wiped`. It refuses while writes are unsent. */
export async function wipe(settings: WipeOptions): Promise<void> {
  const given = options(
    settings,
    ['name', 'user', 'discardWrites', 'assets'],
    'invalid-declaration',
    'wipe()',
  )
  const { discardWrites = false } = given
  const scope = toScope(given, 'wipe()')
  if (typeof discardWrites !== 'boolean') {
    throw new TabstepError(
      'invalid-declaration',
      `discardWrites is true or false, not ${show(discardWrites)}`,
    )
  }
  checkBrowser('wipe()', false)
  const assets = toAssets(given.assets, document.baseURI)
  const work = async () => {
    // Were a passing failure taken for a browser with no files, they would stay.
    const root = (await findRoot()) ?? (await breathe().then(findRoot))
    const guest = !discardWrites && (await exists(root, scope)) ? await seal(scope, assets) : undefined
    // Lining up first keeps a tab that opens meanwhile from leading until the files are gone.
    const removed = removeAsLeader(root, scope)
    announceWipe(scope)
    // The announcement might reach this page only after wipe() has resolved.
    closeHere(scope, wipedError())
    await Promise.all([guest?.close(wipedError()), removed])
    if (root) await markWiped(root, scope)
  }
  const lock = `${scope}/wipe`
  const watchSharers = (signal: AbortSignal, found: () => void) => watchForSleepingSharer(lock, signal, found)
  await pastSleepers(lock, watchSharers, work).catch((error) => {
    throw error instanceof TabstepError ? error : locksRefused(error)
  })
}

/** Deletes the files once no tab has them. */
function removeAsLeader(root: FileSystemDirectoryHandle | undefined, scope: string): Promise<void> {
  const watchLeader = (signal: AbortSignal, found: () => void) =>
    watchForSleeper(scope, signal, () => true, found)
  const removing = pastSleepers(`${scope}/leader`, watchLeader, async () => {
    if (!root) return
    for (const name of await directoryNames(root, scope)) await remove(root, name)
  })
  return warnIfStalled(
    removing,
    'another tab still holds the database; wipe() carries on once it wakes or is closed',
  )
}

/** A database in memory has no directory, but a leader. */
async function exists(root: FileSystemDirectoryHandle | undefined, scope: string): Promise<boolean> {
  const { held = [] } = await navigator.locks.query()
  if (held.some(({ name }) => name === `${scope}/leader`)) return true
  if (!root) return false
  const [name] = await directoryNames(root, scope)
  if (!name) return false
  const found = root.getDirectoryHandle(name).catch((error) => error.name !== 'NotFoundError')
  return !!(await found)
}

/** Has the store make sure, in one step, that no write is unsent and that none will be taken. */
async function seal(scope: string, assets: Assets): Promise<Session> {
  const guest = new Session({
    scope,
    assets,
    declared: [],
    upload: undefined,
    version: ANY_VERSION,
    drop: [],
    memory: true,
    wiping: true,
  })
  try {
    await guest.opened
    await guest.runtime.call((id) => ({ type: 'seal', id }))
  } catch (error) {
    await guest.close(wipedError())
    // An earlier wipe may have been cut short after this step.
    if (!(error instanceof TabstepError && error.code === 'wiped')) throw error
  }
  return guest
}

async function remove(root: FileSystemDirectoryHandle, name: string): Promise<void> {
  for (const began = performance.now(); ; await breathe()) {
    try {
      return await root.removeEntry(name, { recursive: true })
    } catch (cause) {
      if (await empty(root, name)) return
      if (performance.now() - began < PATIENCE_MS) continue
      const message = `the database's files could not be deleted (${cause}); close the site's other tabs, and wipe again`
      throw new TabstepError('storage-failed', message, { cause })
    }
  }
}

/**
 * Returns whether no file is left. Until it exits, Chromium will not remove a directory in which a
 * file was once cleared while open. A database goes before its WAL, and so is never left without it.
 */
async function empty(root: FileSystemDirectoryHandle, directoryName: string): Promise<boolean> {
  let directory: FileSystemDirectoryHandle | undefined
  try {
    directory = await root.getDirectoryHandle(directoryName)
    const names: string[] = []
    for await (const name of directory.keys()) names.push(name)
    for (const name of names.sort()) await directory.removeEntry(name, { recursive: true })
  } catch (error) {
    return !directory && error instanceof DOMException && error.name === 'NotFoundError'
  }
  await root.removeEntry(directoryName).catch(() => {})
  return true
}
