// What a new deploy of the app does to stored rows and to tabs that are still open.

import { eventually, expect, item, many, test, top } from './fixture/index.js'

test('changed columns reset the collection, and outdate the old tab', async ({ server, table, open }) => {
  await table.create(many(3))
  const old = await open({ columns: { id: 'int4', title: 'text' } })
  const oldList = await old.watch()
  const oldRows = many(3).map(({ id, title }) => ({ id, title }))
  await oldList.shows(oldRows)

  const list = await (await open()).watch(top(5))
  await list.shows(table.top(5))
  table.judge(list, 5)
  expect(await server.snapshots()).toBe(2)
  const error = expect.stringMatching(/^outdated: .*items/)
  await eventually(() => old.database()).toMatchObject({ state: 'outdated', leader: false, error })
  expect(oldList.last).toMatchObject({ rows: oldRows, error })
  expect(await old.run(() => failure(() => items.get(1)))).toEqual(error)
})

test('a changed shape keeps the old rows until the new are whole', async ({ server, table, open }) => {
  await table.create(many(5))
  const old = await open()
  expect(await old.once()).toEqual(many(5))
  await old.close()

  await server.fault('items', 'hold', { offset: '-1' })
  const tab = await open({ source: { params: { table: 'items', where: 'id < $1', params: [3] } } })
  const list = await tab.watch()
  await server.reached('held')
  expect((await list.answered()).rows).toEqual(many(5))
  await server.release()
  await list.shows(many(2))
})

test('changed indexes apply in place, and the old tab carries on', async ({ server, table, open }) => {
  await table.create(many(5))
  const old = await open({ indexes: [['title']] })
  const oldList = await old.watch(top(3))
  await oldList.shows(table.top(3))

  const list = await (await open({ indexes: [['status', 'rank']] })).watch(top(3))
  expect(await list.answered()).toMatchObject({ rows: table.top(3), complete: true })
  await table.write(item(6))
  for (const each of [oldList, list]) await each.shows(table.top(3))
  expect(await old.database()).toMatchObject({ state: 'open', leader: true })
  expect(await server.snapshots()).toBe(1)
})

test('resync from a follower loads everything again behind the old rows', async ({ server, table, open }) => {
  await table.create(many(5))
  const [owner, follower] = [await open(), await open()]
  const lists = [await owner.watch(top(3)), await follower.watch(top(3))]
  const before = table.top(3)
  for (const list of lists) await list.shows(before)

  await server.fault('items', 'hold', { offset: '-1' })
  await follower.run(() => items.resync())
  await server.reached('held')
  await table.write(5)
  const late = await follower.watch(top(3))
  expect(await late.answered()).toMatchObject({ rows: before, complete: false })
  await server.release()
  lists.push(late)
  for (const list of lists) {
    await list.shows(table.top(3))
    table.judge(list, 3)
  }
  expect(await server.snapshots()).toBe(2)
})
