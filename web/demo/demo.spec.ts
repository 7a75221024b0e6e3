import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { expect, type Page, test } from '@playwright/test'
import { build } from 'vite'
import { Profile } from '../test/fixture/browser.js'
import { DevServer } from '../test/fixture/server.js'

/** An issue as the server lists it, in Postgres's text. */
type Stored = Record<
  'id' | 'number' | 'title' | 'status' | 'priority' | 'team' | 'labels' | 'updated_at',
  string
> & { assignee: string | null }

let folder: string
let server: DevServer
let profile: Profile

// The tests share a build, a server and a browser, so that the wasm is compiled only once.
test.beforeAll(async ({ launchOptions, headless }) => {
  folder = mkdtempSync(join(tmpdir(), 'tabstep-demo-'))
  profile = new Profile(join(folder, 'profile'), { ...launchOptions, headless })
  const outDir = join(folder, 'site')
  const root = fileURLToPath(new URL('.', import.meta.url))
  await build({ root, logLevel: 'warn', build: { outDir, emptyOutDir: true, reportCompressedSize: false } })
  server = await DevServer.start('--static', outDir, '--chunk-bytes', '262144')
})

test.beforeEach(() => server.call('POST', 'demo/seed', { table: 'issues', rows: 2000 }))

test.afterEach(async () => {
  await profile.clear()
  expect(profile.errors.splice(0), 'uncaught errors in the browser').toEqual([])
})

test.afterAll(async () => {
  await profile.quit()
  await server?.stop()
  rmSync(folder, { recursive: true })
})

const visit = async () => (await profile.visit(server.url)).page
const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click()
const choose = (page: Page, name: string, label: string) =>
  page.getByRole('combobox', { name }).selectOption({ label })

/** The server's issues, most recently updated first. */
async function stored(): Promise<Stored[]> {
  const issues = await server.call<Stored[]>('GET', 'rows?table=issues')
  return issues.sort((a, b) => (a.updated_at < b.updated_at ? 1 : -1))
}

function expectList(page: Page, issues: Stored[], limit = 50): Promise<void> {
  return expect(page.locator('.number')).toHaveText(issues.slice(0, limit).map(({ number }) => `#${number}`))
}

/** For a load that is held after its first response. */
async function expectProgress(page: Page, name: string): Promise<void> {
  await expect(page.getByRole('progressbar', { name })).toHaveAttribute('value', /^0\.\d+/)
  await expect(page.locator('#sync-count')).toHaveText(/^\d{3} of [\d,]{5} issues$/)
}

test('the demo syncs, scrolls, filters and sorts', async () => {
  const title = '<b>Bold</b> 50%_off\\'
  const [newest] = await stored()
  await server.change('issues', { op: 'update', row: { id: newest?.id, title } })
  const all = await stored()

  await server.fault('issues', 'hold', { offset: '0_0' })
  const page = await visit()
  await expectProgress(page, 'First sync')
  await server.release()
  await expectList(page, all)
  await expect(page.getByRole('progressbar')).toBeHidden()

  for (const limit of [100, 150]) {
    await page.locator('#end').scrollIntoViewIfNeeded()
    await expectList(page, all, limit)
  }

  let matching = all
  for (const [name, option, matches] of [
    ['Label', 'bug', (issue) => issue.labels.startsWith('{bug,')],
    ['Status', 'Open', (issue) => issue.status === 'open'],
    ['Assignee', 'Unassigned', (issue) => issue.assignee === null],
    ['Priority', 'Medium', (issue) => issue.priority === '2'],
    ['Team', 'web', (issue) => issue.team === 'web'],
  ] satisfies [string, string, (issue: Stored) => boolean][]) {
    matching = matching.filter(matches)
    await choose(page, name, option)
    await expectList(page, matching)
  }
  await page.reload()
  await expectList(page, matching)

  await page.getByRole('searchbox').fill('no such title')
  await expect(page.getByRole('heading', { name: 'No issues match' })).toBeVisible()
  await press(page, 'Clear filters')
  await expectList(page, all)

  const byNumber = all.toSorted((a, b) => Number(a.number) - Number(b.number))
  for (const [option, sorted] of [
    ['Highest priority', all.toSorted((a, b) => Number(b.priority) - Number(a.priority))],
    ['Recently created', byNumber.toReversed()],
    ['Lowest number', byNumber],
  ] as const) {
    await choose(page, 'Sort', option)
    await expectList(page, sorted)
  }

  // As wildcards, these two would match every issue.
  await page.getByRole('searchbox').fill('%_')
  await expect(page.locator('.title')).toHaveText([title])
  await page.keyboard.press('ArrowDown')
  await page.keyboard.press('Enter')
  await expect(page.locator('.description')).toBeVisible()
})

test('the four buttons act on every tab', async () => {
  const first = await visit()
  const before = await stored()
  await expectList(first, before)
  await expect(first.locator('#roles :visible')).toHaveText(['Leader', 'Owner'])

  const [second] = await Promise.all([first.context().waitForEvent('page'), press(first, 'Open another tab')])
  await expect(second.locator('#roles :visible')).toHaveText(['Follower'])
  await expectList(second, before)
  const inBoth = (check: (page: Page) => Promise<void>) => Promise.all([first, second].map(check))

  await press(second, 'Go offline')
  await inBoth((page) => expect(page.locator('#connection')).toHaveText('Offline'))
  await server.change('issues', { op: 'delete', row: { id: before[0]?.id } })
  await first.reload()
  await expect(second.locator('#roles :visible')).toHaveText(['Leader', 'Owner'])
  await inBoth((page) => expect(page.getByRole('button', { name: 'Go online' })).toBeVisible())
  await inBoth((page) => expectList(page, before))
  await press(first, 'Go online')
  await inBoth((page) => expectList(page, before.slice(1)))
  await inBoth((page) => expect(page.locator('#connection')).toHaveText('Live'))

  await server.fault('issues', 'hold', { offset: '0_0' })
  await press(first, 'Deploy')
  await inBoth((page) => expectProgress(page, 'Refetching'))
  await inBoth((page) => expectList(page, before.slice(1)))
  await server.release()
  await inBoth((page) => expect(page.getByRole('progressbar')).toBeHidden())

  const traffic = first.getByRole('button', { name: 'Simulate traffic' })
  await traffic.click()
  await expect(traffic).toHaveAttribute('aria-pressed', 'true')
  await inBoth((page) => expect(page.locator('time').first()).toHaveText('just now'))
  await traffic.click()
  await expect(traffic).toHaveAttribute('aria-pressed', 'false')
  await second.close()
})
