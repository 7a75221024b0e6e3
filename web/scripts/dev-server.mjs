// Starts the development server and the native proxy, for the tests, the benchmark and the chat example.
// `make server` builds both.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { basename } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

export const DEV_SERVER = fileURLToPath(new URL('../../build/tabstep-dev', import.meta.url))
const PROXY = fileURLToPath(new URL('../../build/tabstep-proxy', import.meta.url))

/**
 * Resolves once the server listens, on a free port unless `flags` name one. `stop` resolves with its exit code.
 * @param {string[]} flags
 * @param {{ signal?: AbortSignal }} [options] The signal limits the wait for the server to listen.
 */
export function startDevServer(flags, { signal } = {}) {
  return startListening(DEV_SERVER, ['--port', '0', ...flags], { signal })
}

/**
 * Does the same for the proxy.
 * @param {Record<string, string>} settings Its whole environment.
 */
export function startProxy(settings) {
  return startListening(PROXY, ['--listen', '127.0.0.1:0'], { env: settings })
}

/**
 * @param {string} program Its first line of output ends with its URL.
 * @param {string[]} args
 * @param {{ signal?: AbortSignal | undefined, env?: Record<string, string> }} options
 */
async function startListening(program, args, { signal, env }) {
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'inherit'] })
  await once(child, 'spawn')
  const exited = once(child, 'exit')
  /** @type {(killSignal?: NodeJS.Signals) => Promise<number | null>} */
  const stop = async (killSignal = 'SIGTERM') => {
    child.kill(killSignal)
    const [code] = await exited
    return code
  }
  try {
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line', { signal }), exited])
    if (typeof line !== 'string')
      throw new Error(`${basename(program)} exited with ${line} before it listened`)
    return { url: line.replace(/^.* listening on /, ''), stop }
  } catch (error) {
    await stop()
    throw error
  }
}
