import { appendFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, type Page, test } from '@playwright/test'
import type { UploadBody } from 'tabstep'
import {
  box,
  choose,
  commentsOf,
  expectList,
  expectSettled,
  follow,
  go,
  newestOpen,
  outbox,
  press,
  reset,
  type Stored,
  server,
  shareDemo,
  site,
  stored,
  twoTabs,
  visit,
  withoutServer,
} from './fixture.js'

shareDemo()

/** Would run, or at least lose its tags, if it were ever set as HTML. */
const MARKUP = '<img src=x onerror="throw 1"> <b>zebrafish</b>'

/** For a load that is held after its first response. */
async function expectProgress(page: Page, name: string): Promise<void> {
  await expect(page.getByRole('progressbar', { name })).toHaveAttribute('value', /^0\.\d+/)
  await expect(page.locator('#sync-count')).toHaveText(/^\d{3} of [\d,]{5} issues$/)
}

test('the demo syncs, scrolls, filters and sorts', { tag: '@long' }, async () => {
  await reset()
  const title = `${MARKUP} 50%_off\\`
  const [newest] = await stored()
  await server.change('issues', { op: 'update', row: { id: newest?.id, title } })
  const all = await stored()

  await server.fault('issues', 'hold', { offset: '0_0' })
  const page = await visit()
  await expectProgress(page, 'First sync')
  await expectList(page, all)
  await page.locator('.row').first().click()
  await expect(page.locator('.description')).toHaveText(`${newest?.description}`)
  await page.keyboard.press('Escape')
  await expect(page.locator('#total')).toBeEmpty()
  await server.release()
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

  // Words match in any order and by their start, and a quotation mark is no syntax.
  await page.getByRole('searchbox').fill('"ZEBRAF 50%')
  await expect(page.locator('.title')).toHaveText([title])
  await expect(page.locator('#total')).toHaveText('1 issue')
  await page.keyboard.press('ArrowDown')
  await page.keyboard.press('Enter')
  await expect(page.locator('.description')).toHaveText(`${newest?.description}`)
  await page.keyboard.press('Escape')
  await expect(page.locator('.row')).toBeFocused()
})

test("the header's buttons act on every tab", { tag: '@long' }, async () => {
  await reset()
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

  await press(second, 'Inspect')
  await expect(second.getByRole('tabpanel')).toContainText('table=issues')
  await second.close()
})

test('the five views agree with the server, and follow a comment from another tab', {
  tag: '@long',
}, async () => {
  const [reader, writer] = await twoTabs('#/open', '#/open')
  const open = await newestOpen()
  const [issue] = open
  const comments = await commentsOf()
  const users = await server.call<Record<'id' | 'handle', string>[]>('GET', 'rows?table=users')
  const author = (row: { author_id: string }) => `@${users.find(({ id }) => id === row.author_id)?.handle}`
  expect(open.some((each) => comments(each).length > 3)).toBe(true)

  await writer.locator('.row').first().click()
  await expectList(reader, open)
  await follow(reader, 'Authors')
  await expect(reader.locator('.author')).toHaveText(open.map((each) => `by ${author(each)}`))
  await follow(reader, 'Comment counts')
  await expect(reader.locator('.comments')).toHaveText(
    open.map((each) => new RegExp(`^${comments(each).length} comment`)),
  )
  await follow(reader, 'Latest comments')
  const latest = open.flatMap((each) => comments(each).slice(-3))
  await expect(reader.locator('.latest .body')).toHaveText(latest.map(({ body }) => body))
  await expect(reader.locator('.latest b')).toHaveText(latest.map(author))
  const thread = comments(issue).map(({ body }) => body)
  await expect(writer.locator('.thread .body')).toHaveText(thread)
  await expect(writer.locator('.byline')).toHaveText(`#${issue.number} by ${author(issue)}`)

  // With its echo cut off, the write stays accepted.
  await server.fault('comments', 'drop', { times: 0 })
  await box(writer, 'Comment').fill(MARKUP)
  await writer.keyboard.press('Control+Enter')
  await expect(writer.locator('.thread .body')).toHaveText([...thread, MARKUP])
  await expect(box(writer, 'Comment')).toHaveValue('')
  await expect(writer.locator('.thread .pending:visible')).toHaveCount(1)
  const excerpts = reader.locator('.issue').first().locator('.latest .body')
  await expect(excerpts).toHaveText([...thread, MARKUP].slice(-3))
  await expect(reader.locator('.latest .pending:visible')).toHaveCount(1)
  await expect(outbox(reader).locator('.mark')).toHaveText(['Accepted'])

  await server.release()
  await expectSettled(reader)
  for (const page of [reader, writer]) await expect(page.locator('.pending:visible')).toHaveCount(0)
  expect((await commentsOf())(issue).map(({ body }) => body)).toEqual([...thread, MARKUP])
})

