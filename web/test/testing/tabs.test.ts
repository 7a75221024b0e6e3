import { collection, TabstepError } from 'tabstep'
import { openTest } from 'tabstep/testing'
import { expect, test } from 'vitest'
import { ids, open, THREE_TASKS, tasksFrom, watch } from './fixture.js'

const collections = { tasks: tasksFrom() }
const withTasks = { collections, seed: { tasks: THREE_TASKS } }

test('two tests that are open at once share nothing', async () => {
  const [one, other] = await Promise.all([open(withTasks), open(withTasks)])
  const theirs = watch(other.db.collections.tasks.query())
  await theirs.once()
  const updating = one.db.collections.tasks.update(1, { title: 'mine' })
  expect(theirs.current.rows[0]?.title).toBe('wash up')
  await (await updating).confirmed
  await other.settled()
  expect([theirs.current.rows[0]?.title, other.server.uploads]).toEqual(['wash up', []])
})

test('a later test with the same declarations has none of the rows or writes of an earlier one', async () => {
  const drafts = collection({ key: 'id', columns: { id: 'int4' } })
  const both = { tasks: tasksFrom(), drafts }
  const earlier = await open({ collections: both, seed: { tasks: THREE_TASKS, drafts: [{ id: 1 }] } })
  await earlier.server.setOffline()
  await earlier.db.collections.tasks.insert({ id: 4, title: 'unsent' })
  await earlier.close()

  const { db } = await open({ collections: both, seed: { tasks: [{ id: 9, title: 'mine' }] } })
  expect(await db.sql`select id from tasks union all select id from drafts`.once()).toEqual([{ id: 9 }])
  expect(db.status.pendingWrites).toBe(0)
  expect(db.collections.tasks.status).toMatchObject({ state: 'ready', connection: 'live' })
})

test("a second tab shows the first one's unsent writes, and takes over when that closes", async () => {
  const { db, server, openTab, settled } = await open(withTasks)
  const second = await openTab()
  const all = watch(second.collections.tasks.query())
  expect([db.status.leader, second.status.leader]).toEqual([true, false])

  await server.setOffline()
  await db.collections.tasks.delete(1)
  await settled()
  expect(ids(all.current.rows)).toEqual([2, 3])

  await db.close()
  await server.setOffline(false)
  await server.delete('tasks', 2)
  expect(second.status).toEqual({ state: 'open', storage: 'opfs', leader: true, pendingWrites: 0 })
  expect(ids(all.current.rows)).toEqual([3])
  expect(ids(server.rows('tasks'))).toEqual([3])
})

test('rows and unsent writes outlast a reload while offline', async () => {
  const { db, server, openTab } = await open(withTasks)
  await server.setOffline()
  await db.collections.tasks.insert({ id: 4, title: 'sweep' })
  await db.close()

  const reloaded = await openTab()
  expect(ids(await reloaded.collections.tasks.query().once())).toEqual([1, 2, 3, 4])
  await server.setOffline(false)
  expect(server.get('tasks', 4)?.title).toBe('sweep')
})

test('close ends every tab, and no more can be opened', async () => {
  const { db, openTab, close } = await open(withTasks)
  const second = await openTab()
  await close()
  expect([db.status.state, second.status.state]).toEqual(['closed', 'closed'])
  await expect(openTab()).rejects.toMatchObject({ code: 'closed' })
})

test.each([
  [undefined, 'openTest() takes an object'],
  [{ collections, seeds: {} }, 'did you mean "seed"'],
  [{ collections, seed: { task: [] } }, 'did you mean "tasks"'],
  [{ collections, seed: { tasks: {} } }, 'seed.tasks is a list of rows'],
  [{ collections, seed: { tasks: [{ id: 1 }] } }, 'lacks its column "title"'],
  [{ collections, seed: { tasks: [{ id: 1, titel: 'a' }] } }, 'did you mean "title"'],
  [{ collections, seed: { tasks: [{ id: '1', title: 'a' }] } }, 'tasks.id is declared as int4'],
  [{ collections, seed: { tasks: [...THREE_TASKS, ...THREE_TASKS] } }, 'has the key'],
  [{ collections, actions: { go: true } }, 'actions.go is a function'],
  [{ collections, serverDefaults: { tasks: { vote: 1 } } }, 'did you mean "votes"'],
  [{ collections, atomic: [['tasks', 'nothing']] }, '"nothing"'],
])('wrong options %# are refused with their cure', async (options, message) => {
  const error = await openTest(options as never).catch((thrown) => thrown)
  expect(error).toBeInstanceOf(TabstepError)
  expect(error.message).toContain(message)
})

test("a test's mistakes with the server are refused, and change nothing", async () => {
  const { server } = await open(withTasks)
  const before = server.rows('tasks')
  await expect(server.update('tasks', 9, { title: 'a' })).rejects.toMatchObject({ code: 'missing-row' })
  await expect(server.delete('tasks', 9)).rejects.toMatchObject({ code: 'missing-row' })
  await expect(server.update('tasks', 1, { id: 5 })).rejects.toThrow('cannot change the key')
  // @ts-expect-error A title is a string.
  await expect(server.update('tasks', 1, { title: 5 })).rejects.toMatchObject({ code: 'invalid-value' })
  // @ts-expect-error There is no such collection.
  await expect(server.delete('task', 1)).rejects.toThrow('did you mean "tasks"')
  // @ts-expect-error A transaction cannot be async.
  await expect(server.transaction(async (tx) => tx.delete('tasks', 1))).rejects.toThrow('cannot be async')
  await expect(server.setForbidden('tasks', true, { list: 1 })).rejects.toThrow('has no partitions')
  expect(server.rows('tasks')).toEqual(before)
})
