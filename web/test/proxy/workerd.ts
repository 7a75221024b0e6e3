import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { makeBuildFolder, REPOSITORY } from '../fixture/project.js'

// The package finds its binary among the optional dependencies, so it needs no install script.
const program: string = createRequire(import.meta.url)('workerd').default

/** The same as in docs/reference/proxy.md. */
const COMPATIBILITY_DATE = '2026-12-11'

const BUILT = join(REPOSITORY, 'build/proxy')

/** The first module is the entry point. Paths start from the configuration's folder in build/. */
function modules(probed: boolean): string[] {
  const others = readdirSync(BUILT).filter((name) => name !== 'index.mjs')
  const built = ['index.mjs', ...others].map((name) => {
    const type = name.endsWith('.wasm') ? 'wasm' : 'esModule'
    return `(name = "${name}", ${type} = embed "../proxy/${name}")`
  })
  return probed
    ? ['(name = "probe.mjs", esModule = embed "../../web/test/proxy/probe.mjs")', ...built]
    : built
}

/** Whatever URL the Worker fetches, `globalOutbound` sends it to the one upstream. */
function config(upstream: string, settings: Record<string, string>, probed: boolean): string {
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
          modules = [${modules(probed).join(', ')}],
        )),
      ],
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "proxy")],
    );`
}

export interface Workerd {
  url: string
  /** The WebSocket of V8's inspector, if the Worker is probed. */
  inspector: string
  /** All that the Worker and its runtime have printed. */
  log(): string
  stop(): Promise<void>
}

/** Runs build/proxy/ in Cloudflare's runtime, in front of a server on loopback. If `probed`, probe.mjs wraps it. */
export async function startWorkerd(
  upstream: string,
  settings: Record<string, string>,
  { probed } = { probed: false },
): Promise<Workerd> {
  if (!existsSync(join(BUILT, 'app.wasm'))) {
    throw new Error('The Worker is not built; run `node web/proxy/build.mjs`')
  }
  const folder = makeBuildFolder('workerd')
  const file = join(folder, 'config.capnp')
  writeFileSync(file, config(upstream, { ELECTRIC_URL: upstream, ...settings }, probed))

  const inspect = probed ? ['--inspector-addr=127.0.0.1:0'] : []
  const child = spawn(program, ['serve', file, '--control-fd=3', ...inspect], {
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  })
  let log = ''
  for (const output of [child.stdout, child.stderr]) output?.on('data', (text) => (log += text))
  const closed = once(child, 'close')
  const ports = new Map<string, number>()
  for await (const line of createInterface(child.stdio[3] as Readable)) {
    const { event, port } = JSON.parse(line)
    ports.set(event, port)
    if (ports.has('listen') && (!probed || ports.has('listen-inspector'))) break
  }
  rmSync(folder, { recursive: true })
  if (!ports.has('listen')) {
    const [code] = await closed
    throw new Error(`workerd exited with ${code} before it listened:\n${log}`)
  }
  return {
    url: `http://127.0.0.1:${ports.get('listen')}`,
    inspector: `ws://127.0.0.1:${ports.get('listen-inspector')}/proxy`,
    log: () => log,
    async stop() {
      // On SIGTERM it would wait for the long polls.
      child.kill('SIGKILL')
      await closed
    },
  }
}
