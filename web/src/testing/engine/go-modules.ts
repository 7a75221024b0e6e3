// Starts instances of the two Go modules. wasm/host is the other side.

import 'wasm_exec'
import { readFileSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'

// V8 would spend seconds on optimising the modules, which a file of tests is too short to win back.
setFlagsFromString('--no-wasm-tier-up')
setFlagsFromString('--no-wasm-dynamic-tiering')

function compile(file: string): WebAssembly.Module {
  return new WebAssembly.Module(readFileSync(new URL(`../${file}`, import.meta.url)))
}

const compiled = { runtime: compile('runtime.wasm'), store: compile('store.wasm') }

/** Gives Go the `host` functions, and returns Go's own with its memory. A panic is thrown from the call that met it. */
export function startModule<M>(name: keyof typeof compiled, host: object, imports: WebAssembly.Imports = {}) {
  const go = new Go()
  go.exit = () => {
    throw new Error(`${name}.wasm crashed; the console has the details`)
  }
  const instance = new WebAssembly.Instance(compiled[name], { ...go.importObject, ...imports })
  let module: M | undefined
  const started = (functions: M) => {
    module = functions
  }
  // Go reads this global, and calls `started`, before `run` returns.
  Object.assign(globalThis, { tabstepWorker: { ...host, started } })
  void go.run(instance)
  Reflect.deleteProperty(globalThis, 'tabstepWorker')
  return { module: module as M, memory: instance.exports.mem as WebAssembly.Memory }
}
