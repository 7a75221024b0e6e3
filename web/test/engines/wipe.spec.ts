// A logout. WebKit's stand-in has files only for the store, so there fallback.spec.ts wipes.

import { mentions } from '../fixture/stored.js'
import { makeWrite } from '../fixture/writes.js'
import { eventually, expect, item, many, test } from './fixture/index.js'

test('wipe closes every tab and leaves nothing of the user', { tag: '@firefox' }, async ({ table, open }) => {
  const setup = { user: 'alice', upload: 'manual' } as const
  await table.create(many(2))
  const [leader, follower] = [await open(setup), await open(setup)]
  const list = await leader.watch()
  await list.shows(many(2))
  await makeWrite(follower, (row) => items.insert(row), item(3))
  const wipe = (discardWrites: boolean) =>
    follower.run(
      (discardWrites) => failure(() => tabstep.wipe({ name: 'test', user: 'alice', discardWrites })),
      discardWrites,
    )
  expect(await wipe(false)).toMatch(/^unsent-writes: /)
  expect(await wipe(true)).toBe('no failure')
  const error = expect.stringMatching(/^wiped: /)
  for (const tab of [leader, follower]) expect(await tab.database()).toMatchObject({ state: 'closed', error })
  await eventually(() => list.last).toMatchObject({ rows: [], error })
  expect(await mentions(follower, 'alice')).toEqual([])

  expect(await (await leader.open(setup)).once()).toEqual(many(2))
  await leader.close()
  expect(await wipe(false), 'with no tab open').toBe('no failure')
  expect(await mentions(follower, 'alice')).toEqual([])
})
