// The names in a database's directory, which are part of the file format. Pages and workers both use them.
//
// A database file is `<count>-<random>.sqlite`, and the last in order is the present one. One that
// is found damaged is kept, and the next is filled from it. A name is never used twice: when a
// file is cleared before its handle is closed, Chromium keeps its path locked until the browser
// exits, and a new file there would be busy for ever.

import { directoryNames, findOpfsRoot, listNames } from './directory.js'

/**
 * An empty file with this suffix says that the database has been opened before. To find it empty then
 * means damage.
 */
const ESTABLISHED = '-established'

export interface DatabaseFile {
  name: string
  established: boolean
  /** The damaged database that this one replaces. */
  previous: string | undefined
}

async function findPresent(directory: FileSystemDirectoryHandle): Promise<DatabaseFile | undefined> {
  const names = await listNames(directory)
  const [name, previous] = names.filter((name) => name.endsWith('.sqlite')).reverse()
  return name ? { name, previous, established: names.includes(name + ESTABLISHED) } : undefined
}

/** Whether this browser is sure to have nothing of the database. Without a file system it can have nothing on disk. */
export async function isFirstVisit(scope: string): Promise<boolean> {
  const root = await findOpfsRoot()
  if (!root) return true
  try {
    const [name] = await directoryNames(root, scope)
    const file = name ? await findPresent(await root.getDirectoryHandle(name)) : undefined
    return !file?.established && !file?.previous
  } catch (error) {
    return error instanceof DOMException && error.name === 'NotFoundError'
  }
}

/** Makes the database after the given one, or the first, unless another worker has. */
export function createAfter(directory: FileSystemDirectoryHandle, last?: string): Promise<DatabaseFile> {
  return navigator.locks.request(`${directory.name}/create`, async () => {
    const present = await findPresent(directory)
    if (present && present.name !== last) return present
    const lastCount = Number.parseInt(last ?? '0', 10)
    const count = `${lastCount + 1}`.padStart(6, '0')
    const { name } = await directory.getFileHandle(`${count}-${crypto.randomUUID()}.sqlite`, { create: true })
    return { name, previous: last, established: false }
  })
}

export async function findOrCreate(directory: FileSystemDirectoryHandle): Promise<DatabaseFile> {
  const present = await findPresent(directory)
  return present ?? createAfter(directory)
}

/** Marks a database as opened. Of the damaged ones before it, only the last is kept. */
export async function markEstablished(
  directory: FileSystemDirectoryHandle,
  { name, previous }: DatabaseFile,
): Promise<void> {
  await directory.getFileHandle(name + ESTABLISHED, { create: true })
  for (const older of await listNames(directory)) {
    if (previous && older < previous) await directory.removeEntry(older)
  }
}

export async function isDeleted(directoryName: string, name: string): Promise<boolean> {
  try {
    const root = await navigator.storage.getDirectory()
    const directory = await root.getDirectoryHandle(directoryName)
    await directory.getFileHandle(name)
    return false
  } catch (error) {
    return error instanceof DOMException && error.name === 'NotFoundError'
  }
}
