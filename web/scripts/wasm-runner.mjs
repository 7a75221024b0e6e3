// `go test` runs this with a module of tests and its flags. wasm.mjs sets that up.

import { execFileSync, spawnSync } from 'node:child_process'
import { join } from 'node:path'

const [module, ...flags] = process.argv.slice(2)
const { GOROOT, SHRINK } = process.env

if (SHRINK) execFileSync(SHRINK, [module], { stdio: 'inherit' })

// Go's runner copies the whole environment into the module, where there is little room for it.
const runner = ['--stack-size=8192', join(GOROOT, 'lib/wasm/wasm_exec_node.js'), module, ...flags]
const { status } = spawnSync(process.execPath, runner, { env: {}, stdio: 'inherit' })
process.exit(status ?? 1)
