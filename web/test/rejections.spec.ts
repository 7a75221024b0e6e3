// A write that the server refuses, or that the app gives up, is rolled back.

import { eventually, expect, item, many, test } from './fixture/index.js'
import { awaitWriteStates, makeWrite, pending, showedOnly, watchAll } from './fixture/writes.js'

test('a rejected insert takes the writes to its row with it, and all are listed until dismissed', async ({
  table,
  open,
}) => {
  await table.create(many(2))
  const setup = { upload: 'manual' } as const
  const [leader, follower] = [await open(setup), await open(setup)]
  const list = await watchAll(leader)
  await list.shows(many(2))
  const began = new Date()
  const insert = await makeWrite(follower, (row) => items.insert(row, { meta: 'new' }), item(3))
  const dependent = await makeWrite(
    leader,
    (row) =>
      db.write((tx) => {
        tx.items.update(3, { note: 'edited' })
        tx.items.delete(2)
        tx.items.insert(row)
      }),
    item(4),
  )
  const further = await makeWrite(follower, () => items.update(4, { note: 'edited' }))
  const apart = await makeWrite(follower, () => items.update(1, { note: 'edited' }))
  const edited = [1, 3, 4].map((id) => item(id, { note: 'edited' }))
  await list.shows(edited.map(pending))
  const from = list.seen.length

  await leader.uploaded(1)
  await leader.run(() => uploads[0]?.reject(new tabstep.WriteRejected('not yours')))
  expect(
    await insert.handle.evaluate((write) =>
      write.accepted.catch((error) => [error instanceof tabstep.WriteRejected, error.code, error.reason]),
    ),
  ).toEqual([true, 'write-rejected', 'not yours'])
  expect(await insert.confirmed()).toBe('write-rejected: not yours')
  for (const write of [dependent, further]) {
    expect(await write.accepted()).toMatch(new RegExp(`^write-rejected: .*${insert.id}.*not yours`))
  }
  await leader.uploaded(2)
  await leader.run(() => uploads[1]?.resolve(uploaders.server(uploads[1].body, uploads[1])))
  expect(await apart.confirmed()).toBe('resolved')
  const kept = item(1, { note: 'edited' })
  await list.shows([kept, item(2)])
  expect(list.seen.slice(from).map(({ rows }) => rows)).toEqual([
    [pending(kept), item(2)],
    [kept, item(2)],
  ])
  expect(await leader.run(() => uploads.map(({ body }) => body.id))).toEqual([insert.id, apart.id])

  await leader.close()
  await follower.page.reload()
  await follower.open(setup)
  const entries = await follower.writes()
  expect(entries).toMatchObject([
    {
      id: insert.id,
      state: 'rejected',
      meta: 'new',
      ops: [{ values: item(3) }],
      error: 'write-rejected: not yours',
    },
    { id: dependent.id, state: 'rejected', meta: null },
    { id: further.id, state: 'rejected' },
  ])
  expect(Number(entries[0]?.createdAt)).toBeGreaterThanOrEqual(Number(began))
  expect(Number(entries[0]?.createdAt)).toBeLessThanOrEqual(Date.now())
  expect(await follower.database()).toMatchObject({ pendingWrites: 0 })
  const again = await makeWrite(follower, (id) => db.writes.get(id), insert.id)
  await follower.run((id) => db.writes.dismiss(id), insert.id)
  await follower.run((id) => db.writes.discard(id), further.id)
  expect(await follower.writes()).toMatchObject([{ id: dependent.id }])
  expect(await follower.run((id) => db.writes.get(id), insert.id)).toBeUndefined()
  expect(await again.confirmed()).toBe('write-rejected: not yours')
})

test("discarding a stuck write aborts another tab's upload, and lets the next one go", async ({
  table,
  open,
}) => {
  await table.create(many(1))
  const [uploader, other] = [await open({ upload: 'manual' }), await open({ upload: 'manual' })]
  const list = await watchAll(uploader)
  await list.shows(many(1))
  const stuck = await makeWrite(other, () => items.update(1, { title: 'stuck' }))
  await list.shows([pending(item(1, { title: 'stuck' }))])
  const next = await makeWrite(other, () => items.update(1, { note: 'next' }))
  await list.shows([pending(item(1, { title: 'stuck', note: 'next' }))])
  await uploader.uploaded(1)
  await other.run((id) => db.writes.dismiss(id), stuck.id)
  await other.run(() => db.writes.discard('no such write'))
  await awaitWriteStates(other, 'pending', 'pending')

  await other.run((id) => db.writes.discard(id), stuck.id)
  expect(await stuck.accepted()).toMatch(/^write-discarded: /)
  await eventually(() =>
    uploader.run(() => uploads.map(({ body, signal }) => [body.id, signal.aborted])),
  ).toEqual([
    [stuck.id, true],
    [next.id, false],
  ])
  // A late answer to the one is no answer to the other.
  await uploader.run(() => uploads[0]?.resolve({ txid: 5 }))
  expect(await uploader.writes()).toMatchObject([{ id: next.id, state: 'pending', attempts: 0 }])
  await uploader.run(() => uploads[1]?.reject(new tabstep.WriteRejected()))
  expect(await next.confirmed()).toBe('write-rejected: the server refused the write')
  const states = [{ title: 'stuck' }, { title: 'stuck', note: 'next' }, { note: 'next' }]
  await showedOnly(list, many(1), ...states.map((fields) => [pending(item(1, fields))]), many(1))
})

test("an insert that loses a race for its key gives way to the server's row", async ({
  server,
  table,
  open,
}) => {
  await table.create([])
  const tab = await open({ upload: 'server' })
  const list = await watchAll(tab)
  await list.shows([])
  await server.faultUploads('hold')
  const write = await makeWrite(tab, (row) => items.insert(row), item(1))
  const theirs = [item(1, { title: 'theirs' }), item(2)]
  await table.write(...theirs)
  await list.shows([pending(item(1)), item(2)])
  await server.release()
  expect(await write.accepted()).toMatch(/^write-rejected: /)
  await showedOnly(list, [], [pending(item(1))], [pending(item(1)), item(2)], theirs)
})
