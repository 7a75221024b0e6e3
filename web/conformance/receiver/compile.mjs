// Builds the programs that serve the upload handlers, into build/.
import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { buildSync } from 'esbuild'

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url))

/** Node 20 cannot run TypeScript. Returns the path of the bundle. */
export function compile(entry, name) {
  const outfile = path(`../../../build/${name}.mjs`)
  buildSync({ entryPoints: [path(entry)], outfile, bundle: true, format: 'esm', packages: 'external' })
  return outfile
}

/** For each language, builds its program and returns the command that starts it. */
export const commands = {
  Node: () => [process.execPath, compile('main.mjs', 'receiver')],
  Go() {
    const binary = path('../../../build/receiver')
    execFileSync('go', ['build', '-o', binary, '.'], { cwd: path('.') })
    return [binary]
  },
}
