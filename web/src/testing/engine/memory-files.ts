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
 * Returns the functions on files that wasm/store/opfs.go imports. With them the store runs as it does on a
 * disk, and does not report the fallback to memory, of which an app may warn its user.
 */
export function memoryFiles(goMemory: () => WebAssembly.Memory) {
  const files: MemoryFile[] = []
  const fileAt = (place: number) => {
    files[place] ??= new MemoryFile()
    return files[place]
  }
  const goBytes = (pointer: number, size: number) => new Uint8Array(goMemory().buffer, pointer >>> 0, size)
  return {
    read: (file: number, pointer: number, size: number, at: number) =>
      fileAt(file).read(goBytes(pointer, size), at),
    write: (file: number, pointer: number, size: number, at: number) =>
      fileAt(file).write(goBytes(pointer, size), at),
    size: (file: number) => fileAt(file).size,
    truncate: (file: number, size: number) => fileAt(file).resize(size),
    flush: () => 0,
  }
}
