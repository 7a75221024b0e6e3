import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { brotliCompress, constants } from 'node:zlib'
import { REPOSITORY } from '../test/fixture/project.js'

/** The most bytes that each module may have with brotli. */
export const BUDGET = { 'runtime.wasm': 1_100_000, 'store.wasm': 3_400_000 }

const KNOWN = join(REPOSITORY, 'build/brotli')

/** A file's bytes at quality 11. That is slow, so it runs off this thread and is remembered by content. */
export async function brotliSize(path: string): Promise<number> {
  const bytes = readFileSync(path)
  const note = join(
    KNOWN,
    createHash('sha256').update(bytes).update(`${process.versions.brotli}`).digest('hex'),
  )
  if (existsSync(note)) return Number(readFileSync(note, 'utf8'))
  const { length } = await promisify(brotliCompress)(bytes, {
    params: { [constants.BROTLI_PARAM_QUALITY]: 11 },
  })
  mkdirSync(KNOWN, { recursive: true })
  // A note that was cut short would pass any budget.
  writeFileSync(`${note}.${process.pid}`, `${length}`)
  renameSync(`${note}.${process.pid}`, note)
  return length
}
