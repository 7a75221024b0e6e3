// What the scripts need of the machine: its programs, its package managers and a port.

import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:net'
import { delimiter, join } from 'node:path'

export const isRoot = process.getuid?.() === 0

export const pathFolders = () => (process.env.PATH ?? '').split(delimiter).filter(Boolean)

/**
 * Returns each place on the PATH where a program could be.
 * @param {string} program
 */
export const onPath = (program) => pathFolders().map((folder) => join(folder, program))

/** @param {string} program */
export const has = (program) => onPath(program).some(existsSync)

export const canUseApt = () => isRoot && has('apt-get')

/** @type {(command: string, ...args: string[]) => void} It leaves stdout to the script's own answer. */
export const run = (command, ...args) => {
  execFileSync(command, args, {
    stdio: ['ignore', process.stderr, process.stderr],
    env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
  })
}

/** @param {string[]} packages */
export function aptInstall(packages) {
  if (!canUseApt()) throw new Error(`install Debian's ${packages.join(', ')}, or your system's equivalents`)
  run('apt-get', 'update')
  run('apt-get', 'install', '--yes', '--no-install-recommends', ...packages)
}

/** @type {(prefix: string, packages: string[]) => void} */
export const condaInstall = (prefix, packages) => {
  const channel = ['--override-channels', '--channel', 'conda-forge']
  run('micromamba', 'create', '--yes', '--prefix', prefix, ...channel, ...packages)
}

/** @returns {Promise<number>} */
export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address())
  await once(probe.close(), 'close')
  return port
}
