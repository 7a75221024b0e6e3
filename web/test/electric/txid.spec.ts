// awaitTxId resolves when a server transaction shows, and no sooner.

import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { expect, item, many, reload, test, top } from './fixture/index.js'

async function insert(server: DevServer, id: number): Promise<number> {
  const changes = [{ table: 'items', op: 'insert', row: item(id) }]
  return (await server.call<{ txid: number }>('POST', 'changes', { changes })).txid
}

/** Starts to wait. `shown` gives the id that headed a live query at the moment the wait ended. */
async function waitFor(tab: Tab, txid: number) {
  const wait = await tab.page.evaluateHandle(
    ([txid, options]) => {
      const query = items.query(options)
      query.subscribe(() => {})
      return { shown: items.awaitTxId(txid).then(() => query.current.rows[0]?.id) }
    },
    [txid, top(1)] as const,
  )
  // A read that began later has been to the store and back, so a wrong answer would be here too.
  await tab.once(top(1))
  return { shown: () => wait.evaluate(({ shown }) => shown) }
}

for (const mode of ['eager', 'on-demand'] as const) {
  test(`${mode}: a follower's wait ends when its queries show the change`, async ({
    server,
    table,
    open,
  }) => {
    await table.create(many(3))
    const setup = { source: { mode } }
    const [owner, follower] = [await open(setup), await open(setup)]
    await follower.once(top(1))
    await server.reached('live')
    await server.fault('items', 'hold', { times: 0 })
    await insert(server, 4)
    await server.reached('held')
    const txid = await insert(server, 5)
    const wait = await waitFor(follower, txid)
    await server.release()
    expect(await wait.shown()).toBe(5)

    // It has arrived already, whatever its form, and a reload does not forget that.
    await reload(owner, setup)
    for (const form of [txid, `${txid}`, BigInt(txid) + 2n ** 32n]) {
      await owner.run((form) => items.awaitTxId(form), form)
    }
  })

  test(`${mode}: a transaction inside a snapshot counts as arrived`, async ({ server, table, open }) => {
    await table.create(many(3))
    const txid = await insert(server, 4)
    const tab = await open({ source: { mode } })
    expect(await (await waitFor(tab, txid)).shown()).toBe(4)
  })
}

test('a signal ends the wait for a transaction that never comes', async ({ server, table, open }) => {
  await table.create(many(3))
  const tab = await open()
  const txid = await insert(server, 4)
  const reasons = await tab.run(async (txid) => {
    const controller = new AbortController()
    const wait = () => items.awaitTxId(txid + 1, controller).catch((reason) => reason)
    const waiting = wait()
    await items.awaitTxId(txid)
    await items.query().once()
    controller.abort('enough')
    return [await waiting, await wait()]
  }, txid)
  expect(reasons).toEqual(['enough', 'enough'])
})

test("a custom source's confirm counts only once it is committed", async ({ open }) => {
  const [owner, follower] = [await open({ source: 'manual' }), await open({ source: 'manual' })]
  await owner.started()
  const send = (id: number, confirms: number, commits: boolean) =>
    owner.run(
      async ([row, confirms, commits]) => {
        const tx = latest().begin()
        tx.upsert(row)
        tx.confirm(confirms)
        if (commits) await tx.commit()
        else tx.abandon()
        latest().markReady()
      },
      [item(id), confirms, commits] as const,
    )
  await send(1, 70, true)
  await send(2, 77, false)
  await send(3, 78, true)
  const wait = await waitFor(follower, 77)
  await send(4, 77, true)
  expect(await wait.shown()).toBe(4)
})
