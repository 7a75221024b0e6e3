// Builds the npm package into dist/. npm runs this on `prepare`, so it needs only Node and Go.

import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'

const run = (command, args, env) =>
  execFileSync(command, args, {
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  })

let goRoot
try {
  goRoot = run('go', ['env', 'GOROOT']).trim()
} catch {
  console.error('Building tabstep needs Go 1.26 or later on the PATH: https://go.dev/dl/')
  process.exit(1)
}

rmSync('dist', { recursive: true, force: true })

// SQLite is C, translated to Go with checks on each access that the C never had. Its only Go
// pointers are to its module and memory, which are never nil. It keeps its bounds checks, but for
// FTS5: they turn a statement that overflows its stack into an error.
const SQLITE = 'github.com/ncruces/go-sqlite3-wasm/v6'
const UNCHECKED = [`-gcflags=${SQLITE}=-d=disablenil`, `-gcflags=${SQLITE}/fts5=-B -d=disablenil`]

for (const name of ['runtime', 'store']) {
  const flags = ['-trimpath', '-buildvcs=false', '-ldflags=-s -w', ...UNCHECKED]
  run('go', ['build', ...flags, '-o', `dist/${name}.wasm`, `./wasm/${name}`], { GOOS: 'js', GOARCH: 'wasm' })
}
run('go', ['run', './wasm/jumps', 'dist/runtime.wasm', 'dist/store.wasm'], { GOOS: '', GOARCH: '' })

// Each integration with an index is an entry of its own, such as tabstep/react in dist/react/index.js.
const entryOf = (name) => `web/src/integrations/${name}/index.ts`
const integrations = readdirSync('web/src/integrations').filter((name) => existsSync(entryOf(name)))

// An integration imports the main entry instead of bundling it, so that a page has one copy of its state.
const shareMainEntry = {
  name: 'share-main-entry',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.\/\.\.\/index\.js$/ }, () => ({ path: '../index.js', external: true }))
  },
}

await build({
  entryPoints: {
    index: 'web/src/index.ts',
    ...Object.fromEntries(integrations.map((name) => [`${name}/index`, entryOf(name)])),
    'runtime.worker': 'web/src/workers/runtime.worker.ts',
    'store.worker': 'web/src/workers/store.worker.ts',
  },
  alias: { wasm_exec: join(goRoot, 'lib/wasm/wasm_exec.js') },
  plugins: [shareMainEntry],
  packages: 'external',
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  target: 'es2022',
  // Otherwise comments would name the paths of the machine that built it.
  minifyWhitespace: true,
  ignoreAnnotations: true,
})
copyFileSync(join(goRoot, 'LICENSE'), 'dist/LICENSE-go')

execFileSync(process.execPath, ['node_modules/typescript/bin/tsc'], { stdio: 'inherit' })
