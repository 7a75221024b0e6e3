// One tab at a time sends the outbox: in order, under stable ids, until each write has an answer.

import { eventually, expect, item, many, test } from './fixture/index.js'
import { awaitWriteStates, makeWrite, pending, showedOnly, watchAll } from './fixture/writes.js'

const SERVER = { upload: 'server' } as const
const MANUAL = { upload: 'manual' } as const

test('offline writes outlive every tab, and are sent in order under the same ids', async ({
  server,
  table,
  open,
}) => {
  await table.create(many(2))
  const [a, b] = [await open(SERVER), await open(SERVER)]
  await b.once()
  await server.fault('items', 'drop', { times: 0 })
  await server.faultUploads('drop', { times: 0 })
  const made = [
    await makeWrite(b, (row) => items.insert(row), item(3)),
    await makeWrite(a, () => items.update(3, { note: 'edited' })),
    await makeWrite(b, () => items.delete(1)),
  ]
  await Promise.all([a.close(), b.close()])

  const tab = await open(SERVER)
  expect(await tab.database()).toMatchObject({ pendingWrites: 3 })
  const [list, row] = [await watchAll(tab), item(3, { note: 'edited' })]
  await list.shows([item(2), pending(row)])
  const last = await makeWrite(tab, (id) => db.writes.get(`${id}`), made[2]?.id)
  await server.release()
  await tab.run(() => db.retry())
  expect(await last.confirmed()).toBe('resolved')
  await showedOnly(list, [item(2), pending(row)], [item(2), row])
  const applied = (await server.uploads()).filter(({ outcome }) => outcome)
  expect(applied).toMatchObject(made.map(({ id }) => ({ id, outcome: 'applied' })))
  expect(await tab.run((id) => db.writes.get(id), last.id)).toBeUndefined()
})

test('an uploader that dies just after the server commits is followed by one that sends the same', async ({
  server,
  table,
  open,
}) => {
  await table.create([])
  const [uploader, other] = [await open(SERVER), await open(SERVER)]
  const list = await watchAll(other)
  await list.shows([])
  await server.faultUploads('hold-response')
  const write = await makeWrite(other, (row) => items.insert(row), item(1))
  await eventually(() => server.uploads()).toMatchObject([{ outcome: 'applied', held: true }])
  await uploader.crash()
  expect(await write.confirmed()).toBe('resolved')
  const [first, ...repeats] = await server.uploads()
  expect(repeats).toMatchObject([{ id: write.id, ops: first?.ops, txid: first?.txid, outcome: 'repeated' }])
  await showedOnly(list, [], [pending(item(1))], [item(1)])
})

test('uploads do not wait for echoes, and no row blinks while the stream is ten seconds late', async ({
  server,
  table,
  open,
}) => {
  await table.create([])
  await server.fault('items', 'hold', { live: true, times: 0 })
  const tab = await open(SERVER)
  const list = await watchAll(tab)
  await list.shows([])
  const ids = await tab.run(async (rows) => {
    const writes = await Promise.all(rows.map((row) => items.insert(row)))
    await Promise.all(writes.map((write) => write.accepted))
    return writes.map(({ id }) => id)
  }, many(20))
  expect((await server.uploads()).map(({ id }) => id)).toEqual(ids)
  await list.shows(many(20).map(pending))
  const from = list.seen.length
  await eventually(() => server.requests()).toContainEqual(
    expect.objectContaining({ subset: true, status: 200 }),
  )
  // The runtime takes a jump in time for a sleep, and asks again without `live`.
  await server.fault('items', 'hold', { subset: false, times: 0 })
  await tab.skip(10_000)
  await awaitWriteStates(tab, ...ids.map(() => 'accepted'))
  await server.release()
  await list.shows(many(20))
  for (const { rows } of list.seen.slice(from)) expect(rows).toMatchObject(many(20))
})

