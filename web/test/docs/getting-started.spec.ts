// Follows docs/guide/getting-started.md on a clone of the last commit. Every command and file is the page's own.

import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect, type Page, test } from '@playwright/test'
import { collectErrors } from '../fixture/chromium.js'
import { REPOSITORY } from '../fixture/project.js'
import { blocks } from './blocks.mjs'

/** A command in a terminal of its own. */
class Terminal {
  readonly #child: ChildProcess
  readonly #closed: Promise<unknown[]>
  #output = ''

  constructor(script: string, cwd: string) {
    // Under npx, the environment would point npm at this repository. And Vite sets NODE_ENV when an earlier test of
    // this process builds, after which npm would install no development dependency.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !/^(npm_config_(local_)?prefix|NODE_ENV)$/.test(name)),
    )
    this.#child = spawn('sh', ['-ec', script], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    })
    this.#closed = once(this.#child, 'close')
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      stream?.on('data', (data) => {
        this.#output += stripVTControlCharacters(`${data}`)
      })
    }
  }

  async succeeds(): Promise<void> {
    expect((await this.#closed)[0], this.#output).toBe(0)
  }

  /** Waits for a server to print its address. */
  async address(): Promise<string> {
    const find = () => /(?:listening on|Local:) +(http:\S+)/.exec(this.#output)?.[1]
    await expect.poll(() => find() ?? this.#child.exitCode, { timeout: 0 }).not.toBeNull()
    expect(find(), this.#output).toBeDefined()
    return `${find()}`
  }

  /** Does what Ctrl+C does. */
  async interrupt(): Promise<void> {
    const { pid, exitCode, signalCode } = this.#child
    if (pid && exitCode === null && signalCode === null) process.kill(-pid, 'SIGINT')
    await this.#closed
  }
}

const terminals: Terminal[] = []
let folder = ''

test.afterEach(async () => {
  await Promise.all(terminals.map((terminal) => terminal.interrupt()))
  if (folder) rmSync(folder, { recursive: true })
})

const titles = (page: Page) => page.locator('#app p').allTextContents()

test('getting started works word for word @long', async ({ context }) => {
  test.setTimeout(900_000)
  folder = mkdtempSync(join(tmpdir(), 'tabstep-start-'))
  const [clone, app] = [join(folder, 'tabstep'), join(folder, 'my-app')]
  execFileSync('git', ['clone', '--quiet', REPOSITORY, clone])
  const page = blocks(join(clone, 'docs/guide/getting-started.md'))
  expect(page.map(({ language, path }) => path ?? language)).toEqual([
    'sh',
    'sh',
    'src/db.ts',
    'src/main.ts',
    'sh',
    'sh',
  ])
  const [serve, install, develop, change] = page.filter(({ path }) => !path).map(({ code }) => code)
  const run = (script: string | undefined, cwd: string) => {
    const terminal = new Terminal(`${script}`, cwd)
    terminals.push(terminal)
    return terminal
  }

  const server = run(serve, clone)
  await server.address()
  await run(install, clone).succeeds()
  for (const { path, code } of page) if (path) writeFileSync(join(app, path), code)
  const address = await run(develop, app).address()

  const errors: string[] = []
  collectErrors(context, errors)
  const [one, two] = [await context.newPage(), await context.newPage()]
  for (const tab of [one, two]) {
    await tab.goto(address)
    await expect(tab.locator('#app p')).toHaveCount(10)
  }
  const bothChange = async (act: () => Promise<void>) => {
    const before = await titles(one)
    await act()
    await expect(async () => {
      const now = await titles(one)
      expect(now).toHaveLength(10)
      expect(now).not.toEqual(before)
      expect(await titles(two)).toEqual(now)
    }).toPass({ timeout: 30_000 })
  }
  const closeFirst = () => two.getByRole('button', { name: 'Close' }).first().click()
  const outbox = async () => {
    await one.getByRole('button', { name: 'Open the tabstep inspector' }).click()
    await one.getByRole('tab', { name: 'Outbox' }).click()
    return one.getByRole('tabpanel')
  }

  await bothChange(closeFirst)
  await expect(await outbox()).toHaveText('No write is unsettled.')
  await bothChange(() => run(change, folder).succeeds())

  await server.interrupt()
  for (const tab of [one, two]) {
    await tab.reload()
    await expect(tab.locator('#app p')).toHaveCount(10)
  }
  await bothChange(closeFirst)
  await expect(await outbox()).toContainText('pending')
  expect(errors).toEqual([])

  await run('npm run build', app).succeeds()
})
