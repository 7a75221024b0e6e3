import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { REPOSITORY } from '../test/fixture/project.js'

// The package finds its binary among the optional dependencies, so it needs no install script.
const program: string = createRequire(import.meta.url)('workerd').default

/** The same as in docs/proxy.md. */
const COMPATIBILITY_DATE = '2026-12-11'

/** Whatever URL the Worker fetches, `globalOutbound` sends it to the one upstream. */
function config(upstream: string, settings: Record<string, string>): string {
  const bindings = Object.entries(settings).map(
    ([name, text]) => `(name = "${name}", text = ${JSON.stringify(text)})`,
  )
  return `
    using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [
        (name = "electric", external = (address = "${new URL(upstream).host}", http = ())),
        (name = "proxy", worker = (
          compatibilityDate = "${COMPATIBILITY_DATE}",
          globalOutbound = "electric",
          bindings = [${bindings.join(', ')}],
          modules = [
            (name = "index.mjs", esModule = embed "../proxy/index.mjs"),
            (name = "worker.mjs", esModule = embed "../proxy/worker.mjs"),
            (name = "runtime.mjs", esModule = embed "../proxy/runtime.mjs"),
            (name = "wasm_exec.js", esModule = embed "../proxy/wasm_exec.js"),
            (name = "app.wasm", wasm = embed "../proxy/app.wasm"),
          ],
        )),
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "proxy")],
    );`
}

export interface Workerd {
  url: string
  /** All that the Worker and its runtime have printed. */
  log(): string
  stop(): Promise<void>
}

/** Runs build/proxy/ in Cloudflare's runtime, in front of a server on loopback. */
export async function startWorkerd(upstream: string, settings: Record<string, string>): Promise<Workerd> {
  if (!existsSync(join(REPOSITORY, 'build/proxy/app.wasm'))) {
    throw new Error('The Worker is not built; run `node web/proxy/build.mjs`')
  }
  const folder = mkdtempSync(join(REPOSITORY, 'build', 'workerd-'))
  const file = join(folder, 'config.capnp')
  writeFileSync(file, config(upstream, { ELECTRIC_URL: upstream, ...settings }))

  const child = spawn(program, ['serve', file, '--control-fd=3'], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  })
  let log = ''
  for (const output of [child.stdout, child.stderr]) output?.on('data', (text) => (log += text))
  const closed = once(child, 'close')
  const [line] = await Promise.race([once(createInterface(child.stdio[3] as Readable), 'line'), closed])
  rmSync(folder, { recursive: true })
  if (typeof line !== 'string') throw new Error(`workerd exited with ${line} before it listened:\n${log}`)
  return {
    url: `http://127.0.0.1:${JSON.parse(line).port}`,
    log: () => log,
    async stop() {
      // On SIGTERM it would wait for the long polls.
      child.kill('SIGKILL')
      await closed
    },
  }
}
