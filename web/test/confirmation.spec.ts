// An accepted write is confirmed whatever becomes of its echo, and its row never blinks.

import { eventually, expect, item, many, test } from './fixture/index.js'
import type { Tab } from './fixture/tab.js'
import { awaitWriteStates, makeWrite, pending, showedOnly, watchAll } from './fixture/writes.js'

const EDITED = item(1, { note: 'edited' })
const STORY = [[item(1)], [pending(EDITED)], [EDITED]]

/** Edits the one row, under a watch that should then see `STORY`. */
async function edit(tab: Tab) {
  const list = await watchAll(tab)
  await list.shows([item(1)])
  return { list, write: await makeWrite(tab, () => items.update(1, { note: 'edited' })) }
}

for (const mode of ['eager', 'on-demand'] as const) {
  const setup = { upload: 'server', source: { mode } } as const

  test.describe(mode, () => {
    test.beforeEach(({ table }) => table.create(many(1)))

    test("the echo comes before the upload's reply", async ({ server, open }) => {
      await server.faultUploads('hold-response')
      const tab = await open(setup)
      const { list, write } = await edit(tab)
      await eventually(() => server.uploads()).toMatchObject([{ outcome: 'applied' }])
      await tab.run((txid) => items.awaitTxId(txid ?? 0), (await server.uploads())[0]?.txid)
      await awaitWriteStates(tab, 'pending')
      // Nothing but what the store remembers can confirm it now.
      await server.fault('items', 'drop', { times: 0 })
      await server.releaseUploads()
      expect(await write.confirmed()).toBe('resolved')
      await showedOnly(list, ...STORY)
    })

    test('the echo comes late, to a tab that has been reloaded', async ({ server, open }) => {
      await server.fault('items', 'hold', { live: true, times: 0 })
      const tab = await open(setup)
      const { write } = await edit(tab)
      expect(await write.accepted()).toBe('resolved')
      await server.fault('items', 'hold', { times: 0 })
      await tab.page.reload()
      const list = await watchAll(await tab.open(setup))
      await list.shows([pending(EDITED)])
      const again = await makeWrite(tab, (id) => db.writes.get(id), write.id)
      expect(await again.accepted()).toBe('resolved')
      await server.release()
      expect(await again.confirmed()).toBe('resolved')
      await showedOnly(list, ...STORY.slice(1))
    })

    test('the echo vanishes into a refetch', async ({ server, table, open }) => {
      await server.fault('items', 'hold', { live: true, times: 0 })
      const { list, write } = await edit(await open(setup))
      expect(await write.accepted()).toBe('resolved')
      await table.deploy()
      await server.release()
      expect(await write.confirmed()).toBe('resolved')
      await showedOnly(list, ...STORY)
      expect(await server.requests()).toContainEqual(expect.objectContaining({ status: 409 }))
    })

    test('the server returns no txid', async ({ server, open }) => {
      await server.faultUploads('no-txid')
      const { list, write } = await edit(await open(setup))
      expect(await write.confirmed()).toBe('resolved')
      await showedOnly(list, ...STORY)
    })

    test('there is no echo, since the write changes nothing in the shape', async ({ server, open }) => {
      const params = { table: 'items', where: "status = 'open'" }
      const tab = await open({ ...setup, source: { mode, params } })
      const [list, outside] = [await watchAll(tab), item(2, { status: 'closed' })]
      await list.shows([item(1)])
      const write = await makeWrite(
        tab,
        (row) =>
          db.write((tx) => {
            tx.items.update(1, { rank: 1 })
            tx.items.insert(row)
          }),
        outside,
      )
      expect(await write.confirmed()).toBe('resolved')
      await showedOnly(list, [item(1)], [item(1), outside].map(pending), [item(1)])
      expect((await server.requests()).filter(({ live, changes }) => live && changes > 0)).toEqual([])
    })
  })
}

test('behind a proxy that allows no subsets, a write with no txid is confirmed after 30 seconds', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(1))
  await server.fault('items', 'status', { subset: true, status: 403, times: 0 })
  await server.faultUploads('no-txid')
  const tab = await open({ upload: 'server' })
  const { list, write } = await edit(tab)
  const refused = async () => (await server.requests()).filter(({ status }) => status === 403).length
  await eventually(refused).toBeGreaterThan(0)
  await awaitWriteStates(tab, 'accepted')
  await tab.skip(30_000)
  await list.shows([EDITED])
  expect(await write.confirmed()).toBe('resolved')
  await showedOnly(list, ...STORY)
  expect(await tab.status()).toMatchObject({ state: 'ready', error: undefined })
  expect(await server.snapshots()).toBe(1)
})

test("a custom source confirms by an early echo, a late one, a later write's, or by starting again", async ({
  open,
}) => {
  const tab = await open({ source: 'manual', upload: 'manual' })
  const echo = (ids: number[], txid?: number) =>
    tab.run(
      async ([rows, txid]) => {
        const tx = latest().begin()
        for (const row of rows) tx.upsert(row)
        if (txid) tx.confirm(txid)
        await tx.commit('read')
        latest().markReady()
      },
      [ids.map((id) => item(id)), txid] as const,
    )
  const insert = (id: number) => makeWrite(tab, (row) => items.insert(row), item(id))
  const accept = async (id: number, txid?: number | string | bigint) => {
    await tab.uploaded(id)
    await tab.run((txid) => uploads.at(-1)?.resolve({ txid }), txid)
  }
  await tab.started()
  await echo([])
  const list = await watchAll(tab)
  await list.shows([])

  await insert(1)
  await echo([1], 101)
  await awaitWriteStates(tab, 'pending')
  await accept(1, '101')
  await awaitWriteStates(tab)

  for (const id of [2, 3, 4]) await insert(id)
  await accept(2)
  await accept(3, 2n ** 32n + 103n)
  await accept(4, 104)
  await awaitWriteStates(tab, 'accepted', 'accepted', 'accepted')
  await echo([2, 3], 103)
  await list.shows([...many(3), pending(item(4))])

  await eventually(async () => {
    await tab.skip(10_000)
    return tab.run(() => runs.length)
  }).toBe(2)
  await awaitWriteStates(tab, 'accepted')
  await echo([4])
  await list.shows(many(4))
  await awaitWriteStates(tab)
  const sizes = list.seen.map(({ rows }) => rows.length)
  expect(sizes).toEqual(sizes.toSorted())
})