test('writes made offline show in both tabs, wait in the outbox, and then reach the server', async () => {
  const [list, form, inBoth] = await twoTabs('#/all', '#/all')
  const open = (await stored()).filter(({ status }) => status === 'open').length
  await expect(list.locator('#count-open')).toHaveText(`${open}`)
  await list.getByRole('searchbox').fill('quokka')
  await expect(list.locator('#total')).toHaveText('0 issues')
  await press(list, 'Go offline')
  await inBoth((page) => expect(page.locator('#connection')).toHaveText('Offline'))

  await form.keyboard.press('c')
  await box(form, 'Title').fill('A first title')
  await box(form, 'Description').fill('Seen by a quokka')
  await choose(form, 'Team', 'web')
  await press(form, 'Create issue')
  await expect(list.locator('.title')).toHaveText(['A first title'])
  await expect(list.locator('#total')).toHaveText('1 issue')
  await expect(list.locator('#count-open')).toHaveText(`${open + 1}`)
  await expect(list.locator('#rows .pending')).toBeVisible()

  await press(form, 'Edit')
  await box(form, 'Title').fill(MARKUP)
  await press(form, 'Save')
  await choose(form, 'Status', 'In progress')
  await choose(form, 'Assignee', 'otter')
  await choose(form, 'Labels', 'bug')
  await choose(form, 'Priority', 'Urgent')
  await expect(form.locator('article h2')).toHaveText(MARKUP)
  await expect(list.locator('#count-open')).toHaveText(`${open}`)

  await list.reload()
  await expect(list.locator('#outbox-toggle')).toHaveText('Outbox 6 pending')
  await list.locator('#outbox-toggle').click()
  await expect(outbox(list).locator('.body')).toHaveText([
    'A first title',
    `Title: ${MARKUP}`,
    'Status: In progress',
    'Assignee: @otter',
    'Add the label bug',
    'Priority: Urgent',
  ])
  await expect(outbox(list).first()).toContainText(/\d+ failed attempt/)
  await press(outbox(list).last(), 'Discard')
  await expect(form.getByRole('combobox', { name: 'Priority' })).toHaveValue('0')
  await inBoth((page) => expect(page.locator('#outbox-toggle')).toHaveText('Outbox 5 pending'))
  expect(await stored()).toHaveLength(2000)

  await press(form, 'Go online')
  await inBoth(expectSettled)
  await inBoth((page) => expect(page.locator('.pending:visible')).toHaveCount(0))
  expect((await stored())[0]).toMatchObject({
    number: '2001',
    title: MARKUP,
    status: 'in_progress',
    priority: '0',
    team: 'web',
    assignee: 'otter',
    labels: '{bug}',
  })
})

test('a rejected write is rolled back and marked, and a stuck one can be retried', {
  tag: '@long',
}, async () => {
  const [list, detail, inBoth] = await twoTabs('#/open', '#/open')
  const [issue] = await newestOpen()
  await go(detail, `#/issue/${issue.id}`)
  const status = detail.getByRole('combobox', { name: 'Status' })
  const mark = list.locator(`[data-key="${issue.id}"] .rejected`)
  const expectRejected = async (make: () => Promise<unknown>) => {
    await press(list, 'Reject next write')
    await expect(detail.locator('#reject')).toHaveAttribute('aria-pressed', 'true')
    await make()
    await inBoth((page) => expect(outbox(page).getByText('You asked the server to reject')).toBeVisible())
    await inBoth((page) => expect(page.locator('#reject')).toHaveAttribute('aria-pressed', 'false'))
    await expect(mark).toBeVisible()
  }

  await expectRejected(() => choose(detail, 'Status', 'Closed'))
  await expect(status).toHaveValue('open')
  await expect(detail.locator('article .writes .body')).toHaveText(['Status: Closed'])
  await press(list, 'Dismiss')
  await inBoth(expectSettled)
  await expect(mark).toBeHidden()

  const body = `Once more: ${MARKUP}`
  await box(detail, 'Comment').fill(body)
  await expectRejected(() => press(detail, 'Comment'))
  await expect(detail.locator('.thread')).not.toContainText(body)

  await server.call('POST', 'faults', { uploads: true, kind: 'status', status: 503, times: 0 })
  await press(list, 'Try again')
  await expect(outbox(detail).locator('.reason')).toHaveText([/failed attempt.*has not taken this yet/s])
  const attempts = async () => Number.parseInt(await outbox(detail).locator('.reason').innerText(), 10)
  // The first pauses are so short that a press would race with the uploader's own next try.
  await expect.poll(attempts, { intervals: [100] }).toBe(5)
  await press(list, 'Retry now')
  await expect.poll(attempts, { intervals: [20] }).toBe(6)
  await server.release()
  await press(list, 'Retry now')
  // After six failures, the uploader would pause for longer than this by itself.
  await expect(outbox(detail).getByText('failed attempt')).toHaveCount(0, { timeout: 10_000 })
  await inBoth(expectSettled)
  expect((await commentsOf())(issue).at(-1)?.body).toBe(body)
})

