// Starts the workers, and says why one did not start.

import { TabstepError } from '../base/errors.js'
import type { Assets } from './assets.js'
import { explainCspBlock, fetchFile, recordCspViolations } from './load-failures.js'
import type { Exit, FirstMessage } from './worker-messages.js'

/** How long to wait before a worker's files are asked for again. */
export const ASSET_RETRY_MS = 2000

/** The time limit on fetching a script again to find out why it failed to load. */
const DIAGNOSIS_MS = 5000

/** Starts a worker and sends it `start`. `onExit` is called if it ends its work, crashes or fails to load. */
export function spawnWorker(
  name: 'runtime' | 'store',
  assets: Assets,
  start: FirstMessage,
  onExit: (exit: Exit) => void,
): Worker {
  const script = assets[`${name}.worker.js`]
  const worker = createWorker(script)
  worker.addEventListener('message', ({ data }: MessageEvent<string | Exit>) => {
    if (typeof data !== 'string') onExit(data)
  })
  worker.addEventListener('error', async (event) => {
    // A script that fails to load gives a bare Event.
    if (event instanceof ErrorEvent) {
      const message = `the ${name} worker crashed: ${event.message}`
      onExit({ how: 'crashed', error: { code: 'internal', message } })
    } else {
      const message = `${script} could not be loaded: ${await explainLoadFailure(script)}`
      onExit({ how: 'refused', error: { code: 'asset-failed', message } })
    }
  })
  const transfer = Object.values(start).filter((value) => value instanceof MessagePort)
  worker.postMessage({ ...start, wasm: assets[`${name}.wasm`] }, transfer)
  return worker
}

function createWorker(script: string): Worker {
  recordCspViolations()
  try {
    return new Worker(sameOriginEntry(script), { type: 'module' })
  } catch (cause) {
    const message = `${script} could not be started (${cause}); the Content Security Policy must allow it in worker-src and, under require-trusted-types-for, by a default policy`
    throw new TabstepError('asset-failed', message, { cause })
  }
}

/** By the URL of a script on another origin, the blob URL of a stub that imports it. */
const stubs = new Map<string, string>()

/** A worker must start from the page's origin, but may then import a script from any. */
function sameOriginEntry(script: string): string {
  if (new URL(script).origin === location.origin) return script
  const known = stubs.get(script)
  if (known) return known
  const stub = URL.createObjectURL(
    new Blob([`import ${JSON.stringify(script)}`], { type: 'text/javascript' }),
  )
  stubs.set(script, stub)
  return stub
}

/** Before version 8, Vite's development server moves a package's code to this folder, and leaves its other files behind. */
const VITE_DEPENDENCIES = '/.vite/deps/'

async function explainLoadFailure(script: string): Promise<string> {
  if (script.includes(VITE_DEPENDENCIES)) {
    return "Vite has moved tabstep away from its files; use Vite 8, or add optimizeDeps: { exclude: ['tabstep'] } to its config"
  }
  const entry = sameOriginEntry(script)
  for (const url of [entry, script]) {
    const cspBlock = await explainCspBlock('worker-src', url)
    if (cspBlock) return cspBlock
  }
  const signal = AbortSignal.timeout(DIAGNOSIS_MS)
  const problem = await fetchFile(script, ['text/javascript', 'application/javascript'], { signal }).then(
    () =>
      "the browser refused it; check that it is the package's file, and that it has any Cross-Origin-Embedder-Policy that the page has",
    (error: Error) => error.message,
  )
  if (entry === script) return problem
  // If the policy blocks a stub's import, the page gets no report of it. So that may be the cause too.
  return `${problem}. Also, if there is a Content Security Policy, add ${new URL(script).origin} to worker-src`
}
