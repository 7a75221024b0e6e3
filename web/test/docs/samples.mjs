// Compiles the TypeScript in README.md and docs/ against the built package. docs/internals/contributing.md has the rules.

import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { blocks } from './blocks.mjs'

const FOLDER = 'build/samples'
/** @type {Record<string, string>} */
const EXTENSIONS = { ts: 'ts', typescript: 'ts', tsx: 'tsx' }
/** Its blocks are the package's own declarations, which signatures.mjs checks. */
const SIGNATURES = join('docs', 'reference', 'signatures.md')

const inDocs = readdirSync('docs', { recursive: true, encoding: 'utf8' }).map((name) => join('docs', name))
const pages = ['README.md', ...inDocs].filter((path) => path.endsWith('.md') && path !== SIGNATURES)
const pageOf = new Map()

rmSync(FOLDER, { recursive: true, force: true })
for (const page of pages) {
  for (const { language, code, line, path } of blocks(page)) {
    if (!EXTENSIONS[language]) continue
    // Each page has a folder of its own path, so that its blocks can import each other and no other page's.
    const file = join(FOLDER, page.replace(/\.md$/, ''), path ?? `${line}.${EXTENSIONS[language]}`)
    if (pageOf.has(file)) throw new Error(`${page}:${line}: an earlier block is ${path} too`)
    pageOf.set(file, page)
    mkdirSync(dirname(file), { recursive: true })
    // The blank lines give each error the line that it has in the page.
    writeFileSync(file, '\n'.repeat(line) + code)
  }
}

const tsc = [
  'node_modules/typescript/bin/tsc',
  '--project',
  'web/test/docs/samples.json',
  '--pretty',
  'false',
]
const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { encoding: 'utf8' })
process.stderr.write(stdout.replace(/^[^(\n]+(?=\()/gm, (file) => pageOf.get(file) ?? file) + stderr)
if (status !== 0) process.exit(1)
console.log(`Compiled ${pageOf.size} samples.`)
