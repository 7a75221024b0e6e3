// Builds the proxy's Worker into build/proxy/. Run it from the repository's root.

import { copyFileSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { go, RELEASE_FLAGS, WASM } from '../scripts/wasm.mjs'

const OUT = 'build/proxy'

// The generator empties the folder, so it goes first.
go(['run', 'github.com/syumai/workers/cmd/workers-assets-gen', '-mode=go', '-o', OUT])
go(['build', ...RELEASE_FLAGS, '-o', `${OUT}/app.wasm`, './server/proxy/worker'], WASM)
for (const name of ['index.mjs', 'go.mjs']) copyFileSync(join('server/proxy/worker', name), join(OUT, name))

const all = Buffer.concat(readdirSync(OUT).map((name) => readFileSync(join(OUT, name))))
const mib = ({ length }) => `${(length / 2 ** 20).toFixed(2)} MiB`
console.log(`${OUT}: ${mib(all)}, ${mib(gzipSync(all))} with gzip`)