test('a failed upload is tried again after growing pauses, which retry() in any tab cuts short', async ({
  table,
  open,
}) => {
  await table.create([])
  const [uploader, other] = [await open(MANUAL), await open(MANUAL)]
  const first = await makeWrite(other, (row) => items.insert(row), item(1))
  const second = await makeWrite(other, (row) => items.insert(row), item(2))
  const fail = async (n: number) => {
    await uploader.uploaded(n)
    await uploader.run(() => uploads.at(-1)?.reject(new TypeError('no route')))
    const error = 'upload-failed: upload() threw TypeError: no route'
    await eventually(() => other.writes()).toMatchObject([
      { state: 'pending', attempts: n, error },
      { attempts: 0 },
    ])
  }
  await fail(1)
  for (let n = 2; n <= 6; n++) {
    // The first pause is left to end by itself.
    if (n > 2) await other.run(() => db.retry())
    await fail(n)
  }
  // By now a pause is from 15 to 30 seconds.
  await uploader.skip(8000)
  await uploader.once()
  expect(await uploader.run(() => uploads.length)).toBe(6)
  await uploader.skip(22_000)
  await uploader.uploaded(7)
  await uploader.run(() => uploads.at(-1)?.resolve())
  expect(await first.accepted()).toBe('resolved')
  expect((await other.writes())[0]).toMatchObject({ state: 'accepted', error: undefined })

  // One that never settles is given up, and sent again.
  await uploader.uploaded(8)
  await uploader.skip(60_000)
  await uploader.uploaded(9)
  const sent = await uploader.run(() =>
    uploads.map(({ body, signal }) => ({ ...body, aborted: signal.aborted })),
  )
  expect(sent.slice(0, 7)).toEqual(Array(7).fill({ ...sent[0], v: 1, id: first.id, meta: null }))
  expect(sent.slice(7)).toMatchObject([
    { id: second.id, aborted: true },
    { id: second.id, aborted: false },
  ])
  expect(await other.run(() => uploads.length)).toBe(0)
})

test("an upload that resolves with a Response, false or an error's body has failed", async ({
  table,
  open,
}) => {
  await table.create([])
  const tab = await open(MANUAL)
  await makeWrite(tab, (row) => items.insert(row), item(1))
  const fails = (attempts: number, error: RegExp) =>
    eventually(() => tab.writes()).toMatchObject([
      { state: 'pending', attempts, error: expect.stringMatching(error) },
    ])
  await tab.uploaded(1)
  await tab.run(() => uploads[0]?.resolve(new Response('', { status: 500 })))
  await fails(1, /^upload-failed: .*a Response; check its status/)
  await tab.run(() => db.retry())
  await tab.uploaded(2)
  await tab.run(() => uploads[1]?.resolve(false))
  await fails(2, /^upload-failed: .*not false/)
  await tab.run(() => db.retry())
  await tab.uploaded(3)
  await tab.run(() => uploads[2]?.resolve({ error: 'not signed in' }))
  await fails(3, /^upload-failed: .*an object with no txid/)
})

test('closing the database aborts its upload, fails its calls, and hands the outbox on', async ({
  table,
  open,
}) => {
  await table.create([])
  const [uploader, other] = [await open(MANUAL), await open(MANUAL)]
  const write = await makeWrite(uploader, (row) => items.insert(row), item(1))
  await uploader.uploaded(1)
  const messages = await write.handle.evaluate(async (write, row) => {
    const waiting = failure(() => write.accepted)
    await db.close()
    const calls = [
      () => write.confirmed,
      () => items.insert(row),
      () => items.update(1, { rank: 2 }),
      () => items.delete(1),
      () => db.write((tx) => tx.items.delete(1)),
      () => db.writes.once(),
      () => db.writes.subscribe(() => {}),
      () => db.writes.get(write.id),
      () => db.writes.dismiss(write.id),
      () => db.writes.discard(write.id),
    ]
    return Promise.all([waiting, ...calls.map(failure)])
  }, item(2))
  expect(messages).toEqual(Array(11).fill(expect.stringMatching(/^closed: /)))
  expect(await uploader.run(() => uploads[0]?.signal.aborted)).toBe(true)
  await other.uploaded(1)
  expect(await other.run(() => uploads[0]?.body.id)).toBe(write.id)
  expect(await other.writes()).toMatchObject([{ id: write.id, attempts: 0 }])
})
