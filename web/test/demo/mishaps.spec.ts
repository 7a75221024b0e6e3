// What the demo does when a user is hasty, the server says no, or the network goes.

import { join } from 'node:path'
import { expect, type Locator, type Page, test } from '@playwright/test'
import { REPOSITORY } from '../fixture/project.js'
import { buildWithVite } from '../fixture/vite.js'
import {
  box,
  choose,
  commentsOf,
  expectSettled,
  follow,
  go,
  newestOpen,
  outbox,
  press,
  reset,
  server,
  shareDemo,
  site,
  stored,
  twoTabs,
  visit,
} from './fixture.js'

shareDemo()

let issuesMade = 0

/** Opens an issue that no other test has touched, in both tabs, with nothing in the outbox. */
async function openIssue() {
  const [page, other, inBoth] = await twoTabs('#/all', '#/all')
  // A tab in the background may paint once a second, and each click waits for two paints.
  await page.bringToFront()
  await emptyOutbox(page)
  const [model] = await newestOpen()
  issuesMade++
  const id = crypto.randomUUID()
  const row = { ...model, id, number: 5000 * issuesMade, labels: '{}', priority: 0, assignee: null }
  await server.change('issues', { op: 'insert', row })
  await inBoth((tab) => go(tab, `/#/issue/${id}`))
  await inBoth((tab) => expect(tab.locator('.byline')).toContainText(`#${row.number}`))
  await server.forgetRequests()
  const onServer = async () => (await stored()).find((issue) => issue.id === id)
  return { page, other, id, onServer }
}

/** It leaves the outbox open. */
async function emptyOutbox(page: Page): Promise<void> {
  if (await page.locator('#outbox').isHidden()) await page.locator('#outbox-toggle').click()
  for (let left = await rejections(page).count(); left > 0; left--) {
    await press(rejections(page).first(), 'Dismiss')
    await expect(rejections(page)).toHaveCount(left - 1)
  }
  await expectSettled(page)
}

const rejections = (page: Page) => page.locator('#outbox [data-state="rejected"]')
const labels = (page: Page) => page.locator('.properties [data-label]')
const select = (page: Page, name: string) => page.getByRole('combobox', { name })

async function haveRejected(page: Page, make: () => Promise<unknown>): Promise<void> {
  const before = await rejections(page).count()
  await server.faultUploads('reject', { reason: 'Not today.' })
  await make()
  await expect(rejections(page)).toHaveCount(before + 1)
}

async function comment(page: Page, body: string): Promise<void> {
  await box(page, 'Comment').fill(body)
  await press(page, 'Comment')
  await expect(box(page, 'Comment')).toHaveValue('')
}

