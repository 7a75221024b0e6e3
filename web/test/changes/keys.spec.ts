// Columns and keys that the server sets, as the writes and Postgres see them.

import type { Tab } from '../fixture/tab.js'
import { awaitWriteStates, makeWrite } from '../fixture/writes.js'
import {
  applied,
  cutOffUploads,
  drain,
  eventually,
  expect,
  history,
  LIST_ID,
  select,
  TASK_ID,
  test,
  watch,
} from './fixture.js'

const CHAIN = `
  SELECT lists.id, name, tasks.id, title, body
  FROM lists JOIN tasks ON list_id = lists.id JOIN comments ON task_id = tasks.id`

/** Inserts a list, its task and that task's comment, each in a write of its own. It returns the list's key. */
function insertChain(tab: Tab, name: string): Promise<number> {
  return tab.run(async (name) => {
    const list = await lists.insert({ name })
    const task = await tasks.insert({ list_id: list.key, title: 'Milk' })
    await comments.insert({ task_id: task.key, body: 'Oat' })
    return list.key
  }, name)
}

test("an insert shows a temporary key and its defaults, and then the server's", async ({
  openPlanner,
  server,
}) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'lists')
  const { temporary, accepted, others } = await tab.run(async () => {
    const list = await lists.insert({ name: 'Shopping' })
    const accepted = await list.accepted
    const task = await tasks.insert({ list_id: list.key, title: 'Milk' })
    const plain = await posts.insert({ id: 3, title: '' })
    const others = [await task.accepted, await plain.accepted, await lists.realKey(7)]
    return { temporary: list.key, accepted, others }
  })
  expect(temporary).toBeLessThan(0)
  expect(accepted).toEqual({ key: LIST_ID })
  expect(others).toEqual([{ key: TASK_ID }, undefined, 7])
  await shown.shows([{ id: LIST_ID, name: 'Shopping', owner: 'the server' }])
  expect(history(shown, 'id')).toEqual([[], [temporary], [LIST_ID]])
  expect(history(shown, 'owner')).toEqual([[], ['unknown'], ['the server']])
  const [list, task] = await applied(server)
  expect(list?.ops).toEqual([
    { collection: 'lists', op: 'insert', key: { id: temporary }, values: { name: 'Shopping' } },
  ])
  expect(task?.ops[0]?.values).toEqual({ list_id: LIST_ID, title: 'Milk' })
})

for (const inBatches of [false, true]) {
  test(`a chain of writes holds offline and across a reload${inBatches ? ', in batches' : ''}`, async ({
    openPlanner,
    server,
    client,
  }) => {
    const tab = await openPlanner({ inBatches })
    await cutOffUploads(server)
    const temporary = await insertChain(tab, 'Shopping')
    await tab.page.reload()
    await openPlanner({ inBatches, early: true }, tab)
    // The store has yet to say that this key is a temporary one.
    const realKey = tab.run((key) => lists.realKey(key), temporary)
    await tab.run(async (key) => {
      await lists.update(key, { name: 'Food' })
      await drafts.insert({ list_id: key, text: 'Eggs' })
    }, temporary)
    const shown = await watch(tab, 'comments', { include: { task: true } })
    await drain(server, tab)
    expect(await realKey).toBe(LIST_ID)
    expect(await select(client, CHAIN)).toEqual([[`${LIST_ID}`, 'Food', `${TASK_ID}`, 'Milk', 'Oat']])
    expect(await tab.run(() => drafts.query().once())).toEqual([{ list_id: LIST_ID, text: 'Eggs' }])
    await eventually(() => shown.last?.rows).toMatchObject([{ task: { id: TASK_ID, list_id: LIST_ID } }])
    for (const comments of history(shown, 'task')) expect(comments).toMatchObject([{ title: 'Milk' }])
  })
}

test('a chain within one write gets all of its keys', async ({ openPlanner, client }) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'tasks')
  const commentId = await tab.run(async () => {
    let comment = ''
    const write = await planner.write((tx) => {
      const list_id = tx.lists.insert({ name: 'Shopping' })
      const task_id = tx.tasks.insert({ list_id, title: 'Milk' })
      comment = tx.comments.insert({ task_id, body: 'Oat' })
      tx.lists.update(list_id, { name: 'Food' })
    })
    await write.confirmed
    return comments.realKey(comment)
  })
  expect(await select(client, CHAIN)).toEqual([[`${LIST_ID}`, 'Food', `${TASK_ID}`, 'Milk', 'Oat']])
  expect(await select(client, 'SELECT id FROM comments')).toEqual([[commentId]])
  await shown.shows([{ id: TASK_ID, list_id: LIST_ID, title: 'Milk' }])
  expect(history(shown, 'title')).toEqual([[], ['Milk']])
})

