// The child process that runs the WebAssembly of all the tests in this one, so that it is compiled once.

import { type ChildProcess, fork } from 'node:child_process'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { Envelope, FromEngine, ToEngine } from './messages.js'

/** One site's way to the engine. */
export interface EngineLink {
  post(message: ToEngine): void
  /** The test's process stays alive for as long as any link is in use. */
  setInUse(isInUse: boolean): void
  /** Frees the site's store and runtimes. */
  close(): void
}

let engine: ChildProcess | undefined
let lastSite = 0
const listeners = new Map<number, (message: FromEngine) => void>()
const sitesInUse = new Set<number>()

function startEngine(): ChildProcess {
  // Not `new URL(…, import.meta.url)`, which Vite would turn into an address on its server.
  const script = join(dirname(fileURLToPath(import.meta.url)), 'engine.js')
  // The test runner's own flags are not for the engine.
  const child = fork(script, { execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] })
  const onEnd = (how: string) => {
    if (engine !== child) return
    engine = undefined
    const message = `${script} has ended (${how}); check that the package is whole, and is not bundled into the test`
    for (const listener of listeners.values()) listener({ type: 'crashed', message })
  }
  child.on('message', ({ site, message }: Envelope<FromEngine>) => listeners.get(site)?.(message))
  child.on('error', (error) => onEnd(`${error}`))
  child.on('exit', (code, signal) => onEnd(signal ?? `exit code ${code}`))
  return child
}

function updateHoldOnProcess(): void {
  for (const handle of [engine, engine?.channel]) {
    if (sitesInUse.size > 0) handle?.ref()
    else handle?.unref()
  }
}

export function linkToEngine(onMessage: (message: FromEngine) => void): EngineLink {
  lastSite++
  const site = lastSite
  engine ??= startEngine()
  listeners.set(site, onMessage)
  const link: EngineLink = {
    // A failure to send means that the engine is ending, which its exit reports.
    post: (message) => void engine?.send({ site, message } satisfies Envelope<ToEngine>, () => {}),
    setInUse(isInUse) {
      if (isInUse) sitesInUse.add(site)
      else sitesInUse.delete(site)
      updateHoldOnProcess()
    },
    close() {
      listeners.delete(site)
      link.post({ type: 'close' })
      link.setInUse(false)
    },
  }
  return link
}
