// How Go is built for the browser. docs/internals/build.md says what each step gains.
// As a command, this runs the Go tests that it is given in Node, on modules that are built in the same way.

import { execFileSync } from 'node:child_process'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

/** wasm/shrink and the compiler's debug flag are known to be sound with this release of Go. */
const TESTED_GO = 'go1.26'

export const RELEASE_FLAGS = ['-trimpath', '-buildvcs=false', '-ldflags=-s -w']

export const WASM = { GOOS: 'js', GOARCH: 'wasm' }
const NATIVE = { GOOS: '', GOARCH: '' }

// SQLite is C, translated to Go. Its only Go pointers are to its module and memory, which are never nil.
const WITHOUT_NIL_CHECKS = '-gcflags=github.com/ncruces/go-sqlite3-wasm/v6/...=-d=disablenil'

// These packages work on messages rather than rows, so inlining their calls is not worth its download.
const WITHOUT_INLINING = ['runtime/...', 'coordinator', 'internal/wire', 'internal/source'].map(
  (path) => `-gcflags=github.com/tabstep/tabstep/${path}=-l`,
)

// Of Go's two collectors, the older adds less to the runtime's download.
const SMALLER_COLLECTOR = { GOEXPERIMENT: 'nogreenteagc' }

/**
 * Runs Go in the repository's root, and returns what it prints.
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @param {'pipe' | 'inherit'} [output]
 */
export function go(args, env, output = 'pipe') {
  return execFileSync('go', args, {
    cwd: fileURLToPath(new URL('../..', import.meta.url)),
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: ['ignore', output, 'inherit'],
  })?.trim()
}

export function goRoot() {
  return go(['env', 'GOROOT'])
}

/** Says whether to build with the steps that depend on the compiler's insides, and warns if not. */
function shouldTune() {
  if (process.env.TABSTEP_PLAIN_BUILD) return false
  const version = go(['env', 'GOVERSION'])
  if (version === TESTED_GO || version.startsWith(`${TESTED_GO}.`)) return true
  console.warn(
    `tabstep is tuned for ${TESTED_GO}. With ${version} it gets a plain build, which is larger and slower.`,
  )
  return false
}

/**
 * Builds each command in wasm/ that is named, into a folder.
 * @param {string[]} names
 * @param {string} folder
 * @param {string[]} extraFlags
 */
export function buildModules(names, folder, extraFlags = []) {
  const tuned = shouldTune()
  const flags = [...RELEASE_FLAGS, ...WITHOUT_INLINING, ...(tuned ? [WITHOUT_NIL_CHECKS] : []), ...extraFlags]
  const pathOf = (/** @type {string} */ name) => join(folder, `${name}.wasm`)
  for (const name of names) {
    const env = tuned && name === 'runtime' ? { ...WASM, ...SMALLER_COLLECTOR } : WASM
    go(['build', ...flags, '-o', pathOf(name), `./wasm/${name}`], env)
  }
  if (tuned) go(['run', './wasm/shrink', ...names.map(pathOf)], NATIVE)
}

/** @param {string[]} args */
function runTests(args) {
  const tuned = shouldTune()
  const shrink = resolve('build/shrink')
  if (tuned) go(['build', '-o', shrink, './wasm/shrink'], NATIVE)
  const runner = `'${process.execPath}' '${fileURLToPath(new URL('wasm-runner.mjs', import.meta.url))}'`
  const env = { ...WASM, GOROOT: goRoot(), SHRINK: tuned ? shrink : '' }
  go(['test', '-trimpath', ...(tuned ? [WITHOUT_NIL_CHECKS] : []), '-exec', runner, ...args], env, 'inherit')
}

if (process.argv[1] === fileURLToPath(import.meta.url)) runTests(process.argv.slice(2))
