import { expect, item, many, test, top } from '../fixture/index.js'
import { openHeldBack } from '../fixture/remembered.js'
import { Panel } from './panel.js'

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>'

test('under a strict CSP, it shows each part of a database, as text and without secrets', async ({
  open,
  server,
  table,
  visit,
}) => {
  await table.create([item(1, { title: MARKUP }), ...many(300).slice(1)])
  const source = { params: { table: 'items', token: 'hush' }, headers: { Authorization: 'Bearer hush' } }
  const setup = { source, upload: 'manual' } as const
  const leader = await open(setup)
  await leader.reaches({ connection: 'live', owner: true })

  const tab = await visit()
  const { page } = tab
  await page.route(page.url(), async (route) => {
    const policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'"
    const headers = { 'content-type': 'text/html', 'content-security-policy': policy }
    await route.fulfill({ response: await route.fetch(), headers })
  })
  await page.reload()
  await tab.open(setup)
  const complaints: string[] = []
  page.on('console', (message) => void complaints.push(message.text()))
  const list = await tab.watch(top(3))
  await list.shows(table.top(3))
  const panel = await Panel.open(tab)
  await expect(page.getByRole('region', { name: 'tabstep inspector' })).toHaveCSS('position', 'fixed')

  await test.step('collections', async () => {
    await tab.reaches({ connection: 'live' })
    const { position } = await tab.status()
    const cells = ['items', 'readylive', '300 changes', `${position}`, /\d\d:\d\d/, /table=items token=•••/]
    await expect(panel.rows.getByRole('cell')).toHaveText(cells)
    await expect(panel.pane).toContainText(`${server.url}/v1/shape`)
    expect(await panel.pane.innerHTML()).not.toContain('hush')
  })

  await test.step('the timeline records behind another pane, and is bounded', async () => {
    await table.write(item(300, { note: 'edited' }), item(299, { note: 'edited' }))
    await list.shows(table.top(3))
    await panel.go('Timeline')
    await expect(panel.rows).toHaveText([/items\s*changes\s*\d+\s*2 rows/])
    await tab.run(async () => {
      for (let id = 0; id < 205; id++) await items.get(id)
    })
    await expect(panel.rows.filter({ hasText: 'hydration' })).toHaveCount(200)
    await expect(panel.rows).toHaveCount(200)
    await page.getByRole('button', { name: 'Clear' }).click()
    await expect(panel.rows).toHaveCount(0)
  })

  await test.step('the outbox', async () => {
    await panel.go('Outbox')
    await tab.run((title) => items.update(2, { title }).then(() => {}), MARKUP)
    await expect(panel.rows).toContainText([`pendingupdate items {"id":2} {"title":"${MARKUP}"}`])
    await leader.uploaded(1)
    await leader.run((reason) => uploads[0]?.reject(new tabstep.WriteRejected(reason)), MARKUP)
    await expect(panel.rows).toContainText([`write-rejected: ${MARKUP}`])
    expect(await tab.run(() => db.writes.current.rows)).toEqual([])
  })

  await test.step('SQL', async () => {
    await panel.go('SQL')
    await panel.sql('select title, note, 9007199254740993 big from items where id = 1; -- the first')
    await expect(panel.rows.getByRole('cell')).toHaveText([MARKUP, 'null', '9007199254740993'])
    await panel.sql('delete from items')
    await expect(page.getByRole('status')).toContainText('invalid-query')
    await panel.sql('with recursive n(i) as (select 1 union all select i + 1 from n) select i from n')
    await expect(page.getByRole('status')).toHaveText('The first 200 rows')
    await expect(panel.rows).toHaveCount(200)
    expect(await tab.run(() => items.count().once())).toBe(300)
  })

  await test.step('tabs', async () => {
    await panel.go('Tabs')
    const all = 'leaderowner of itemsuploader'
    await expect(panel.rows.locator('td:nth-child(2)')).toHaveText([all, ''])
    await expect(panel.rows.last()).toContainText('this tab')
    await leader.close()
    await expect(panel.rows).toContainText([`this tab${all}`])
  })
  table.judge(list, 3)
  expect(complaints.filter((text) => /Content.Security.Policy/.test(text))).toEqual([])

  await tab.run(() => tabstep.wipe({ name: 'test' }))
  await expect(page.locator('tabstep-inspector')).toHaveCount(0)
})

test('it is silent while closed, works by keyboard, and waits at the gate', async ({ open }) => {
  const tab = await open({ source: 'manual' })
  const { keyboard } = tab.page
  await tab.started()
  const sent = await tab.page.evaluateHandle(() => {
    const sent: string[] = []
    const { postMessage } = Worker.prototype
    Worker.prototype.postMessage = function (message: string) {
      // The page's watchdog pings its runtime whatever else happens.
      if (message !== '[{"type":"ping"}]') sent.push(message)
      postMessage.call(this, message)
    }
    addEventListener('keydown', ({ key }) => key === 'End' && sent.push('a key for the app'))
    return sent
  })
  const taken = () => sent.evaluate((sent) => sent.splice(0).join())
  const panel = await Panel.add(tab)
  await expect(panel.launcher).toBeVisible()
  expect(await taken()).toBe('')

  for (const key of ['Tab', 'Enter', 'End']) await keyboard.press(key)
  await expect(tab.page.getByRole('tab', { name: 'SQL', selected: true })).toBeFocused()
  expect(await taken()).toMatch(/^\[\{"type":"follow","id":\d+\}\]$/)

  const tx = await tab.page.evaluateHandle((row) => {
    const tx = latest().begin()
    tx.reserve()
    tx.upsert(row)
    return tx
  }, item(1))
  for (const key of ['Tab', 'Tab', 'Tab', 'Tab']) await keyboard.press(key)
  await keyboard.type('select count(*) n from items')
  await keyboard.press('Control+Enter')
  // The store answers in order, so a statement that had gone around the gate would have counted none by now.
  for (let i = 0; i < 2; i++) await tab.run(() => db.sql`select 1`.once())
  await expect(tab.page.getByRole('status')).toHaveText('Running…')
  await tx.evaluate((tx) => tx.commit())
  await expect(panel.rows).toHaveText(['1'])

  await tab.page.getByRole('tab', { name: 'SQL' }).focus()
  for (const key of ['ArrowRight', 'ArrowRight', 'ArrowRight']) await keyboard.press(key)
  await expect(panel.rows.locator('td:nth-child(3)')).toHaveText(['release', 'changes', 'reserve'])

  await taken()
  await keyboard.press('Escape')
  await expect(panel.launcher).toBeFocused()
  expect(await taken()).toMatch(/^\[\{"type":"cancel","id":\d+\}\]$/)

  const mistakes = await tab.run(async () => {
    const { inspect } = await devtools()
    await db.close()
    return Promise.all([failure(() => inspect(Promise.resolve(db) as never)), failure(() => inspect(db))])
  })
  expect(mistakes).toEqual([
    expect.stringMatching(/^invalid-value: .*await open/),
    expect.stringMatching(/^closed/),
  ])
})

test('while the database is opening, it lists the queries, and says whose rows are provisional', async ({
  table,
  visit,
}) => {
  await table.create(many(3))
  const tab = await visit()
  const releaseModules = await openHeldBack(tab, {})
  await tab.watch({ initialRows: many(2) })
  await tab.watch(top(1))
  const panel = await Panel.open(tab)
  await panel.go('Queries')
  await expect(panel.rows).toContainText(['2 rows provisional', 'waiting'])
  releaseModules()
  await expect(panel.rows).toContainText(['3 rows', '1 row'])
  await expect(panel.pane).not.toContainText('provisional')
})
