// Starts the workers, and says why one did not start.

import { TabstepError } from '../api/errors.js'
import type { Assets } from './assets.js'
import { fetchFile, policyProblem, watchPolicy } from './load-failures.js'
import type { Exit, Start } from './protocol.js'

/** How long to wait before a worker's files are asked for again. */
export const ASSET_RETRY_MS = 2000

/** How long the server has to show what is wrong with a script. */
const DIAGNOSIS_MS = 5000

export function spawn(
  name: 'runtime' | 'store',
  assets: Assets,
  identity: Omit<Start, 'wasm'>,
  onExit: (exit: Exit) => void,
): Worker {
  const script = assets[`${name}.worker.js`]
  const worker = create(script)
  worker.addEventListener('message', ({ data }: MessageEvent<string | Exit>) => {
    if (typeof data !== 'string') onExit(data)
  })
  worker.addEventListener('error', async (event) => {
    // A script that fails to load gives a bare Event.
    if (event instanceof ErrorEvent) {
      const message = `the ${name} worker crashed: ${event.message}`
      onExit({ how: 'crashed', error: { code: 'internal', message } })
    } else {
      const message = `${script} could not be loaded: ${await diagnose(script)}`
      onExit({ how: 'refused', error: { code: 'asset-failed', message } })
    }
  })
  worker.postMessage(
    { ...identity, wasm: assets[`${name}.wasm`] } satisfies Start,
    identity.slots ? [identity.slots] : [],
  )
  return worker
}

function create(script: string): Worker {
  watchPolicy()
  try {
    return new Worker(entryOf(script), { type: 'module' })
  } catch (cause) {
    const message = `${script} could not be started (${cause}); the Content Security Policy must allow it in worker-src and, under require-trusted-types-for, by a default policy`
    throw new TabstepError('asset-failed', message, { cause })
  }
}

const stubs = new Map<string, string>()

/** A worker must start from the page's origin, but may then import a script from any. */
function entryOf(script: string): string {
  if (new URL(script).origin === location.origin) return script
  const stub =
    stubs.get(script) ??
    URL.createObjectURL(new Blob([`import ${JSON.stringify(script)}`], { type: 'text/javascript' }))
  stubs.set(script, stub)
  return stub
}

async function diagnose(script: string): Promise<string> {
  const blocked =
    (await policyProblem('worker-src', entryOf(script))) ?? (await policyProblem('worker-src', script))
  if (blocked) return blocked
  // The page hears of no violation by a stub's import.
  const unheard =
    entryOf(script) !== script &&
    `if there is a Content Security Policy, add ${new URL(script).origin} to worker-src`
  const signal = AbortSignal.timeout(DIAGNOSIS_MS)
  const problem = await fetchFile(script, ['text/javascript', 'application/javascript'], { signal }).then(
    () =>
      "the browser refused it; check that it is the package's file, and that it has any Cross-Origin-Embedder-Policy that the page has",
    (error: Error) => error.message,
  )
  return unheard ? `${problem}. Also, ${unheard}` : problem
}
