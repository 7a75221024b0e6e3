// The built demo, its server and its tabs, and the steps that its tests have in common.

import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, type Locator, type Page, test } from '@playwright/test'
import { Profile } from '../fixture/browser.js'
import { REPOSITORY } from '../fixture/project.js'
import { DevServer } from '../fixture/server.js'
import { buildWithVite } from '../fixture/vite.js'

/** An issue as the server lists it, in Postgres's text. */
export type Stored = Record<
  | 'id'
  | 'number'
  | 'title'
  | 'status'
  | 'priority'
  | 'team'
  | 'labels'
  | 'description'
  | 'author_id'
  | 'created_at'
  | 'updated_at',
  string
> & { assignee: string | null }

type StoredComment = Record<'id' | 'issue_id' | 'author_id' | 'body' | 'created_at', string>

let folder: string
export let server: DevServer
let profile: Profile
let pair: readonly [Page, Page] | undefined

export const site = () => join(folder, 'site')
const serve = (...flags: string[]) => DevServer.start('--static', site(), '--chunk-bytes', '262144', ...flags)

/** Has the tests of a file share a build, a server and a browser, so that the wasm is compiled only once. */
export function shareDemo(): void {
  test.beforeAll(async ({ launchOptions, headless }) => {
    folder = mkdtempSync(join(tmpdir(), 'tabstep-demo-'))
    profile = new Profile(join(folder, 'profile'), { ...launchOptions, headless })
    await buildWithVite(site(), { root: join(REPOSITORY, 'web/demo') })
    server = await serve()
  })

  test.afterEach(async () => {
    await server.release()
    expect(profile.errors.splice(0), 'uncaught errors in the browser').toEqual([])
  })

  test.afterAll(async () => {
    pair = undefined
    await profile.quit()
    await server?.stop()
    rmSync(folder, { recursive: true })
  })
}

export const visit = async (path = '') => (await profile.visit(server.url + path)).page
export const press = (page: Page | Locator, name: string) =>
  page.getByRole('button', { name, exact: true }).click()
export const choose = (page: Page, name: string, label: string) =>
  page.getByRole('combobox', { name }).selectOption({ label })

/** The server's issues, most recently updated first. */
export async function stored(): Promise<Stored[]> {
  const issues = await server.call<Stored[]>('GET', 'rows?table=issues')
  return issues.sort((a, b) => (a.updated_at < b.updated_at ? 1 : -1))
}

export function expectList(page: Page, issues: Stored[], limit = 50): Promise<void> {
  return expect(page.locator('.number')).toHaveText(issues.slice(0, limit).map(({ number }) => `#${number}`))
}

/** Starts again, with new issues on the server and nothing in the browser. */
export async function reset(): Promise<void> {
  pair = undefined
  await profile.clear()
  await server.call('POST', 'demo/seed', { table: 'issues', rows: 2000, related: true })
}

/** Returns two tabs at these pages, and a way to check both. Starting them is slow, so tests hand them on. */
export async function twoTabs(firstHash: string, secondHash: string) {
  if (!pair) await reset()
  pair ??= [await visit(), await visit()]
  const [first, second] = pair
  const inBoth = (check: (page: Page) => Promise<unknown>) => Promise.all([first, second].map(check))
  await inBoth((page) => expect(page.locator('#connection')).toHaveText('Live'))
  await go(first, firstHash)
  await go(second, secondHash)
  return [first, second, inBoth] as const
}

export const go = (page: Page, hash: string) => page.goto(new URL(hash, page.url()).href)

export async function newestOpen(): Promise<[Stored, ...Stored[]]> {
  const open = (await stored()).filter(({ status }) => status === 'open')
  return open.sort((a, b) => Number(b.number) - Number(a.number)).slice(0, 50) as [Stored, ...Stored[]]
}

export async function commentsOf(): Promise<(issue: Stored) => StoredComment[]> {
  const all = await server.call<StoredComment[]>('GET', 'rows?table=comments')
  all.sort((a, b) => (a.created_at + a.id < b.created_at + b.id ? -1 : 1))
  return ({ id }) => all.filter(({ issue_id }) => issue_id === id)
}

export const follow = (page: Page, name: string) => page.getByRole('link', { name, exact: true }).click()
export const box = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true })
export const outbox = (page: Page) => page.locator('#outbox li')
export const expectSettled = (page: Page) => expect(page.locator('#outbox-toggle')).toHaveText('Outbox')

/** Runs `check` while nothing listens at the server's address. The server then has no tables. */
export async function withoutServer(check: () => Promise<void>): Promise<void> {
  const { port } = new URL(server.url)
  pair = undefined
  await server.stop()
  try {
    await check()
  } finally {
    server = await serve('--port', port)
  }
}
