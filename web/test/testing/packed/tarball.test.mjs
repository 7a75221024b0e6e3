// Runs a user's tests under node:test, in a project that has nothing but the tarball of `make pack`.

import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, before, test } from 'node:test'

const { version } = JSON.parse(readFileSync('package.json', 'utf8'))
const project = mkdtempSync(join(tmpdir(), 'tabstep-testing-'))
const installed = join(project, 'node_modules/tabstep')

before(() => {
  mkdirSync(installed, { recursive: true })
  execFileSync('tar', ['-xzf', `build/tabstep-${version}.tgz`, '--strip-components=1', '-C', installed])
  for (const file of ['never-closes.mjs', 'listener-throws.mjs']) {
    copyFileSync(new URL(file, import.meta.url), join(project, file))
  }
})

after(() => rmSync(project, { recursive: true }))

/**
 * The empty environment has no Go on its path. The limit only ends a process that would never exit.
 * @param {string} file
 */
function run(file) {
  const options = { cwd: project, env: {}, timeout: 120_000 }
  return spawnSync(process.execPath, ['--test-reporter=tap', file], { ...options, encoding: 'utf8' })
}

test('tests pass, and their process exits, though none closes its database', () => {
  const { status, stdout, stderr } = run('never-closes.mjs')
  assert.equal(status, 0, stdout + stderr)
  assert.match(stdout, /^# pass 4$/m)
})

test("an error in the app's listener fails the run", () => {
  const { status, stdout } = run('listener-throws.mjs')
  assert.equal(status, 1)
  assert.match(stdout, /a bug in the listener/)
})

test('a package that has lost its WebAssembly says so', () => {
  rmSync(join(installed, 'dist/store.wasm'))
  const { status, stdout, stderr } = run('never-closes.mjs')
  assert.equal(status, 1)
  assert.match(stdout, /^# fail 4$/m)
  assert.match(stdout, /engine\.js has ended.*check that the package is whole/)
  assert.match(stderr, /store\.wasm/)
})
