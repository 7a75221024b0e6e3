// What a run was made on.

import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { cpus, totalmem, type } from 'node:os'
import { join } from 'node:path'
import { chromiumPath, UNTUNED_CHROMIUM } from '../test/fixture/chromium.js'
import { REPOSITORY } from '../test/fixture/project.js'

const output = (command: string, ...args: string[]) =>
  execFileSync(command, args, {
    cwd: REPOSITORY,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'ignore'],
  }).trim()

const manifest = (folder: string) =>
  JSON.parse(readFileSync(join(REPOSITORY, folder, 'package.json'), 'utf8'))

export function hardware(): string {
  const memory = (totalmem() / 2 ** 30).toFixed(0)
  return `${cpus().length} cores of ${cpus()[0]?.model.trim()}, ${memory} GiB of memory, ${type()}`
}

export function versions(): Record<string, string> {
  return {
    Chromium: /[\d.]{5,}/.exec(output(chromiumPath(UNTUNED_CHROMIUM), '--version'))?.[0] ?? '',
    Go: output('go', 'env', 'GOVERSION').replace('go', ''),
    tabstep: manifest('.').version,
    // These are pinned.
    ...manifest('web/bench/contenders').dependencies,
  }
}
