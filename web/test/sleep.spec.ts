// Tabs that are hidden, frozen or left for another page, in a Chromium that really does those things.

import { eventually, expect, item, many, top } from './fixture/index.js'
import { freeze, test, withoutWarning } from './fixture/natural.js'
import { make } from './fixture/writes.js'

const SERVER = { upload: 'server' } as const

test('a hidden leader syncs on; a frozen one gives its roles up, and catches up when it wakes', async ({
  table,
  open,
}) => {
  await table.create(many(3))
  const sleeper = await open(SERVER)
  const behind = await sleeper.watch(top(5))
  await behind.shows(table.top(5))
  const other = await open(SERVER)
  const ahead = await other.watch(top(5))
  await eventually(() => sleeper.run(() => document.hidden)).toBe(true)
  await table.write(item(4))
  await ahead.shows(table.top(5))
  expect(await (await make(other, (row) => items.insert(row), item(5))).confirmed()).toBe('resolved')
  expect(await sleeper.database()).toMatchObject({ leader: true })
  expect(await sleeper.status()).toMatchObject({ owner: true })

  const thaw = await freeze(sleeper)
  expect(await (await make(other, () => items.delete(1))).confirmed()).toBe('resolved')
  expect(await other.database()).toMatchObject({ leader: true, error: undefined })
  expect(await other.status()).toMatchObject({ owner: true })

  await thaw()
  await behind.shows([5, 4, 3, 2].map((id) => item(id)))
  await other.close()
  expect(await (await make(sleeper, () => items.delete(2))).confirmed()).toBe('resolved')
  await behind.shows([5, 4, 3].map((id) => item(id)))
  expect(behind.seen.filter(({ error }) => error)).toEqual([])
})

test('a leader that cannot give up is reported, and calls carry on once it is discarded', async ({
  server,
  table,
  visit,
  open,
}) => {
  await table.create(many(2))
  const leader = await (await withoutWarning(await visit())).open(SERVER)
  await leader.once()
  const other = await open(SERVER)
  await freeze(leader)
  const [writing, reading] = [make(other, (row) => items.insert(row), item(3)), other.once({ limit: 2 })]
  await eventually(() => other.database()).toMatchObject({
    state: 'open',
    error: expect.stringMatching(/^leader-stalled: /),
  })

  // To discard a tab is to end its process, with no event.
  await leader.crash()
  expect(await reading).toEqual(many(2))
  expect(await (await writing).confirmed()).toBe('resolved')
  expect(await other.database()).toMatchObject({ leader: true, error: undefined })
  expect(await server.uploads()).toMatchObject([{ outcome: 'applied' }])
})
