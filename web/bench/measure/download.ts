import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { brotliSize } from '../brotli.js'
import { FIELD } from '../field.js'
import { CONTENDERS } from '../settings.js'
import { cell, type Run } from '../trial.js'

/** Weighs all that each page's build has in its assets. */
export async function downloads(run: Run, site: string): Promise<void> {
  for (const app of new Set(CONTENDERS.map((name) => FIELD[name].app))) {
    const assets = join(site, app, 'assets')
    const files = readdirSync(assets).filter((file) => !file.endsWith('.br'))
    const sizes = await Promise.all(
      files.map(async (file) => {
        const bytes = await brotliSize(join(assets, file))
        const module = (['runtime', 'store'] as const).find((name) =>
          RegExp(`^${name}-.*\\.wasm$`).test(file),
        )
        if (module) cell(run, `download.${module}`, app, 0).samples.push(bytes)
        return bytes
      }),
    )
    cell(run, 'download', app, 0).samples.push(sizes.reduce((sum, bytes) => sum + bytes))
  }
}