test('drafts show in both tabs, survive a reload, and are not uploaded', { tag: '@long' }, async () => {
  const [first, second, inBoth] = await twoTabs('#/new', '#/new')
  const [issue] = await newestOpen()
  await server.call('DELETE', 'writes')
  await box(first, 'Title').pressSequentially('Half a thought')
  await choose(first, 'Priority', 'High')
  await expect(second.getByRole('combobox', { name: 'Priority' })).toHaveValue('3')
  await first.reload()
  await inBoth((page) => expect(box(page, 'Title')).toHaveValue('Half a thought'))
  await press(second, 'Discard draft')
  await inBoth((page) => expect(box(page, 'Title')).toHaveValue(''))

  await inBoth((page) => go(page, `#/issue/${issue.id}`))
  await box(first, 'Comment').fill('Half a comment')
  await press(first, 'Edit')
  await box(first, 'Title').fill('Half an edit')
  await expect(box(second, 'Title')).toHaveValue('Half an edit')
  await second.reload()
  await expect(box(second, 'Comment')).toHaveValue('Half a comment')
  await expect(box(second, 'Title')).toHaveValue('Half an edit')
  expect(await server.call('GET', 'writes')).toEqual([])

  // A field with no draft follows the server, and is not sent back.
  await server.change('issues', { op: 'update', row: { id: issue.id, description: 'Changed meanwhile' } })
  await expect(box(second, 'Description')).toHaveValue('Changed meanwhile')
  await press(second, 'Save')
  await press(second, 'Comment')
  await expect(box(first, 'Comment')).toHaveValue('')
  await inBoth(expectSettled)
  const [edit] = await server.call<UploadBody[]>('GET', 'writes')
  expect(edit?.ops.map(({ values }) => values)).toEqual([
    { title: 'Half an edit', updated_at: expect.any(String) },
  ])
})

const controlled = (page: Page) => page.waitForFunction(() => navigator.serviceWorker.controller)

test('a new version waits until the user asks for it', { tag: '@long' }, async () => {
  const [first, , inBoth] = await twoTabs('#/all', '#/all')
  await inBoth(controlled)
  await first.reload()
  appendFileSync(join(site(), 'sw.js'), '\n// A new version.')
  await first.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()))
  await inBoth((page) => expect(page.getByText('A new version is ready.')).toBeVisible())
  await Promise.all([inBoth((page) => page.waitForEvent('load')), press(first, 'Reload every tab')])
  await inBoth((page) => expect(page.locator('#connection')).toHaveText('Live'))
  await inBoth((page) => expect(page.getByText('A new version is ready.')).toBeHidden())
})

test('the demo loads with no network at all, and its service worker keeps nothing of the API', async () => {
  const [page, other] = await twoTabs('#/all', '#/all')
  await controlled(page)
  const closed = (await stored()).filter(({ status }) => status === 'closed')
  const { url } = server

  await withoutServer(async () => {
    const devtools = await page.context().newCDPSession(page)
    await devtools.send('Network.clearBrowserCache')
    await other.close()
    await page.goto(`${url}/?status=closed#/all`)
    await expectList(page, closed)
    await expect(page.locator('#connection')).toHaveText('Offline')

    const cached = await page.evaluate(async () => {
      const all = await Promise.all(
        (await caches.keys()).map(async (name) => (await caches.open(name)).keys()),
      )
      return all.flat().map((request) => new URL(request.url).pathname)
    })
    expect(cached.filter((path) => path.endsWith('.wasm'))).toHaveLength(2)
    expect(cached.filter((path) => !path.startsWith('/assets/'))).toEqual(['/index.html'])
    await expect(page.goto(`${url}/v1/shape?table=issues&offset=-1`)).rejects.toThrow(
      'ERR_CONNECTION_REFUSED',
    )
  })
})
