// Starts the development server for the tests, and for the benchmark. `make server` builds it.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

export const DEV_SERVER = fileURLToPath(new URL('../../build/tabstep-dev', import.meta.url))

/**
 * Resolves once the server listens, on a free port unless `flags` name one. `stop` resolves with its exit code.
 * @param {string[]} flags
 * @param {{ signal?: AbortSignal }} [options] The signal limits the wait for the server to listen.
 */
export async function startDevServer(flags, { signal } = {}) {
  const child = spawn(DEV_SERVER, ['--port', '0', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] })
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
    if (typeof line !== 'string') throw new Error(`tabstep-dev exited with ${line} before it listened`)
    return { url: line.replace('tabstep-dev listening on ', ''), stop }
  } catch (error) {
    await stop()
    throw error
  }
}
