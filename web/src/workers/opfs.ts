// The database's files, as wasm/store/opfs.go imports them.

import { openDirectory } from '../tabs/directory.js'
import {
  createAfter,
  type DatabaseFile,
  findOrCreate,
  isDeleted,
  markEstablished,
} from '../tabs/file-names.js'

/** A `successor` is new, and takes the place of a damaged file. An `established` file has been opened before. */
export type FileState = 'new' | 'successor' | 'established'

/** The scratch file's place among the handles. */
const SCRATCH_FILE = 2

// What a file operation returns to Go if it throws.
const FAILED = -1
const QUOTA_EXCEEDED = -2

/** What is thrown while site data is being cleared, and how many such failures `open` tries again after. */
const TRANSIENT_ERRORS = ['NotFoundError', 'InvalidStateError']
const MAX_TRANSIENT_FAILURES = 10

// The pause between two tries at the files doubles from the first to the longest.
const FIRST_PAUSE_MS = 10
const LONGEST_PAUSE_MS = 200

/** How long the browser may leave one try at the files unanswered. */
const ATTEMPT_TIMEOUT_MS = 30_000

/** How long a file may be busy before the console is told. */
const WARN_AFTER_MS = 5000

class TimeoutError extends Error {}

export class OpfsFiles {
  memory: WebAssembly.Memory | undefined
  #directory: FileSystemDirectoryHandle | undefined
  #file: DatabaseFile = { name: '', established: false, previous: undefined }
  #hasRoot = false
  #handles: FileSystemSyncAccessHandle[] = []
  #lastError = ''
  readonly #onRevoked: () => void

  /** Firefox closes the handles when site data is cleared. `onRevoked` is called at their next use. */
  constructor(onRevoked: () => void) {
    this.#onRevoked = onRevoked
  }

  /**
   * Waits for as long as a file is busy: winning the lock does not mean that the former leader's
   * worker has let go. Any other failure ends in a rejection.
   */
  async open(scope: string): Promise<FileState> {
    const warning = setTimeout(
      () => console.warn(`tabstep is waiting for another tab to let go of ${scope}/${this.#file.name}`),
      WARN_AFTER_MS,
    )
    try {
      let pauseMs = FIRST_PAUSE_MS
      let failures = 0
      while (true) {
        try {
          const state = await withTimeout(this.#takeHandles(scope))
          if (state) return state
        } catch (error) {
          if (!isDomException(TRANSIENT_ERRORS, error)) throw error
          failures++
          if (failures > MAX_TRANSIENT_FAILURES) throw error
        }
        await new Promise((resolve) => setTimeout(resolve, pauseMs))
        pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)
      }
    } finally {
      clearTimeout(warning)
    }
  }

