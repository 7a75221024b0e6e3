// Starts a Go module. wasm/host is the other side.

import 'wasm_exec'
import { fetchFile, recordCspViolations } from '../bridge/load-failures.js'
import type { Fault } from '../bridge/protocol.js'
import type { Exit } from '../bridge/worker-messages.js'

/** Tells the page why this worker ends, and ends it. */
export function exit(how: Exit['how'], error?: Fault): void {
  postMessage({ how, ...(error && { error }) } satisfies Exit)
  close()
}

export interface StartedModule<M> {
  module: M
  memory: WebAssembly.Memory
}

/**
 * Gives Go the `host` functions, and resolves with Go's own. If the module cannot be loaded, the worker
 * exits instead.
 */
export function startModule<M extends object>(
  url: string,
  host: object,
  imports: WebAssembly.Imports = {},
): Promise<StartedModule<M>> {
  const go = new Go()
  go.exit = () => {
    exit('crashed', { code: 'internal', message: `${url} crashed; the console has the details` })
  }
  return new Promise((resolve) => {
    instantiate(url, { ...go.importObject, ...imports }).then(
      (instance) => {
        const memory = instance.exports.mem as WebAssembly.Memory
        Object.assign(globalThis, {
          tabstepWorker: {
            ...host,
            started: (module: M) => resolve({ module: ignoreCallsAfterInterruption(module), memory }),
          },
        })
        go.run(instance)
      },
      (error) =>
        exit('refused', { code: 'asset-failed', message: `${url} could not be loaded: ${error.message}` }),
    )
  })
}

/** Lets the last instance's memory be collected, in a worker that stays for another. */
export function forgetModule(): void {
  Reflect.deleteProperty(globalThis, 'tabstepWorker')
}

/**
 * Ignores every call after one that never returned. Chromium ends a busy worker by unwinding its
 * task, with no `catch` or `finally`, and may then run more, which would find Go and SQLite halfway.
 */
function ignoreCallsAfterInterruption<M extends object>(module: M): M {
  let callUnfinished = false
  const wrapped = Object.entries(module).map(([name, call]) => [
    name,
    (...args: unknown[]) => {
      if (callUnfinished) return
      callUnfinished = true
      call(...args)
      callUnfinished = false
    },
  ])
  return Object.fromEntries(wrapped)
}

/** A wasm file with nothing but its magic number and version. */
const EMPTY_MODULE = Uint8Array.of(0, 0x61, 0x73, 0x6d, 1, 0, 0, 0)

/** The worker's module, once it has been compiled. A later term makes a new instance of it. */
let compiled: WebAssembly.Module | undefined

async function instantiate(url: string, imports: WebAssembly.Imports): Promise<WebAssembly.Instance> {
  if (compiled) return WebAssembly.instantiate(compiled, imports)
  recordCspViolations()
  const response = await fetchFile(url, ['application/wasm'])
  try {
    // Only a streamed module gets the browser's cache of compiled code.
    const { module, instance } = await WebAssembly.instantiateStreaming(response, imports)
    compiled = module
    return instance
  } catch (error) {
    // Each browser reports a policy's refusal in its own way. But only that keeps an empty module from compiling.
    await WebAssembly.compile(EMPTY_MODULE).catch(() => {
      throw new Error("the Content Security Policy forbids WebAssembly; add 'wasm-unsafe-eval' to script-src")
    })
    throw new Error(`${error}; check that the file is whole, and that its Content-Encoding is right`)
  }
}
