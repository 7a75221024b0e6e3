// The database's files, as wasm/store/opfs.go imports them.

/** In the order that the module numbers them. */
const FILES = ['database.sqlite', 'database.sqlite-wal', 'scratch']

const THREW = -1
const THREW_QUOTA = -2

/** What browsers throw for a file that another worker has open. */
const BUSY = ['NoModificationAllowedError', 'InvalidStateError']

export class Files {
  memory: WebAssembly.Memory | undefined
  #handles: FileSystemSyncAccessHandle[] = []
  #thrown = ''

  /**
   * Takes all of the handles or none, and tries again while any is busy: winning the lock does
   * not mean that the former leader's worker has let go.
   */
  async open(scope: string): Promise<void> {
    for (let pause = 10; ; pause = Math.min(2 * pause, 200)) {
      try {
        return await this.#take(scope)
      } catch (error) {
        this.close()
        if (!(error instanceof DOMException && BUSY.includes(error.name))) throw error
      }
      await new Promise((resolve) => setTimeout(resolve, pause))
    }
  }

  /** Each try starts from the root and goes in order, so that none trips over what the last one held. */
  async #take(scope: string): Promise<void> {
    const root = await navigator.storage.getDirectory()
    const directory = await root.getDirectoryHandle(scope, { create: true })
    for (const name of FILES) {
      const file = await directory.getFileHandle(name, { create: true })
      this.#handles.push(await file.createSyncAccessHandle())
    }
    this.#handles.at(-1)?.truncate(0)
  }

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
    try {
      return Number(operation(this.#handles[file] as FileSystemSyncAccessHandle) ?? 0)
    } catch (error) {
      this.#thrown = `${error}`
      return error instanceof DOMException && error.name === 'QuotaExceededError' ? THREW_QUOTA : THREW
    }
  }
}
