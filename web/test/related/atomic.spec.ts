// Law M3: the collections of an atomic group show only whole server transactions.

import { cacheRecords, untilSaved } from '../fixture/remembered.js'
import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { type Chat, chat, commit, eventually, expect, message, reaction, test } from './fixture.js'

const ATOMIC = chat('eager', { atomic: [['messages', 'reactions']] })

/** How many messages and reactions there are. The seed of three messages has three reactions. */
type Sizes = [messages: number, reactions: number]

/** Returns a function that lists the sizes that a subscriber of either collection has seen in both. */
async function watchSizes(tab: Tab): Promise<() => Promise<Sizes[]>> {
  const seen = await tab.page.evaluateHandle(() => {
    const { messages, reactions } = (db as unknown as Chat).collections
    const queries = [messages.query(), reactions.query()]
    const seen: number[][] = []
    const note = () => {
      const sizes = queries.map(({ current }) => current.rows.length)
      const isNew = `${sizes}` !== `${seen.at(-1)}`
      // A query has no rows until its own first result.
      if (isNew && queries.every(({ current }) => current.rows.length > 0)) seen.push(sizes)
    }
    for (const query of queries) query.subscribe(note)
    return seen
  })
  return () => seen.jsonValue() as Promise<Sizes[]>
}

function postWithReaction(server: DevServer, id: number): Promise<void> {
  return commit(server, ['messages', 'insert', message(id)], ['reactions', 'insert', reaction(id, 9)])
}

/** Waits until the owner has been sent so many changes of a table, and has asked for more. */
async function untilReceived(server: DevServer, table: string, changes: number): Promise<void> {
  const isDone = async () => {
    const requests = (await server.requests()).filter(({ query }) => query.includes(`table=${table}`))
    const received = requests.reduce((sum, request) => sum + request.changes, 0)
    return received >= changes && requests.some(({ live, status, closed }) => live && !status && !closed)
  }
  await eventually(isDone).toBe(true)
}

test('a shape that is slow holds its group back, in the first load and later', async ({
  seed,
  server,
  open,
}) => {
  await seed(3)
  await server.fault('reactions', 'hold', { times: 0 })
  const [owner, other] = [await open(ATOMIC), await open(ATOMIC)]
  const watches = [await watchSizes(owner), await watchSizes(other)]
  await untilReceived(server, 'messages', 3)
  await postWithReaction(server, 4)
  await untilReceived(server, 'messages', 4)
  await server.release()
  for (const sizes of watches) await eventually(sizes).toContainEqual([4, 4])

  await server.fault('reactions', 'hold', { times: 0 })
  await postWithReaction(server, 5)
  await postWithReaction(server, 6)
  await untilReceived(server, 'messages', 6)
  await server.release()
  for (const sizes of watches) {
    await eventually(sizes).toContainEqual([6, 6])
    expect((await sizes()).filter(([messages, reactions]) => messages !== reactions)).toEqual([])
  }
})

test('a change of one shape shows while the other is idle, also behind a cache', async ({
  seed,
  server,
  open,
}) => {
  await seed(3)
  await server.fault('reactions', 'cached')
  await server.fault('messages', 'no-last', { times: 0 })
  const sizes = await watchSizes(await open(ATOMIC))
  for (const id of [4, 5, 6]) {
    await eventually(sizes).toContainEqual([id - 1, 3])
    await server.fault('reactions', 'late-watermark', { live: false })
    await commit(server, ['messages', 'insert', message(id)])
  }
  await eventually(sizes).toContainEqual([6, 3])
})

test('a watermark that comes early splits a transaction, of which nothing is lost', async ({
  seed,
  server,
  open,
}) => {
  await seed(3)
  const sizes = await watchSizes(await open(ATOMIC))
  await eventually(sizes).toEqual([[3, 3]])
  await server.fault('reactions', 'early-watermark', { times: 0 })
  // The poll that is waiting already may bring the first of these.
  await postWithReaction(server, 4)
  await eventually(async () => (await sizes()).at(-1)?.[0]).toBe(4)
  await postWithReaction(server, 5)
  await eventually(async () => (await sizes()).at(-1)?.[0]).toBe(5)
  expect((await sizes()).at(-1)?.[1]).toBeLessThan(5)

  await server.release()
  await eventually(sizes).toContainEqual([5, 5])
  expect(await server.snapshots()).toBe(4)
})

