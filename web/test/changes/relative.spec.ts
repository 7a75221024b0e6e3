// increment, add, remove and merge.

import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import {
  applied,
  cutOffUploads,
  drain,
  eventually,
  expect,
  history,
  post,
  select,
  test,
  watch,
} from './fixture.js'

const FIRST = { where: { id: 1 } }

test('three quick votes count as three', async ({ openPlanner, server, client }) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts', FIRST)
  await tab.run(async () => {
    await Promise.all([1, 2, 3].map(() => posts.update(1, { votes: tabstep.increment(1) })))
  })
  await drain(server, tab)
  await shown.shows([post(1, { votes: 3 })])
  const votes = history(shown, 'votes').flat()
  expect(votes).toEqual(votes.toSorted())
  expect(await select(client, 'SELECT votes FROM posts WHERE id = 1')).toEqual([['3']])
  const vote = { v: 2, ops: [{ op: 'update', values: {}, changes: { votes: { increment: 1 } } }] }
  expect(await applied(server)).toMatchObject([vote, vote, vote])
})

test("unsent changes go on top of somebody else's", async ({ openPlanner, server, client }) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts', FIRST)
  await cutOffUploads(server)
  await tab.run(async () => {
    // This write is the one that is being sent, so the next is not.
    await posts.update(2, { title: 'ahead' })
    const { increment, add, merge } = tabstep
    await posts.update(1, { votes: increment(1), labels: add('mine'), look: merge({ color: 'red' }) })
  })
  await client.query(
    `UPDATE posts SET votes = votes + 10, labels = '{theirs}', look = '{"size": 2}' WHERE id = 1`,
  )
  const both = post(1, { votes: 11, labels: ['theirs', 'mine'], look: { color: 'red', size: 2 } })
  await shown.shows([both])
  await drain(server, tab)
  await shown.shows([both])
  expect(history(shown, 'votes')).toEqual([[0], [1], [11]])
})

test("a vote that was sent does not erase somebody else's ten", async ({ openPlanner, server, client }) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'posts', FIRST)
  await server.faultUploads('hold')
  await makeWrite(tab, () => posts.update(1, { votes: tabstep.increment(1) }))
  await eventually(() => server.uploads()).toMatchObject([{ held: true }])
  await client.query(`UPDATE posts SET votes = votes + 10, title = 'popular' WHERE id = 1`)
  await shown.shows([post(1, { votes: 1, title: 'popular' })])
  await drain(server, tab)
  await shown.shows([post(1, { votes: 11, title: 'popular' })])
  expect(history(shown, 'votes')).toEqual([[0], [1], [11]])
})

for (const [what, fault] of [
  ['whose echo comes before its reply', 'hold-response'],
  ['whose reply is lost', 'drop-response'],
] as const) {
  test(`a vote ${what} never shows twice, even after a reload`, async ({ openPlanner, server, client }) => {
    const tab = await openPlanner()
    const before = await watch(tab, 'posts', FIRST)
    await server.faultUploads(fault, { times: 0 })
    await makeWrite(tab, () => posts.update(1, { votes: tabstep.increment(1) }))
    await eventually(() => applied(server)).toHaveLength(1)
    // This comes after the echo, and so proves that the tab has that.
    await client.query(`UPDATE posts SET title = 'later' WHERE id = 1`)
    await before.shows([post(1, { votes: 1, title: 'later' })])
    expect(history(before, 'votes')).toEqual([[0], [1]])

    await tab.page.reload()
    const after = await watch(await openPlanner({}, tab), 'posts', FIRST)
    await awaitWriteStates(tab, 'pending')
    await drain(server, tab)
    expect(history(after, 'votes')).toEqual([[1]])
    expect(await select(client, 'SELECT votes FROM posts WHERE id = 1')).toEqual([['1']])
  })
}

test('each change shows what Postgres then makes of it', async ({ openPlanner, server, client }) => {
  await client.query(
    `UPDATE posts SET views = 9007199254740993, price = 0.10, labels = '{a,b,a}' WHERE id = 1`,
  )
  const tab = await openPlanner()
  await cutOffUploads(server)
  await tab.run(async () => {
    const { increment, add, remove, merge } = tabstep
    for (const id of [1, 2]) {
      await posts.update(id, { views: increment(2n), price: increment('0.2'), labels: remove('a') })
      await posts.update(id, {
        labels: add('b', 'c, "d"', 'c, "d"'),
        look: merge({ n: null, gone: undefined }),
      })
    }
  })
  const changed = { labels: ['b', 'c, "d"'], look: { n: null } }
  const expected = [post(1, { ...changed, views: 9007199254740995n, price: '0.30' }), post(2, changed)]
  expect(await tab.run(() => posts.query().once())).toEqual(expected)
  await drain(server, tab)
  await awaitWriteStates(tab)
  expect(await tab.run(() => posts.query().once())).toEqual(expected)
})

test('a change that does not fit is refused at the call', async ({ openPlanner, client }) => {
  await client.query(`UPDATE posts SET votes = 2147483647, look = '[1]' WHERE id = 1`)
  const tab = await openPlanner()
  const refusals = await tab.run(async () => {
    const { increment, add, merge } = tabstep
    const update = (patch: object) => failure(() => posts.update(1, patch))
    return {
      text: await update({ title: increment(1) }),
      number: await update({ votes: add(1) }),
      array: await update({ labels: merge({}) }),
      key: await update({ id: increment(1) }),
      fraction: await update({ votes: increment(-0.5) }),
      notFinite: await update({ price: increment(Number.NaN) }),
      nullAmount: await update({ views: increment(null as never) }),
      noAmount: await update({ views: increment(undefined as never) }),
      unspread: await update({ labels: add(['a']) }),
      nullElement: await update({ labels: add(null) }),
      noElement: await update({ labels: add(undefined) }),
      overflow: await update({ votes: increment(1) }),
      noObject: await update({ look: merge({ a: 1 }) }),
      nested: await update({ look: { n: increment(1) } }),
      inserted: await failure(() => posts.insert({ id: 3, title: '', look: merge({}) as never })),
      missing: await failure(() => posts.update(9, { votes: increment(1) })),
    }
  })
  const invalid = (words: string) => expect.stringMatching(new RegExp(`^invalid-value: .*${words}`))
  expect(refusals).toEqual({
    text: invalid('posts.title: it is for numbers'),
    number: invalid('posts.votes: it is for arrays'),
    array: invalid('posts.labels: it is for json'),
    key: invalid('not for a key column'),
    fraction: invalid('posts.votes'),
    notFinite: invalid('cannot take NaN'),
    nullAmount: invalid('posts.views .*not null'),
    noAmount: invalid('posts.views'),
    unspread: invalid('spread it'),
    nullElement: invalid('cannot take null'),
    noElement: invalid('posts.labels'),
    overflow: invalid('posts.votes'),
    noObject: invalid('posts.look'),
    nested: invalid('increment\\(\\)'),
    inserted: invalid('merge\\(\\)'),
    missing: expect.stringMatching(/^missing-row: /),
  })
  expect(await tab.writes()).toEqual([])
})