async function file(page: Page, title: string): Promise<void> {
  await go(page, '#/new')
  await box(page, 'Title').fill(title)
  await press(page, 'Create issue')
  await expect(page).toHaveURL(/#\/issue\//)
}

/** The second click comes when the first has had its effect, as it does from a hand. */
async function doubleClick(
  within: Locator,
  name: string,
  firstHasWorked: () => Promise<void>,
): Promise<void> {
  const page = within.page()
  await within.getByRole('button', { name, exact: true }).first().click()
  await firstHasWorked()
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
}

async function goOffline(page: Page): Promise<void> {
  await press(page, 'Go offline')
  await expect(page.locator('#connection')).toHaveText('Offline')
}

test('a label edit that is tried again leaves newer labels alone', async () => {
  const { page, onServer } = await openIssue()
  await haveRejected(page, () => choose(page, 'Labels', 'bug'))
  await choose(page, 'Labels', 'docs')
  await press(rejections(page), 'Try again')
  await expectSettled(page)
  await expect(labels(page)).toHaveText(['docs', 'bug'])

  await haveRejected(page, () => press(page, 'Remove the label docs'))
  await choose(page, 'Labels', 'chore')
  await press(rejections(page), 'Try again')
  await expectSettled(page)
  expect(await onServer()).toMatchObject({ labels: '{bug,chore}' })
})

test('a double click acts once, though another button has moved under the pointer', async () => {
  const { page } = await openIssue()
  const bodies = outbox(page).locator('.body')
  for (const body of ['one', 'two', 'three']) await haveRejected(page, () => comment(page, body))
  await server.faultUploads('hold', { times: 0 })
  await doubleClick(outbox(page), 'Dismiss', () => expect(bodies).toHaveText(['two', 'three']))
  await doubleClick(outbox(page), 'Try again', () => expect(bodies).toHaveText(['three', 'two']))
  await press(rejections(page), 'Try again')
  await expect(bodies).toHaveText(['two', 'three'])
  await doubleClick(outbox(page), 'Discard', () => expect(bodies).toHaveText(['three']))

  await choose(page, 'Labels', 'chore')
  await choose(page, 'Labels', 'docs')
  await doubleClick(page.locator('article'), 'Remove the label chore', () =>
    expect(labels(page)).toHaveText(['docs']),
  )
  await server.release()
  await expectSettled(page)
  await expect(labels(page)).toHaveText(['docs'])
  await expect(page.locator('.thread .body')).toHaveText(['three'])
})

test('a write that is tried again from several places at once is made once', async () => {
  const { page, other } = await openIssue()
  await haveRejected(page, () => choose(page, 'Labels', 'bug'))
  await expect(rejections(other)).toHaveCount(1)
  await server.forgetRequests()
  const pressAll = (tab: Page) =>
    tab.getByRole('button', { name: 'Try again' }).evaluateAll((buttons: HTMLElement[]) => {
      for (const button of buttons) button.click()
    })
  await Promise.all([page, other].map(pressAll))
  await expectSettled(page)
  await expectSettled(other)
  expect(await server.uploads()).toHaveLength(1)
})

test('the server numbers new issues, also one that is tried again', async () => {
  const { page, other, onServer } = await openIssue()
  const last = Number((await onServer())?.number)
  await go(other, '#/open')
  await haveRejected(page, () => file(page, 'Filed first'))
  await server.faultUploads('hold', { times: 0 })
  await file(page, 'Filed second')
  await press(rejections(page), 'Try again')
  await expect(outbox(page).getByRole('link')).toHaveText(['New issue', 'New issue'])
  await expect(page.locator('.byline')).toHaveText(/^New issue by @/)
  await expect(other.locator('.issue', { hasText: 'Filed ' }).locator('.number')).toHaveText(['New', 'New'])

  await server.release()
  await expectSettled(page)
  await expect(page.locator('.byline')).toContainText(`#${last + 1} by`)
  expect((await stored()).find(({ title }) => title === 'Filed first')?.number).toBe(`${last + 2}`)
})

test('what was written about an issue that has been deleted can be recovered', async () => {
  const { page, id, onServer } = await openIssue()
  const issue = await onServer()
  await goOffline(page)
  await press(page, 'Edit')
  await box(page, 'Description').fill('A long account')
  await press(page, 'Save')
  await comment(page, 'A careful remark')
  await box(page, 'Comment').fill('Half a thought')
  await server.change('issues', { op: 'delete', row: { id } })
  await press(page, 'Go online')

  const reason = 'This issue has been deleted.'
  await expect(rejections(page).locator('.reason')).toHaveText([reason, reason])
  expect(issue && (await commentsOf())(issue)).toEqual([])
  const comments = await server.call<unknown[]>('GET', 'rows?table=comments')
  await expect(page.locator('.tallies')).toContainText(`${comments.length.toLocaleString('en')} comments`)

  await page.context().grantPermissions(['clipboard-read', 'clipboard-write'])
  for (const [i, text] of ['A long account', 'A careful remark'].entries()) {
    await press(rejections(page).nth(i), 'Copy text')
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(text)
  }
  const drafts = page.getByRole('region', { name: 'Your unsent draft' })
  await expect(drafts).toContainText('Half a thought')
  await press(drafts, 'Discard draft')
  await expect(drafts).toBeHidden()
})

test('moving through a list of choices with the keyboard saves only the one that is chosen', async () => {
  const { page, id, onServer } = await openIssue()
  const type = async (name: string, ...keys: string[]) => {
    await select(page, name).focus()
    for (const key of keys) await page.keyboard.press(key)
  }
  await type('Labels', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'Enter')
  await type('Status', 'End', 'ArrowUp', 'Enter')
  await type('Team', 'w', 'Escape')
  await expect(page).toHaveURL(new RegExp(id))
  await type('Assignee', 'ArrowDown', 'Tab')
  await expect(select(page, 'Assignee')).toHaveValue('')
  await expect(labels(page)).toHaveText(['docs'])
  await expect.poll(onServer).toMatchObject({ labels: '{docs}', status: 'in_progress', assignee: null })
  await expectSettled(page)
  expect(await server.uploads()).toHaveLength(2)
})

test('changes of mind that have not been sent become one write, and writes go in batches', async () => {
  const { page, onServer } = await openIssue()
  await server.faultUploads('hold', { times: 0 })
  await choose(page, 'Labels', 'bug')
  await expect.poll(() => server.uploads()).toHaveLength(1)
  for (const priority of ['Low', 'Urgent', 'High']) await choose(page, 'Priority', priority)
  await choose(page, 'Status', 'Closed')
  await expect(outbox(page).locator('.body')).toHaveText([
    'Add the label bug',
    'Priority: High',
    'Status: Closed',
  ])
  await server.release()
  await expectSettled(page)
  expect(await server.uploads()).toMatchObject([{ batch: 1 }, { batch: 2 }, { batch: 2 }])
  expect(await onServer()).toMatchObject({ priority: '3', status: 'closed' })
})

test('Back and Forward show the view that the URL holds', async () => {
  const [page] = await twoTabs('/#/open', '#/all')
  await page.bringToFront()
  await follow(page, 'All issues')
  await choose(page, 'Status', 'Closed')
  await page.getByRole('searchbox').fill('no such title')
  await expect(page.locator('#total')).toHaveText('0 issues')

  await page.goBack()
  await expect(page).toHaveURL(/\/\?status=closed#\/all$/)
  await expect(page.getByRole('searchbox')).toHaveValue('')
  await expect(select(page, 'Status')).toHaveValue('closed')
  await page.evaluate(() => history.go(-2))
  await expect(page.locator('#views [aria-current]')).toHaveText('Newest open')
  await page.goForward()
  await expect(select(page, 'Status')).toHaveValue('')
  await expect(page).toHaveURL(/\/#\/all$/)
})

test("a write that is tried again out of order is explained in the user's words", async () => {
  const { page } = await openIssue()
  await goOffline(page)
  await file(page, 'Soon rejected')
  await choose(page, 'Status', 'Closed')
  await expect(outbox(page).first().locator('.reason')).toHaveText(
    /^\d+ failed attempts?\sThe server has not taken this yet\. It will be sent again\.$/,
  )
  await press(page, 'Reject next write')
  await press(page, 'Go online')
  await expect(rejections(page)).toHaveCount(2)

  await press(rejections(page).last(), 'Try again')
  await expect(page.getByRole('alert')).toContainText('That issue is not here.')
  await press(rejections(page).first(), 'Try again')
  await expect(rejections(page)).toHaveCount(1)
  await press(rejections(page), 'Try again')
  await expect(select(page, 'Status')).toHaveValue('closed')
  await expect(page.getByRole('alert')).toBeHidden()
  await expectSettled(page)
})

test('a banner about the connection goes when the connection is back', async () => {
  const { page } = await openIssue()
  await goOffline(page)
  await page.route('**/dev/expire', (route) => route.abort())
  await press(page, 'Deploy')
  await expect(page.getByRole('alert').locator('p')).toHaveText('The server could not be reached.')
  await page.unrouteAll()
  await server.release()
  await page.evaluate(() => dispatchEvent(new Event('online')))
  await expect(page.locator('#connection')).toHaveText('Live')
  await expect(page.getByRole('alert')).toBeHidden()
})

test("a failure to sync is told in the user's words", async () => {
  const { page } = await openIssue()
  await server.fault('users', 'status', { status: 403, times: 0 })
  await expect(page.getByRole('alert').locator('p')).toHaveText('The server does not allow you to see this.')
  await server.release()
  await press(page.getByRole('alert'), 'Try again')
  await expect(page.getByRole('alert')).toBeHidden()
})

test('writes that an earlier build left in the outbox show, and upload', { tag: '@long' }, async () => {
  const root = join(REPOSITORY, 'web/test/demo/earlier-build')
  await buildWithVite(join(site(), 'earlier'), { root, base: '/earlier/' })
  await reset()
  const page = await visit('/earlier/')
  await expect(page.locator('body')).toHaveText('Written')

  await server.faultUploads('hold', { times: 0 })
  await page.goto(server.url)
  await expect(outbox(page).locator('.body')).toHaveText([
    'Rejected earlier',
    'Filed earlier',
    'Labels: bug, docs',
    'Said earlier',
  ])
  await expect(page.locator('.issue', { hasText: 'Filed earlier' })).toContainText('#2001')
  await press(rejections(page), 'Try again')
  await server.release()
  await expectSettled(page)
  const [retried, filed] = await stored()
  expect(retried).toMatchObject({ title: 'Rejected earlier', number: '2002' })
  expect(filed).toMatchObject({ title: 'Filed earlier', number: '2001', labels: '{bug,docs}' })
  expect(filed && (await commentsOf())(filed)).toMatchObject([{ body: 'Said earlier' }])
})
