// coalesce and uploadBatch, which both spare requests.

import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { awaitWriteStates } from '../fixture/writes.js'
import { applied, cutOffUploads, drain, eventually, expect, post, select, test } from './fixture.js'

const NEW_TITLES = 'SELECT title FROM posts WHERE id > 2 ORDER BY id'

/** Has one write wait at the server, so that those after it stay unsent. */
async function blockOutbox(server: DevServer, tab: Tab): Promise<void> {
  await server.faultUploads('hold')
  await tab.run(async () => void (await posts.update(2, { title: 'ahead' })))
  await eventually(() => server.uploads()).toMatchObject([{ held: true }])
}

function insertPosts(tab: Tab, ...titles: string[]): Promise<void> {
  return tab.run(async (titles) => {
    for (const [i, title] of titles.entries()) await posts.insert({ id: 3 + i, title })
  }, titles)
}

test('a hundred offline edits of a field become two writes, of version 1', async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner()
  await cutOffUploads(server)
  const edit = (from: number, to: number) =>
    tab.run(
      async ({ from, to }) => {
        const ids: string[] = []
        for (let n = from; n <= to; n++)
          ids.push((await posts.update(1, { title: `${n}` }, { coalesce: true })).id)
        return [...new Set(ids)]
      },
      { from, to },
    )
  const first = await edit(1, 1)
  // The server may have the first, so that one can no longer change.
  await eventually(() => server.uploads()).not.toEqual([])
  const rest = await edit(2, 100)
  await drain(server, tab)
  expect(await applied(server)).toMatchObject([
    { v: 1, id: first[0], ops: [{ values: { title: '1' } }] },
    { v: 1, id: rest[0], ops: [{ values: { title: '100' } }] },
  ])
  expect(rest).toHaveLength(1)
  expect(await select(client, 'SELECT title FROM posts WHERE id = 1')).toEqual([['100']])
})

test('an update joins only a like write to its own row, and shares its outcome', async ({
  openPlanner,
  server,
}) => {
  const tab = await openPlanner()
  await blockOutbox(server, tab)
  const joined = await tab.page.evaluateHandle(async () => {
    const [coalesce, vote] = [true, { votes: tabstep.increment(1) }]
    await posts.update(1, vote, { coalesce })
    await posts.update(1, vote, { coalesce })
    await posts.update(1, vote, { coalesce, meta: 'other' })
    await posts.update(1, vote, { coalesce, meta: 'other', expect: { votes: 3 } })
    return [
      await posts.insert({ id: 3, title: '' }),
      await posts.update(3, { title: 'forbidden' }, { coalesce }),
    ]
  })
  await drain(server, tab)
  const increments = (await applied(server)).slice(1).map(({ ops }) => ops[0]?.changes?.votes)
  expect(increments).toEqual([{ increment: 2 }, { increment: 1 }, { increment: 1 }])
  const outcomes = await joined.evaluate((writes) =>
    Promise.all(writes.map((write) => failure(() => write.accepted))),
  )
  expect(outcomes).toEqual(Array(2).fill(expect.stringMatching(/^write-rejected: /)))
  expect(await tab.run(() => posts.query().once())).toEqual([
    post(1, { votes: 4 }),
    post(2, { title: 'ahead' }),
  ])
})

test('a rejection in the middle of a batch spares its neighbours', async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner({ inBatches: true })
  await blockOutbox(server, tab)
  await insertPosts(tab, 'a', 'forbidden', 'c')
  await drain(server, tab)
  expect((await server.uploads()).slice(1)).toMatchObject(
    ['applied', 'refused', 'applied'].map((outcome) => ({ v: 1, batch: 3, outcome })),
  )
  expect(await tab.writes()).toMatchObject([{ state: 'rejected', ops: [{ key: { id: 4 } }] }])
  expect(await select(client, NEW_TITLES)).toEqual([['a'], ['c']])
})

test('a short list leaves the rest to be sent again, and is no failure', async ({ openPlanner, server }) => {
  const tab = await openPlanner({ inBatches: true })
  await blockOutbox(server, tab)
  await insertPosts(tab, 'a', 'b', 'c')
  const seen = await tab.page.evaluateHandle(() => {
    const seen = { sizes: [] as number[], attempts: 0 }
    db.writes.subscribe(({ rows }) => {
      seen.attempts = Math.max(seen.attempts, ...rows.map(({ attempts }) => attempts))
    })
    globalThis.sendBatch = (writes, options) => {
      seen.sizes.push(writes.length)
      return batchToServer(writes.slice(0, 1), options)
    }
    return seen
  })
  await server.release()
  await awaitWriteStates(tab)
  expect(await seen.jsonValue()).toEqual({ sizes: [3, 2, 1], attempts: 0 })
})

test('a wrong result, or a thrown rejection, loses no write', async ({ openPlanner, server, client }) => {
  const tab = await openPlanner({ inBatches: true })
  await cutOffUploads(server)
  await insertPosts(tab, 'a', 'b')
  const mistakes = {
    nothing: 'must resolve with a list',
    response: 'not a Response',
    empty: 'not a list of 0',
    long: 'not a list of 3',
    unread: 'not an object with no txid',
    thrown: 'put a WriteRejected in its list, and not throw it (no)',
  }
  for (const [mistake, words] of Object.entries(mistakes)) {
    await tab.run((mistake) => {
      const results: Record<string, unknown> = {
        response: new Response(),
        empty: [],
        long: [undefined, undefined, undefined],
        unread: [{ rejected: 'no' }],
      }
      globalThis.sendBatch = async () => {
        if (mistake === 'thrown') throw new tabstep.WriteRejected('no')
        return results[mistake] as never
      }
    }, mistake)
    const retried = async () => {
      await tab.run(() => db.retry())
      return (await tab.writes())[0]?.error
    }
    await eventually(retried).toContain(words)
    await awaitWriteStates(tab, 'pending', 'pending')
  }
  await tab.run(() => void Object.assign(globalThis, { sendBatch: batchToServer }))
  await drain(server, tab)
  expect(await select(client, NEW_TITLES)).toEqual([['a'], ['b']])
})

test('a database takes upload or uploadBatch, and not both', async ({ visit }) => {
  const refusal = await (await visit()).run(() => {
    const collections = { notes: tabstep.collection({ key: 'id', columns: { id: 'int4' } }) }
    return failure(() =>
      tabstep.open({ name: 'test', collections, upload: uploaders.server, uploadBatch: batchToServer }),
    )
  })
  expect(refusal).toMatch(/^invalid-declaration: uploadBatch takes the place of upload/)
})
