/** Go's own glue, lib/wasm/wasm_exec.js. The build takes it from the toolchain that made the modules. */
declare module 'wasm_exec' {}

declare class Go {
  importObject: WebAssembly.Imports
  exit: (code: number) => void
  run(instance: WebAssembly.Instance): Promise<void>
}
