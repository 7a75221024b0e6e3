// Writes, SQL and search.

import { awaitWriteStates, makeWrite, pending, watchAll } from '../fixture/writes.js'
import { eventually, expect, item, many, test } from './fixture/index.js'

test('offline writes outlive the browser, and are sent in order', async ({
  server,
  table,
  profile,
  open,
}) => {
  const setup = { upload: 'server', others: { drafts: { source: 'local' } } } as const
  await table.create(many(2))
  const [leader, follower] = [await open(setup), await open(setup)]
  await follower.once()
  await server.fault('items', 'drop', { times: 0 })
  await server.faultUploads('drop', { times: 0 })
  const made = [
    await makeWrite(follower, (row) => items.insert(row), item(3)),
    await makeWrite(leader, () => items.update(3, { note: 'edited' })),
    await makeWrite(follower, () => items.delete(1)),
  ]
  await makeWrite(follower, (row) => db.collections.drafts.insert(row), item(9))
  await profile.quit()

  const tab = await open(setup)
  const [list, row] = [await watchAll(tab), item(3, { note: 'edited' })]
  await list.shows([item(2), pending(row)])
  expect(await tab.run(() => db.collections.drafts.query().once())).toEqual([item(9)])
  await server.release()
  await tab.run(() => db.retry())
  await list.shows([item(2), row])
  await awaitWriteStates(tab)
  const applied = (await server.uploads()).filter(({ outcome }) => outcome)
  expect(applied).toMatchObject(made.map(({ id }) => ({ id, outcome: 'applied' })))
})

test('SQL and search follow the server, and writes from another tab', async ({ table, open }) => {
  const setup = { search: ['title'], upload: 'manual' } satisfies Parameters<typeof open>[0]
  await table.create([item(1, { title: 'Café lights' }), item(2, { status: 'closed' })])
  const [leader, follower] = [await open(setup), await open(setup)]
  const found = await follower.watch({ search: 'cafe', orderBy: { id: 'asc' } })
  const totals = await follower.page.evaluateHandle(() => {
    const totals = db.sql`select status, count(*) as n, sum(pending('items', id)) as unsent
      from items where rank > ${0} group by status order by status`
    totals.subscribe(() => {})
    return totals
  })
  await found.shows([item(1, { title: 'Café lights' })])

  await table.write(1, item(3, { title: 'the cafe door' }))
  await makeWrite(leader, () => items.update(2, { title: 'CAFE' }))
  await found.shows([item(2, { status: 'closed', title: 'CAFE' }), item(3, { title: 'the cafe door' })])
  await eventually(() => totals.evaluate(({ current }) => current.rows)).toEqual([
    { status: 'closed', n: 1, unsent: 1 },
    { status: 'open', n: 1, unsent: 0 },
  ])
  expect(await follower.run(() => items.count({ search: 'door' }).once())).toBe(1)
})
