// Copies the database out of the browser, and has the program in integrity/ check it.

import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { REPOSITORY } from '../fixture/project.js'
import type { Tab } from '../fixture/tab.js'

/** Saves every file of a database in `folder`, and returns their paths. */
export async function copyFiles(tab: Tab, scope: string, folder: string): Promise<string[]> {
  const files = await tab.run(async (scope) => {
    const directory = await (await navigator.storage.getDirectory()).getDirectoryHandle(scope)
    const files: { name: string; url: string }[] = []
    for await (const [name, handle] of directory) {
      const reader = new FileReader()
      reader.readAsDataURL(await (handle as FileSystemFileHandle).getFile())
      await new Promise((resolve) => reader.addEventListener('loadend', resolve))
      if (reader.error) throw reader.error
      files.push({ name, url: `${reader.result}` })
    }
    return files
  }, scope)
  return files.map(({ name, url }) => {
    writeFileSync(join(folder, name), Buffer.from(url.split(',')[1] ?? '', 'base64'))
    return join(folder, name)
  })
}

/** Resolves with the number of rows in each collection, or rejects with what is wrong. */
export async function checkFile(path: string): Promise<Record<string, number>> {
  const { stdout } = await promisify(execFile)('go', ['run', './web/test/chaos/integrity', path], {
    cwd: REPOSITORY,
  })
  return JSON.parse(stdout)
}
