// Builds the proxy's Worker into build/proxy/. Run it from the repository's root.

import { execFileSync } from 'node:child_process'
import { copyFileSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'

const OUT = 'build/proxy'
const go = (args, env) => execFileSync('go', args, { env: { ...process.env, ...env }, stdio: 'inherit' })

// The generator empties the folder, so it goes first.
go(['run', 'github.com/syumai/workers/cmd/workers-assets-gen', '-mode=go', '-o', OUT])
go(
  [
    'build',
    '-trimpath',
    '-buildvcs=false',
    '-ldflags=-s -w',
    '-o',
    `${OUT}/app.wasm`,
    './server/proxy/worker',
  ],
  {
    GOOS: 'js',
    GOARCH: 'wasm',
  },
)
for (const name of ['index.mjs', 'go.mjs']) copyFileSync(join('server/proxy/worker', name), join(OUT, name))

const all = Buffer.concat(readdirSync(OUT).map((name) => readFileSync(join(OUT, name))))
const mib = ({ length }) => `${(length / 2 ** 20).toFixed(2)} MiB`
console.log(`${OUT}: ${mib(all)}, ${mib(gzipSync(all))} with gzip`)
