import { Dice } from './fixture/dice.js'
import { eventually, expect, many, test, top } from './fixture/index.js'
import { transaction } from './fixture/traffic.js'

test('deploy after deploy, with traffic and a lost owner, never shows a list that the server did not have', async ({
  server,
  table,
  open,
}) => {
  const dice = new Dice(1)
  await table.create(many(4000))
  const tabs = [await open(), await open(), await open()]
  const lists = await Promise.all(tabs.map((tab) => tab.watch(top(50))))
  for (const list of lists) await list.shows(table.top(50))
  const traffic = async () => {
    for (let i = 0; i < 3; i++) await table.write(...transaction(table, dice))
  }

  for (let round = 0; round < 9; round++) {
    // A deploy meets a source that is live, or in its last refetch, or just past it.
    const pace = round % 3
    const snapshots = await server.snapshots()
    await traffic()
    if (pace === 1) await server.fault('items', 'hold', { live: false, skip: 3 })
    await table.deploy(...transaction(table, dice))
    await traffic()
    await eventually(() => server.snapshots()).toBeGreaterThan(snapshots)
    if (pace === 0) for (const list of lists.slice(-tabs.length)) await list.shows(table.top(50))
    if (pace !== 1) continue

    await server.reached('held')
    await traffic()
    if (round === 4) {
      expect(await tabs[0]?.status()).toMatchObject({ owner: true, connection: 'syncing' })
      await tabs.shift()?.close()
    }
    await server.release()
  }

  for (const list of lists.slice(1)) await list.shows(table.top(50))
  for (const list of lists) table.judge(list, 50)
  for (const tab of tabs) expect(await tab.once()).toEqual(table.all())
})
