// What an app shows while the server's key replaces a temporary one.

import type { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { holdRequests } from '../fixture/workers.js'
import {
  applied,
  drain,
  eventually,
  expect,
  history,
  LIST_ID,
  select,
  TASK_ID,
  test,
  watch,
  withoutRepeats,
} from './fixture.js'

/** Inserts a list with two tasks, whose uploads wait until the faults end. It returns the list's temporary key. */
async function insertHeldList(server: DevServer, tab: Tab): Promise<number> {
  await server.faultUploads('hold', { times: 0 })
  return tab.run(async () => {
    const { key } = await lists.insert({ name: 'Shopping' })
    for (const title of ['Bread', 'Milk']) await tasks.insert({ list_id: key, title })
    return key
  })
}

const REAL_TASKS = [
  { id: TASK_ID, list_id: LIST_ID, title: 'Bread' },
  { id: TASK_ID + 1n, list_id: LIST_ID, title: 'Milk' },
]

const tasksOf = (list_id: number) => ({ where: { list_id }, orderBy: { title: 'asc' } })

test('an echo that comes before the reply shows the row once, in every tab', async ({
  openPlanner,
  server,
}) => {
  const [leader, follower] = [await openPlanner(), await openPlanner()]
  const watches = [await watch(leader, 'lists'), await watch(follower, 'lists')]
  await server.faultUploads('hold-response')
  await server.forgetRequests()
  const isEcho = async (response: { url(): string; text(): Promise<string> }) =>
    response.url().includes('table=lists') && (await response.text()).includes('Shopping')
  const echo = leader.page.context().waitForEvent('response', isEcho)
  await follower.run(async () => void (await lists.insert({ name: 'Shopping' })))
  await echo
  // A write passes through the runtime and the store, behind the echo if nothing holds that back.
  await leader.run(async () => void (await drafts.insert({ list_id: 1, text: '' })))
  await drain(server, leader)
  for (const shown of watches) {
    await shown.shows([{ id: LIST_ID, name: 'Shopping', owner: 'the server' }])
    expect(history(shown, 'name')).toEqual([[], ['Shopping']])
  }
})

test("a reply that never comes does not keep back the server's other rows", async ({
  openPlanner,
  server,
  client,
}) => {
  const tab = await openPlanner()
  const shown = await watch(tab, 'lists')
  await server.faultUploads('hold-response')
  await tab.run(async () => void (await lists.insert({ name: 'Shopping' })))
  await eventually(() => applied(server)).toHaveLength(1)
  await client.query(`INSERT INTO lists (name) VALUES ('Theirs')`)
  await eventually(() => history(shown, 'name').at(-1)).toContain('Theirs')
  await drain(server, tab)
  await eventually(() => history(shown, 'id').at(-1)).toEqual([LIST_ID, LIST_ID + 1])
})

for (const where of ['the writing tab', 'another tab']) {
  test(`queries of ${where} follow a temporary key, and never lose their rows`, async ({
    openPlanner,
    server,
  }) => {
    const writer = await openPlanner()
    const temporary = await insertHeldList(server, writer)
    const tab = where === 'another tab' ? await openPlanner() : writer
    const flat = await watch(tab, 'tasks', { ...tasksOf(temporary), limit: 1 })
    await flat.setLimit(2)
    const nested = await watch(tab, 'lists', {
      where: { id: temporary },
      include: { tasks: { orderBy: { title: 'asc' } } },
    })
    const counts = await tab.page.evaluateHandle((list_id) => {
      const counts: number[] = []
      tasks.count({ where: { list_id } }).subscribe(({ count }) => counts.push(count))
      return counts
    }, temporary)
    await eventually(() => counts.jsonValue()).toEqual([2])

    await drain(server, tab)
    await flat.shows(REAL_TASKS)
    await nested.shows([{ id: LIST_ID, name: 'Shopping', owner: 'the server', tasks: REAL_TASKS }])
    expect(history(flat, 'title')).toEqual([['Bread'], ['Bread', 'Milk']])
    for (const shown of history(nested, 'tasks'))
      expect(shown).toMatchObject([[{ title: 'Bread' }, { title: 'Milk' }]])

    // A route may hold the temporary key for long after.
    await tab.run(async (list_id) => void (await tasks.insert({ list_id, title: 'Tea' })), temporary)
    await eventually(async () => withoutRepeats(await counts.jsonValue())).toEqual([2, 3])
    await tab.page.reload()
    await openPlanner({ early: true }, tab)
    expect(await tab.run((key) => lists.get(key), temporary)).toMatchObject({ id: LIST_ID })
  })
}

for (const [how, tasksSource] of Object.entries({
  'on demand': { mode: 'on-demand' as const },
  'with partitions': { partitionBy: ['list_id'] },
})) {
  test(`a query follows a temporary key ${how}`, async ({ openPlanner, server, client }) => {
    const tab = await openPlanner({ tasksSource })
    const temporary = await insertHeldList(server, tab)
    const shown = await watch(tab, 'tasks', tasksOf(temporary))
    await drain(server, tab)
    await shown.shows(REAL_TASKS)
    await client.query(`INSERT INTO tasks (list_id, title) VALUES (${LIST_ID}, 'Tea')`)
    await eventually(() => history(shown, 'title')).toEqual([
      ['Bread', 'Milk'],
      ['Bread', 'Milk', 'Tea'],
    ])
  })
}

test('a list that is keyed by renderKey keeps its elements', async ({ openPlanner, server }) => {
  const tab = await openPlanner()
  await tab.run(() => {
    // This does what a framework does with keys.
    let elements = new Map<string, Element>()
    tasks.query({ orderBy: { title: 'asc' } }).subscribe(({ rows }) => {
      const entries = rows.map((row) => {
        const key = tasks.renderKey(row)
        const element = elements.get(key) ?? document.createElement('li')
        element.textContent = `${row.id} ${row.title}`
        return [key, element] as const
      })
      elements = new Map(entries)
      document.body.replaceChildren(...elements.values())
    })
  })
  await insertHeldList(server, tab)
  const elements = await tab.page.locator('li').elementHandles()
  await drain(server, tab)
  const texts = () => Promise.all(elements.map((element) => element.textContent()))
  expect(await texts()).toEqual(REAL_TASKS.map(({ id, title }) => `${id} ${title}`))
})

for (const typedBy of ['the temporary key', 'the key of the row in a list']) {
  test(`a text field loses no letter across the replacement, when typed by ${typedBy}`, async ({
    openPlanner,
    server,
    client,
  }) => {
    const [leader, tab] = [await openPlanner(), await openPlanner()]
    const temporary = await insertHeldList(server, tab)
    const typist = await tab.page.evaluateHandle(
      async ({ temporary, byTemporaryKey }) => {
        const [all, one] = [lists.query(), lists.query({ where: { id: temporary } })]
        const typist = { text: 'Shopping', wrong: [] as string[], isDone: false }
        const check = () => {
          for (const [name, query] of Object.entries({ all, one })) {
            const shown = query.current.rows[0]?.name
            if (shown !== typist.text) typist.wrong.push(`${name} showed ${shown} for ${typist.text}`)
          }
        }
        const type = () => {
          typist.text = `${Number.parseInt(typist.text, 10) + 1 || 1}`
          const key = byTemporaryKey ? temporary : (all.current.rows[0]?.id as number)
          const written = lists.update(key, { name: typist.text }, { coalesce: true })
          check()
          return written
        }
        await Promise.all([all, one].map((query) => new Promise((resolve) => query.subscribe(resolve))))
        for (const query of [all, one]) query.subscribe(check)
        // One letter falls on the very moment of the replacement, and the others before and after it.
        const stop = all.subscribe(({ rows }) => {
          if (rows[0]?.id === temporary) return
          stop()
          void type()
        })
        const keepTyping = async () => {
          while (one.current.rows[0]?.id === temporary) await type()
          await type()
          typist.isDone = true
        }
        void keepTyping()
        return typist
      },
      { temporary, byTemporaryKey: typedBy === 'the temporary key' },
    )
    await server.release()
    await eventually(() => typist.evaluate(({ isDone }) => isDone)).toBe(true)
    await drain(server, leader)
    const { text, wrong } = await typist.jsonValue()
    expect(wrong).toEqual([])
    expect(await select(client, 'SELECT name FROM lists')).toEqual([[text]])
  })
}

test('a letter stays if it is stored before its query has been asked again', async ({
  openPlanner,
  server,
}) => {
  const [leader, tab] = [await openPlanner(), await openPlanner()]
  const temporary = await insertHeldList(server, leader)
  const inLeader = await watch(leader, 'lists')
  const field = await watch(tab, 'lists', { where: { id: temporary } })
  let isBusy = false
  const onReplaced = await holdRequests(tab.page, '**/?until=replaced', () => {
    isBusy = true
  })
  const onStored = await holdRequests(tab.page, '**/?until=stored')
  // The page hears of the real key, and of the update's answer, only once both have happened.
  const typed = tab.run(async (key) => {
    const stayBusy = (until: string) => {
      const blocking = new XMLHttpRequest()
      blocking.open('GET', `?until=${until}`, false)
      blocking.send()
    }
    stayBusy('replaced')
    const written = lists.update(key, { name: 'Typed' })
    // The update leaves the page in a microtask.
    await null
    stayBusy('stored')
    await written
  }, temporary)
  await eventually(() => isBusy).toBe(true)
  await server.release()
  await eventually(() => inLeader.last?.rows).toMatchObject([{ id: LIST_ID }])
  onReplaced()
  await eventually(() => inLeader.last?.rows).toMatchObject([{ name: 'Typed' }])
  onStored()
  await typed
  await field.shows([{ id: LIST_ID, name: 'Typed', owner: 'the server' }])
  expect(history(field, 'name')).toEqual([['Shopping'], ['Typed']])
})