test('while one shape fails or refetches, the group keeps its last whole state and says why', async ({
  seed,
  server,
  open,
}) => {
  await seed(3)
  const tab = await open(ATOMIC)
  const sizes = await watchSizes(tab)
  await eventually(sizes).toEqual([[3, 3]])

  await server.fault('reactions', 'status', { status: 403, times: 0 })
  await tab.reaches({
    error: expect.stringContaining('messages waits for reactions, which is in its atomic group'),
  })
  await postWithReaction(server, 4)
  await server.expire('reactions')
  await postWithReaction(server, 5)
  await untilReceived(server, 'messages', 5)
  expect(await sizes()).toEqual([[3, 3]])

  await server.release()
  await tab.run(() => db.retry())
  await eventually(sizes).toEqual([
    [3, 3],
    [5, 5],
  ])
  await tab.reaches({ error: undefined, state: 'ready' })
})

test('a write across a group is confirmed in one step', async ({ seed, server, open }) => {
  await seed(3)
  const tab = await open(ATOMIC)
  await eventually(await watchSizes(tab)).toEqual([[3, 3]])
  await server.fault('reactions', 'delay', { ms: 300, times: 0 })
  await postWithReaction(server, 4)
  const marks = await tab.run(
    async ([newMessage, newReaction]) => {
      const chat = db as unknown as Chat
      const { messages, reactions } = chat.collections
      const queries = [messages.query({ where: { id: 5 } }), reactions.query({ where: { message_id: 5 } })]
      const marks = new Set<string>()
      const note = () => marks.add(`${queries.map(({ current }) => current.rows.map(tabstep.isPending))}`)
      await Promise.all(queries.map((query) => new Promise<unknown>(query.subscribe)))
      for (const query of queries) query.subscribe(note)
      const write = await chat.write((tx) => {
        tx.messages.insert(newMessage)
        tx.reactions.insert(newReaction)
      })
      await write.confirmed
      note()
      return [...marks]
    },
    [message(5), reaction(5, 9)] as const,
  )
  expect(marks).toEqual([',', 'true,true', 'false,false'])
})

test('a group has one owner, which hands all of it on', async ({ seed, server, open }) => {
  await seed(3)
  const [first, second] = [await open(ATOMIC), await open(ATOMIC)]
  const owned = (tab: Tab) =>
    tab.run(() => {
      const { messages, reactions } = (db as unknown as Chat).collections
      return [messages.status.owner, reactions.status.owner]
    })
  const sizes = await watchSizes(second)
  await eventually(sizes).toEqual([[3, 3]])
  expect([await owned(first), await owned(second)]).toEqual([
    [true, true],
    [false, false],
  ])
  const locks = await first.run(async () => (await navigator.locks.query()).held?.map(({ name }) => name))
  expect(locks?.filter((name) => /owner\/(messages|reactions)/.test(`${name}`))).toHaveLength(1)

  await first.crash()
  await postWithReaction(server, 4)
  await eventually(sizes).toEqual([
    [3, 3],
    [4, 4],
  ])
  expect(await server.snapshots()).toBe(4)
})

test('declaring a group later keeps the rows and the unsent writes while it loads again', async ({
  seed,
  server,
  open,
}) => {
  await seed(3)
  const tab = await open(chat('eager', { upload: 'manual' }))
  await eventually(await watchSizes(tab)).toContainEqual([3, 3])
  await tab.run((row) => items.insert(row as never).then(() => {}), message(9))
  await tab.page.reload()
  await postWithReaction(server, 4)
  await server.fault('reactions', 'hold', { times: 0 })
  await tab.open({ ...ATOMIC, upload: 'manual' })
  const sizes = await watchSizes(tab)
  await eventually(sizes).toEqual([[4, 3]])
  await server.release()
  await eventually(sizes).toEqual([
    [4, 3],
    [5, 4],
  ])
})

test("a query of one of a group's collections is neither previewed nor remembered", async ({
  seed,
  open,
}) => {
  await seed(3)
  const tab = await open({ ...ATOMIC, created: true })
  const messages = await tab.watch({ limit: 1 })
  await messages.shows([message(1)])
  await tab.watch({ limit: 1 }, { collection: 'users' })
  await untilSaved(tab, 'user 1')
  expect(messages.seen.filter(({ provisional }) => provisional)).toEqual([])
  expect((await cacheRecords(tab)).join()).not.toContain('message 1')
})
