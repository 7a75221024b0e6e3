import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { brotliCompress, constants } from 'node:zlib'
import { REPOSITORY } from '../test/fixture/project.js'

/** The most bytes that each module may have with brotli. */
export const BUDGET = { 'runtime.wasm': 800_000, 'store.wasm': 3_000_000 }

const KNOWN = join(REPOSITORY, 'build/brotli')

/** A file at quality 11. That is slow, so it runs off this thread and is kept by content. */
export async function compress(path: string): Promise<Buffer> {
  const bytes = readFileSync(path)
  const hash = createHash('sha256').update(bytes).update(`${process.versions.brotli}`).digest('hex')
  const kept = join(KNOWN, `${hash}.br`)
  if (existsSync(kept)) return readFileSync(kept)
  const compressed = await promisify(brotliCompress)(bytes, {
    params: { [constants.BROTLI_PARAM_QUALITY]: 11 },
  })
  mkdirSync(KNOWN, { recursive: true })
  // A file that was cut short would pass any budget.
  writeFileSync(`${kept}.${process.pid}`, compressed)
  renameSync(`${kept}.${process.pid}`, kept)
  return compressed
}

export async function brotliSize(path: string): Promise<number> {
  const { length } = await compress(path)
  return length
}