test('a rejected insert takes its chain with it, and nothing else', async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner()
  await cutOffUploads(server)
  const temporary = await insertChain(tab, 'forbidden')
  await insertChain(tab, 'Allowed')
  const realKey = tab.run((key) => failure(() => lists.realKey(key)), temporary)
  await drain(server, tab)
  await awaitWriteStates(tab, 'rejected', 'rejected', 'rejected')
  expect(await realKey).toMatch(/^write-rejected: /)
  expect((await server.uploads()).filter(({ outcome }) => outcome === 'refused')).toHaveLength(1)
  expect((await select(client, CHAIN)).map(([, name]) => name)).toEqual(['Allowed'])
  expect(await tab.run(() => Promise.all([lists, tasks, comments].map((c) => c.count().once())))).toEqual([
    1, 1, 1,
  ])
  const late = await tab.run((list_id) => failure(() => tasks.insert({ list_id, title: '' })), temporary)
  expect(late).toMatch(/^missing-row: .*never got a real one/)
})

test('an upload that drops the keys is sent again, until it has them', async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner()
  await tab.run(() => {
    const { server } = uploaders
    uploaders.server = async (write, options) => ({ txid: (await server(write, options))?.txid })
    addEventListener('mend', () => Object.assign(uploaders, { server }))
  })
  await insertChain(tab, 'Shopping')
  await eventually(async () => (await tab.writes())[0]).toMatchObject({
    state: 'pending',
    error: expect.stringMatching(/^upload-failed: .*keys/),
  })
  await tab.run(() => dispatchEvent(new Event('mend')))
  await drain(server, tab)
  expect(await select(client, CHAIN)).toEqual([[`${LIST_ID}`, 'Shopping', `${TASK_ID}`, 'Milk', 'Oat']])
})

test('an action that returns no key is accepted with the temporary one', async ({ openPlanner, client }) => {
  await client.query(`
    CREATE FUNCTION tabstep_actions.start(args jsonb, ops jsonb) RETURNS void LANGUAGE sql
    AS $$ INSERT INTO lists (name) VALUES ('Started') $$`)
  const tab = await openPlanner()
  const shown = await watch(tab, 'lists')
  const { temporary, accepted } = await tab.run(async () => {
    const write = await lists.insert({ name: 'Starting' }, { action: 'start' })
    return { temporary: write.key, accepted: await write.accepted }
  })
  expect(accepted).toEqual({ key: temporary })
  await shown.shows([{ id: LIST_ID, name: 'Started', owner: 'the server' }])
  expect(history(shown, 'name')).toEqual([[], ['Starting'], ['Started']])
})

test('realKey ends with its signal, and with its database', async ({ openPlanner, server }) => {
  const tab = await openPlanner()
  await cutOffUploads(server)
  const { handle } = await makeWrite(tab, () => lists.insert({ name: 'Shopping' }))
  const endings = await handle.evaluate(async (write) => {
    const key = Reflect.get(write, 'key')
    const controller = new AbortController()
    const aborted = lists.realKey(key, { signal: controller.signal }).catch((reason) => reason)
    const closed = failure(() => lists.realKey(key))
    controller.abort('enough')
    return [await aborted, await db.close().then(() => closed)]
  })
  expect(endings).toEqual(['enough', expect.stringMatching(/^closed: /)])
})

test('a value that would be lost or mistaken is refused', async ({ openPlanner }) => {
  const tab = await openPlanner()
  const refusals = await tab.run(async () => {
    const { key } = await lists.insert({ name: 'Shopping' })
    return [
      await failure(() => lists.insert({ id: 5, name: '' })),
      await failure(() => lists.update(key, { owner: 'me' })),
    ]
  })
  expect(refusals).toEqual([
    expect.stringMatching(/^invalid-value: the server sets lists.id; leave it out/),
    expect.stringMatching(/^invalid-value: the server sets lists.owner, so this update would upload nothing/),
  ])
})

test('a temporary key in a column with no relation causes a warning', async ({ openPlanner }) => {
  const tab = await openPlanner()
  const warnings = await tab.run(async () => {
    const warnings: string[] = []
    console.warn = (text) => warnings.push(text)
    await planner.write((tx) => {
      const list = tx.lists.insert({ id: -7_000_000, name: 'Shopping' })
      tx.tasks.insert({ list_id: list, title: 'tied' })
      tx.posts.update(1, { votes: list })
    })
    return warnings
  })
  expect(warnings).toEqual([expect.stringMatching(/posts\.votes is given a temporary key of lists/)])
})
