// The database's files, as wasm/store/opfs.go imports them.

import { openDirectory } from '../tabs/directory.js'
import { createAfter, establish, type Found, findOrCreate, isGone } from './file-names.js'

/** A successor is new, and takes the place of a damaged file. */
export type Kind = 'new' | 'successor' | 'established'

const SCRATCH = 2

const THREW = -1
const THREW_QUOTA = -2

/** What is thrown while site data is being cleared, and how often that is put up with. */
const PASSING = ['NotFoundError', 'InvalidStateError']
const MAX_FAILURES = 10

/** How long the browser may leave one try at the files unanswered. */
const ANSWER_MS = 30_000

/** How long a file may be busy before the console is told. */
const QUIET_MS = 5000

class NoAnswer extends Error {}

export class Files {
  memory: WebAssembly.Memory | undefined
  #directory: FileSystemDirectoryHandle | undefined
  #found: Found = { name: '', established: false, previous: undefined }
  #hasRoot = false
  #handles: FileSystemSyncAccessHandle[] = []
  #thrown = ''
  readonly #onRevoked: () => void

  /** Firefox closes the handles when site data is cleared. `onRevoked` hears of it at their next use. */
  constructor(onRevoked: () => void) {
    this.#onRevoked = onRevoked
  }

  /**
   * Waits for as long as a file is busy: winning the lock does not mean that the former leader's
   * worker has let go. Any other failure ends in a rejection.
   */
  async open(scope: string): Promise<Kind> {
    const warning = setTimeout(
      () => console.warn(`tabstep is waiting for another tab to let go of ${scope}/${this.#found.name}`),
      QUIET_MS,
    )
    try {
      for (let pause = 10, failures = 0; ; pause = Math.min(2 * pause, 200)) {
        try {
          const kind = await answered(this.#take(scope))
          if (kind) return kind
        } catch (error) {
          if (!isOneOf(PASSING, error) || ++failures > MAX_FAILURES) throw error
        }
        await new Promise((resolve) => setTimeout(resolve, pause))
      }
    } finally {
      clearTimeout(warning)
    }
  }

  /**
   * Takes the handles that are still missing, and returns nothing if one is busy. Every worker goes
   * in the same order, so no two wait for each other.
   */
  async #take(scope: string): Promise<Kind | undefined> {
    const root = await navigator.storage.getDirectory()
    this.#hasRoot = true
    const directory = await openDirectory(root, scope)
    const found = await findOrCreate(directory)
    const { name, established, previous } = found
    // Handles under another name are to files that were cleared, so they cannot be closed.
    if (name !== this.#found.name) this.#handles = []
    this.#directory = directory
    this.#found = found
    // In the order that the module numbers them.
    const names = [name, `${name}-wal`, `${name}-scratch`]
    if (previous && !established) names.push(previous, `${previous}-wal`)
    for (const next of names.slice(this.#handles.length)) {
      const handle = await unlessBusy(await directory.getFileHandle(next, { create: next !== name }))
      if (!handle) return undefined
      this.#handles.push(handle)
    }
    this.#handles[SCRATCH]?.truncate(0)
    return established ? 'established' : previous ? 'successor' : 'new'
  }

  /** Whether `open` failed because the browser has no files for this site at all. */
  denies(error: unknown): boolean {
    return lacksHandles(error) || (!this.#hasRoot && !(error instanceof NoAnswer))
  }

  async establish(): Promise<void> {
    if (this.#directory) await establish(this.#directory, this.#found)
  }

  /** Makes the file that the next store will fill from this one. */
  async replace(): Promise<void> {
    if (this.#directory) await createAfter(this.#directory, this.#found.name)
  }

  async isGone(): Promise<boolean> {
    return !!this.#directory && isGone(this.#directory.name, this.#found.name)
  }

  /** In Chromium this never returns if the files have been cleared. */
  close(): void {
    for (const handle of this.#handles.splice(0)) handle.close()
  }

  /** Describes the last failure. */
  readonly thrown = (): string => this.#thrown

  readonly imports = {
    read: (file: number, p: number, size: number, at: number) =>
      this.#try(file, (h) => h.read(this.#view(p, size), { at })),
    write: (file: number, p: number, size: number, at: number) =>
      this.#try(file, (h) => h.write(this.#view(p, size), { at })),
    size: (file: number) => this.#try(file, (h) => h.getSize()),
    truncate: (file: number, size: number) => this.#try(file, (h) => h.truncate(size)),
    flush: (file: number) => this.#try(file, (h) => h.flush()),
  }

  #view(pointer: number, size: number): Uint8Array {
    return new Uint8Array((this.memory as WebAssembly.Memory).buffer, pointer >>> 0, size)
  }

  #try(file: number, operation: (handle: FileSystemSyncAccessHandle) => unknown): number {
    const handle = this.#handles[file] as FileSystemSyncAccessHandle
    try {
      return Number(operation(handle) ?? 0)
    } catch (error) {
      this.#thrown = `${error}`
      if (isOneOf(['InvalidStateError'], error) && isClosed(handle)) this.#onRevoked()
      return error instanceof DOMException && error.name === 'QuotaExceededError' ? THREW_QUOTA : THREW
    }
  }
}

/** Says why `Files.open` failed, and what the user can do about it. */
export function explain(error: unknown): string {
  if (lacksHandles(error)) {
    return "this browser lacks the origin private file system's sync access handles; use another browser"
  }
  const cure = 'a private window, or a setting that blocks site data, can cause this'
  return `the browser gives this page no file system (${error}); ${cure}`
}

/** WebKitGTK can have the methods with nothing behind them. */
function lacksHandles(error: unknown): boolean {
  return typeof FileSystemSyncAccessHandle === 'undefined' || isOneOf(['NotSupportedError'], error)
}

async function unlessBusy(file: FileSystemFileHandle): Promise<FileSystemSyncAccessHandle | undefined> {
  try {
    return await file.createSyncAccessHandle()
  } catch (error) {
    if (isOneOf(['NoModificationAllowedError'], error)) return undefined
    // This is Safari's word for busy. Chromium, whose handles have a mode, means a failure by it.
    const chromium = 'mode' in FileSystemSyncAccessHandle.prototype
    if (!chromium && isOneOf(['InvalidStateError'], error)) return undefined
    throw error
  }
}

/** A write that merely failed throws the same error as one to a closed handle. */
function isClosed(handle: FileSystemSyncAccessHandle): boolean {
  try {
    handle.getSize()
    return false
  } catch {
    return true
  }
}

function answered<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, ANSWER_MS, new NoAnswer(`no answer in ${ANSWER_MS / 1000} seconds`))
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

function isOneOf(names: string[], error: unknown): boolean {
  return error instanceof DOMException && names.includes(error.name)
}
