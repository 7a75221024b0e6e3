// The name of a database's directory, which is part of the file format. Pages and workers both use it.
//
// The name is the database's scope. WebKit gives that name to the real file system, which refuses
// a long one, so there a hash of the scope stands in. A browser that takes long names gets no hash,
// because a tab of an earlier release would not find that directory, and would begin another.

/** The longest name that every file system takes. A scope is ASCII, so its length is its size. */
const SAFE_LENGTH = 255

async function hashedName(scope: string): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(scope))
  const digits = Array.from(new Uint8Array(hash), (byte) => byte.toString(16).padStart(2, '0'))
  return `tabstep.long.${digits.join('')}`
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
  const open = (name: string) => root.getDirectoryHandle(name, { create: true })
  const [name] = await directoryNames(root, scope)
  if (name) return open(name)
  // The scope is long, and has no directory yet. Use the hash only if the browser refuses the scope itself.
  return open(scope).catch(async () => open(await hashedName(scope)))
}
