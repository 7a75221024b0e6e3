// Finds, installs and starts Postgres for tests.
//
//   node web/scripts/postgres.mjs install          install Postgres unless it is there
//   node web/scripts/postgres.mjs run COMMAND...   run COMMAND with TABSTEP_TEST_POSTGRES set
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { chown, mkdtemp, rm } from 'node:fs/promises'
import { constants, tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { aptInstall, canUseApt, condaInstall, freePort, has, isRoot, pathFolders } from './system.mjs'

/** @typedef {import('node:child_process').ChildProcessByStdio<null, null, import('node:stream').Readable>} Server */

const execute = promisify(execFile)
const condaPrefix = fileURLToPath(new URL('../../build/postgres', import.meta.url))

/** @param {string} folder */
const hasServer = (folder) => ['initdb', 'postgres'].every((program) => existsSync(join(folder, program)))

/**
 * Lists the `bin` folders of the versions under `parent`, newest first.
 * @param {string} parent
 * @param {RegExp} pattern
 */
function versions(parent, pattern) {
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => pattern.test(name))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, 'bin'))
}

/** Returns the folder that holds `initdb` and `postgres`, or undefined. */
function findPostgres() {
  const chosen = process.env.TABSTEP_POSTGRES_BIN
  if (chosen && !hasServer(chosen)) {
    throw new Error(`TABSTEP_POSTGRES_BIN is ${chosen}, which has no initdb and postgres`)
  }
  return [
    ...(chosen ? [chosen] : []),
    ...pathFolders(),
    ...versions('/usr/lib/postgresql', /^\d+$/),
    ...versions('/opt/homebrew/opt', /^postgresql(@\d+)?$/),
    ...versions('/usr/local/opt', /^postgresql(@\d+)?$/),
    join(condaPrefix, 'bin'),
  ].find(hasServer)
}

/**
 * Runs a program on this terminal and returns its exit code.
 * @param {string[]} command
 * @param {Record<string, string>} env
 */
async function attached([program = '', ...args], env) {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, ...env } })
  // Passing signals on, instead of dying of them, lets the caller clean up afterwards.
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => child.kill(signal)
  process.on('SIGINT', forward).on('SIGTERM', forward)
  try {
    const [code, signal] = await once(child, 'exit')
    return code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)]
  } finally {
    process.off('SIGINT', forward).off('SIGTERM', forward)
  }
}

function install() {
  if (canUseApt()) return aptInstall(['postgresql'])
  if (has('micromamba')) return condaInstall(condaPrefix, ['postgresql'])
  throw new Error(
    'Postgres 15 or later is needed. Install it (sudo apt-get install postgresql, or brew install ' +
      'postgresql@17), or set TABSTEP_POSTGRES_BIN to the folder that holds its initdb',
  )
}

function requirePostgres() {
  const folder = findPostgres()
  if (!folder) throw new Error('Postgres was not found; run: node web/scripts/postgres.mjs install')
  return folder
}

/** Returns the ids to run Postgres with, since it refuses to run as root. Any other user needs none. */
async function unprivileged() {
  if (!isRoot) return undefined
  /** @param {string} user */
  const ids = async (user) => ({
    uid: Number((await execute('id', ['-u', user])).stdout),
    gid: Number((await execute('id', ['-g', user])).stdout),
  })
  return ids('postgres').catch(() => ids('nobody'))
}

/**
 * Resolves when the server logs that it is ready, and rejects with its log if it ends first.
 * @param {Server} server
 * @returns {Promise<void>}
 */
function ready(server) {
  /** @type {string[]} */
  const log = []
  return new Promise((resolve, reject) => {
    const lines = createInterface(server.stderr)
    lines.on('line', (line) => {
      log.push(line)
      if (!line.includes('ready to accept connections')) return
      // The pipe is still drained, or the server would block on it.
      lines.removeAllListeners('line')
      resolve()
    })
    server.on('error', reject)
    server.on('close', () => reject(new Error(`Postgres did not start:\n${log.join('\n')}`)))
  })
}

/**
 * Starts a throwaway cluster on loopback, and returns its superuser's `url` and `stop`, which removes it.
 * Its default collation is ICU's en-US, so that code which assumes byte order fails.
 * `settings` override those of postgresql.conf.
 */
export async function startPostgres(settings = {}) {
  const bin = requirePostgres()
  const user = await unprivileged()
  const data = await mkdtemp(join(tmpdir(), 'tabstep-postgres-'))
  const options = { ...user, cwd: data, env: { PATH: process.env.PATH, LC_ALL: 'C' } }
  /** @type {Server | undefined} */
  let server
  const stop = async () => {
    if (server?.pid && server.exitCode === null && server.signalCode === null) {
      // An immediate shutdown, as nothing in the cluster is worth a checkpoint.
      server.kill('SIGQUIT')
      await once(server, 'exit')
    }
    await rm(data, { recursive: true, force: true })
  }
  try {
    if (user) await chown(data, user.uid, user.gid)
    const access = ['--username=postgres', '--auth=trust']
    const locale = ['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en-US']
    await execute(join(bin, 'initdb'), ['--no-sync', ...access, ...locale, data], options)
    const all = {
      listen_addresses: '127.0.0.1',
      port: await freePort(),
      unix_socket_directories: '',
      wal_level: 'logical',
      max_wal_senders: 40,
      max_replication_slots: 40,
      max_connections: 200,
      fsync: 'off',
      full_page_writes: 'off',
      ...settings,
    }
    const flags = Object.entries(all).map(([name, value]) => `--${name}=${value}`)
    server = spawn(join(bin, 'postgres'), ['-D', data, ...flags], {
      ...options,
      stdio: ['ignore', 'ignore', 'pipe'],
    })
    await ready(server)
    return { url: `postgres://postgres@127.0.0.1:${all.port}/postgres?sslmode=disable`, stop }
  } catch (error) {
    await stop()
    throw error
  }
}

/** @param {string[]} args */
async function main([verb, ...command]) {
  if (verb === 'install' && command.length === 0) {
    if (!findPostgres()) install()
    console.log(`Postgres is in ${requirePostgres()}`)
    return 0
  }
  if (verb !== 'run' || command.length === 0) {
    console.error('usage: postgres.mjs install | postgres.mjs run COMMAND...')
    return 2
  }
  const cluster = await startPostgres()
  try {
    return await attached(command, { TABSTEP_TEST_POSTGRES: cluster.url })
  } finally {
    await cluster.stop()
  }
}

const script = process.argv[1]
if (script && existsSync(script) && realpathSync(script) === fileURLToPath(import.meta.url)) {
  process.exitCode = await main(process.argv.slice(2)).catch((error) => {
    console.error(`postgres.mjs: ${error.message}`)
    return 1
  })
}
