// Bundlers find the workers and modules through these exact `new URL` expressions.

import type { Exit, Start } from './protocol.js'

/** How long to wait before a worker's files are asked for again. */
export const ASSET_RETRY_MS = 2000

type Identity = Omit<Start, 'wasm'>

export function spawnRuntime(identity: Identity, onExit: (exit: Exit) => void): Worker {
  const worker = new Worker(new URL('./runtime.worker.js', import.meta.url), { type: 'module' })
  return start(worker, 'runtime', new URL('./runtime.wasm', import.meta.url), identity, onExit)
}

export function spawnStore(identity: Identity, onExit: (exit: Exit) => void): Worker {
  const worker = new Worker(new URL('./store.worker.js', import.meta.url), { type: 'module' })
  return start(worker, 'store', new URL('./store.wasm', import.meta.url), identity, onExit)
}

function start(
  worker: Worker,
  name: string,
  wasm: URL,
  identity: Identity,
  onExit: (exit: Exit) => void,
): Worker {
  worker.addEventListener('message', ({ data }: MessageEvent<string | Exit>) => {
    if (typeof data !== 'string') onExit(data)
  })
  worker.addEventListener('error', (event) => {
    // A script that fails to load gives a bare Event, which does not even name it.
    if (event instanceof ErrorEvent) {
      onExit({
        how: 'crashed',
        error: { code: 'internal', message: `the ${name} worker crashed: ${event.message}` },
      })
      return
    }
    const message = `the ${name} worker's script, which belongs beside ${wasm}, could not be loaded; check that it is deployed, and that the CSP allows it`
    onExit({ how: 'refused', error: { code: 'asset-failed', message } })
  })
  worker.postMessage({ ...identity, wasm: wasm.href } satisfies Start)
  return worker
}