  /**
   * Takes the handles that are still missing, and returns nothing if one is busy. Every worker goes
   * in the same order, so no two wait for each other.
   */
  async #takeHandles(scope: string): Promise<FileState | undefined> {
    const root = await navigator.storage.getDirectory()
    this.#hasRoot = true
    const directory = await openDirectory(root, scope)
    const file = await findOrCreate(directory)
    const { name, established, previous } = file
    // If the name has changed, the handles so far are to files that were cleared. To close them could hang.
    if (name !== this.#file.name) this.#handles = []
    this.#directory = directory
    this.#file = file
    // In the order that the module numbers them.
    const names = [name, `${name}-wal`, `${name}-scratch`]
    if (previous && !established) names.push(previous, `${previous}-wal`)
    for (const next of names.slice(this.#handles.length)) {
      const fileHandle = await directory.getFileHandle(next, { create: next !== name })
      const handle = await openUnlessBusy(fileHandle)
      if (!handle) return undefined
      this.#handles.push(handle)
    }
    this.#handles[SCRATCH_FILE]?.truncate(0)
    if (established) return 'established'
    return previous ? 'successor' : 'new'
  }

  /** Whether `open` failed because the browser has no files for this site at all. */
  isDenied(error: unknown): boolean {
    const rootRefused = !this.#hasRoot && !(error instanceof TimeoutError)
    return rootRefused || lacksHandles(error)
  }

  async markEstablished(): Promise<void> {
    if (this.#directory) await markEstablished(this.#directory, this.#file)
  }

  /** Makes the file that the next store will fill from this one. */
  async createSuccessor(): Promise<void> {
    if (this.#directory) await createAfter(this.#directory, this.#file.name)
  }

  async isDeleted(): Promise<boolean> {
    return !!this.#directory && isDeleted(this.#directory.name, this.#file.name)
  }

  /** In Chromium this never returns if the files have been cleared. */
  close(): void {
    for (const handle of this.#handles.splice(0)) handle.close()
  }

  /** Describes the last failure. */
  readonly lastError = (): string => this.#lastError

  /** The functions that store.wasm imports. `file` is a place among the handles. */
  readonly imports = {
    read: (file: number, pointer: number, size: number, at: number) =>
      this.#call(file, (handle) => handle.read(this.#goBytes(pointer, size), { at })),
    write: (file: number, pointer: number, size: number, at: number) =>
      this.#call(file, (handle) => handle.write(this.#goBytes(pointer, size), { at })),
    size: (file: number) => this.#call(file, (handle) => handle.getSize()),
    truncate: (file: number, size: number) => this.#call(file, (handle) => handle.truncate(size)),
    flush: (file: number) => this.#call(file, (handle) => handle.flush()),
  }

  #goBytes(pointer: number, size: number): Uint8Array {
    return new Uint8Array((this.memory as WebAssembly.Memory).buffer, pointer >>> 0, size)
  }

  #call(file: number, operation: (handle: FileSystemSyncAccessHandle) => unknown): number {
    const handle = this.#handles[file] as FileSystemSyncAccessHandle
    try {
      return Number(operation(handle) ?? 0)
    } catch (error) {
      this.#lastError = `${error}`
      if (isDomException(['InvalidStateError'], error) && isClosed(handle)) this.#onRevoked()
      return isDomException(['QuotaExceededError'], error) ? QUOTA_EXCEEDED : FAILED
    }
  }
}

/** Says why `OpfsFiles.open` failed, and what the user can do about it. */
export function explainOpenFailure(error: unknown): string {
  if (lacksHandles(error)) {
    return "this browser lacks the origin private file system's sync access handles; use another browser"
  }
  const cure = 'a private window, or a setting that blocks site data, can cause this'
  return `the browser gives this page no file system (${error}); ${cure}`
}

/** WebKitGTK can have the methods with nothing behind them. */
function lacksHandles(error: unknown): boolean {
  return typeof FileSystemSyncAccessHandle === 'undefined' || isDomException(['NotSupportedError'], error)
}

async function openUnlessBusy(file: FileSystemFileHandle): Promise<FileSystemSyncAccessHandle | undefined> {
  try {
    return await file.createSyncAccessHandle()
  } catch (error) {
    if (isDomException(['NoModificationAllowedError'], error)) return undefined
    // Safari throws InvalidStateError for a busy file. In Chromium, whose handles have a mode, it is a failure.
    const isChromium = 'mode' in FileSystemSyncAccessHandle.prototype
    if (!isChromium && isDomException(['InvalidStateError'], error)) return undefined
    throw error
  }
}

/**
 * A write that merely failed throws the same error as one to a closed handle. Only a second call tells
 * them apart.
 */
function isClosed(handle: FileSystemSyncAccessHandle): boolean {
  try {
    handle.getSize()
    return false
  } catch {
    return true
  }
}

function withTimeout<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      reject,
      ATTEMPT_TIMEOUT_MS,
      new TimeoutError(`no answer in ${ATTEMPT_TIMEOUT_MS / 1000} seconds`),
    )
    work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

function isDomException(names: string[], error: unknown): boolean {
  return error instanceof DOMException && names.includes(error.name)
}
