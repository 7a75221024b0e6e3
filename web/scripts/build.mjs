// Builds the npm package into dist/. npm runs this on `prepare`, so it needs only Node and Go.

import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, readdirSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { build } from 'esbuild'
import { buildModules, goRoot } from './wasm.mjs'

let goFolder
try {
  goFolder = goRoot()
} catch {
  console.error('Building tabstep needs Go 1.26 or later on the PATH: https://go.dev/dl/')
  process.exit(1)
}

rmSync('dist', { recursive: true, force: true })
buildModules(['runtime', 'store'], 'dist')

// Each integration with an index is an entry of its own, such as tabstep/react in dist/react/index.js.
const entryOf = (name) => `web/src/integrations/${name}/index.ts`
const integrations = readdirSync('web/src/integrations').filter((name) => existsSync(entryOf(name)))

// An integration imports the main entry instead of bundling it, so that a page has one copy of its state.
const shareMainEntry = {
  name: 'share-main-entry',
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\.\/)+index\.js$/ }, ({ resolveDir, path }) => {
      const isMainEntry = resolve(resolveDir, path) === resolve('web/src/index.js')
      return isMainEntry ? { path: '../index.js', external: true } : undefined
    })
  },
}

await build({
  entryPoints: {
    index: 'web/src/index.ts',
    ...Object.fromEntries(integrations.map((name) => [`${name}/index`, entryOf(name)])),
    'server/index': 'web/src/server/index.ts',
    'testing/index': 'web/src/testing/index.ts',
    'testing/engine': 'web/src/testing/engine/main.ts',
    'runtime.worker': 'web/src/workers/runtime.worker.ts',
    'store.worker': 'web/src/workers/store.worker.ts',
  },
  alias: { wasm_exec: join(goFolder, 'lib/wasm/wasm_exec.js') },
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
copyFileSync(join(goFolder, 'LICENSE'), 'dist/LICENSE-go')

// tabstep/testing is a project of its own, since only it may use Node's types.
for (const project of ['web/src/testing', '.']) {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', project], {
    stdio: 'inherit',
  })
}
