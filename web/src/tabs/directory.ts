// The name of a database's directory, which is part of the file format. Pages and workers both use it.
//
// The name is the database's scope. WebKit gives that name to the real file system, which refuses
// a long one, so there a hash of the scope stands in. A browser that takes long names gets no hash,
// because a tab of an earlier release would not find that directory, and would begin another.

/** The longest name that every file system takes. A scope is ASCII, so its length is its size. */
const SAFE_LENGTH = 255

const HASHED_START = 'tabstep.long.'

/** A directory that is named by a hash has its scope in the names of empty files: this, a letter for their order, and a part. */
const SCOPE_PART = 'scope-'
const PART_LENGTH = 200

async function hashedName(scope: string): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(scope))
  const digits = Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0'))
  return HASHED_START + digits.join('')
}

/** Returns undefined if the browser gives this page no file system. */
export async function findOpfsRoot(): Promise<FileSystemDirectoryHandle | undefined> {
  try {
    return await navigator.storage.getDirectory()
  } catch {
    return undefined
  }
}

/** The names of a directory's entries, sorted. */
export async function listNames(directory: FileSystemDirectoryHandle): Promise<string[]> {
  const names: string[] = []
  for await (const name of directory.keys()) names.push(name)
  return names.sort()
}

/** The names under which the database may have a directory, the one to open first. */
export async function directoryNames(root: FileSystemDirectoryHandle, scope: string): Promise<string[]> {
  if (scope.length <= SAFE_LENGTH) return [scope]
  // The names are listed, not tried, so that a brief failure is never taken for a missing directory.
  const existing = await listNames(root)
  return [scope, await hashedName(scope)].filter((name) => existing.includes(name))
}

/** Returns the database's directory, which it makes if there is none. */
export async function openDirectory(
  root: FileSystemDirectoryHandle,
  scope: string,
): Promise<FileSystemDirectoryHandle> {
  const open = async (name: string) => {
    const directory = await root.getDirectoryHandle(name, { create: true })
    if (name !== scope) await recordScope(directory, scope)
    return directory
  }
  const [name] = await directoryNames(root, scope)
  if (name) return open(name)
  // The scope is long, and has no directory yet. Use the hash only if the browser refuses the scope itself.
  return open(scope).catch(async () => open(await hashedName(scope)))
}

async function recordScope(directory: FileSystemDirectoryHandle, scope: string): Promise<void> {
  for (let i = 0; i * PART_LENGTH < scope.length; i++) {
    const part = scope.slice(i * PART_LENGTH, (i + 1) * PART_LENGTH)
    // On a full disk the database must still open. The next opening tries again.
    await directory.getFileHandle(SCOPE_PART + i.toString(36) + part, { create: true }).catch(() => {})
  }
}

/** Returns the scope of each database that has a directory, among the names of the site's other directories. */
export async function listScopes(root: FileSystemDirectoryHandle): Promise<string[]> {
  const toScope = async (name: string) => {
    if (!name.startsWith(HASHED_START)) return name
    const files = await listNames(await root.getDirectoryHandle(name))
    const parts = files.filter((file) => file.startsWith(SCOPE_PART))
    return parts.map((file) => file.slice(SCOPE_PART.length + 1)).join('')
  }
  return Promise.all((await listNames(root)).map(toScope))
}
