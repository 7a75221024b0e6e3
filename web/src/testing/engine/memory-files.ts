class MemoryFile {
  /** It is longer than the file, so that it seldom has to be moved. All of it past the file's end is zero. */
  #bytes = new Uint8Array(0)
  size = 0

  read(into: Uint8Array, at: number): number {
    const found = this.#bytes.subarray(at, Math.min(at + into.length, this.size))
    into.set(found)
    return found.length
  }

  write(data: Uint8Array, at: number): number {
    this.resize(Math.max(this.size, at + data.length))
    this.#bytes.set(data, at)
    return data.length
  }

  resize(size: number): number {
    if (size > this.#bytes.length) {
      const larger = new Uint8Array(2 * size)
      larger.set(this.#bytes)
      this.#bytes = larger
    }
    this.#bytes.fill(0, size, this.size)
    this.size = size
    return 0
  }
}

/**
 * The database's files. With them the store runs as it does on a disk, and does not report the fallback to
 * memory, of which an app may warn its user.
 */
export class MemoryFiles {
  /** The store's own, to which its pointers refer. */
  memory: WebAssembly.Memory | undefined
  readonly #files: MemoryFile[] = []

  constructor(contents: readonly Uint8Array[] = []) {
    for (const [place, bytes] of contents.entries()) this.#file(place).write(bytes, 0)
  }

  copyContents(): Uint8Array[] {
    return Array.from(this.#files.keys(), (place) => {
      const bytes = new Uint8Array(this.#file(place).size)
      this.#file(place).read(bytes, 0)
      return bytes
    })
  }

  /** The functions that wasm/store/opfs.go imports. */
  readonly imports = {
    read: (file: number, pointer: number, size: number, at: number) =>
      this.#file(file).read(this.#goBytes(pointer, size), at),
    write: (file: number, pointer: number, size: number, at: number) =>
      this.#file(file).write(this.#goBytes(pointer, size), at),
    size: (file: number) => this.#file(file).size,
    truncate: (file: number, size: number) => this.#file(file).resize(size),
    flush: () => 0,
  }

  #file(place: number): MemoryFile {
    this.#files[place] ??= new MemoryFile()
    return this.#files[place]
  }

  #goBytes(pointer: number, size: number): Uint8Array {
    return new Uint8Array((this.memory as WebAssembly.Memory).buffer, pointer >>> 0, size)
  }
}
