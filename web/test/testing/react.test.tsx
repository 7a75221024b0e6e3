// @vitest-environment jsdom

import { act, cleanup, fireEvent, render, screen } from '@testing-library/react'
import { openTest, type TestKit } from 'tabstep/testing'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { App } from './app/app.js'
import { collections } from './app/schema.js'

let kit: TestKit<typeof collections>

vi.mock('./app/db.js', () => ({
  get db() {
    return kit.db
  },
}))

const consoleErrors = vi.spyOn(console, 'error')

beforeEach(async () => {
  // React then warns of an update that no act() covers.
  Object.assign(globalThis, { IS_REACT_ACT_ENVIRONMENT: true })
  kit = await openTest({ collections, seed: { tasks: [{ title: 'Sweep' }] } })
})

afterEach(async () => {
  cleanup()
  await kit.close()
  vi.useRealTimers()
  expect(consoleErrors).not.toHaveBeenCalled()
})

const checkbox = () => screen.getByLabelText<HTMLInputElement>('Sweep')

async function renderApp() {
  render(<App />)
  await act(kit.settled)
}

test("a component shows the seed, and then the server's changes", async () => {
  await renderApp()
  expect(checkbox().checked).toBe(false)
  await act(() => kit.server.insert('tasks', { title: 'Mop' }))
  expect(screen.getAllByRole('checkbox')).toHaveLength(2)
  expect(screen.getByRole('status').textContent).toBe('2 in all, 0 unsent')
})

test('a click shows at once, waits while offline, and is rolled back when it is rejected', async () => {
  await renderApp()
  await act(() => kit.server.setOffline())
  fireEvent.click(checkbox())
  expect(checkbox().checked).toBe(true)
  await act(kit.settled)
  expect(screen.getByRole('status').textContent).toBe('1 in all, 1 unsent')

  kit.server.rejectNext()
  await act(() => kit.server.setOffline(false))
  expect(checkbox().checked).toBe(false)
})

test("fake timers and a fake date stop nothing, and the database sets no timer in the test's realm", async () => {
  vi.useFakeTimers({ now: 0 })
  const { db, server, settled, close } = await openTest({ collections })
  await db.collections.tasks.insert({ title: 'Mop' })
  await settled()
  expect(vi.getTimerCount()).toBe(0)
  expect(server.rows('tasks')).toMatchObject([{ title: 'Mop' }])
  await close()
})

test("bytes of Node's realm and of jsdom's are both taken", async () => {
  const { tasks } = kit.db.collections
  await tasks.insert({ title: 'a', icon: new TextEncoder().encode('a') })
  await tasks.insert({ title: 'b', icon: Uint8Array.of(98) })
  await kit.settled()
  const rows = await tasks.query({ where: { icon: { ne: null } }, orderBy: { title: 'asc' } }).once()
  expect(rows.map(({ icon }) => icon)).toEqual([Uint8Array.of(97), Uint8Array.of(98)])
  expect(await kit.db.sql`select hex(${Buffer.from('a')}) as text`.once()).toEqual([{ text: '61' }])
})

test('a database adds no global, and uses nothing of the page', async () => {
  const globalsBefore = Reflect.ownKeys(globalThis)
  const uses = [
    vi.spyOn(window, 'addEventListener'),
    vi.spyOn(document, 'addEventListener'),
    vi.spyOn(Storage.prototype, 'getItem'),
    vi.spyOn(Storage.prototype, 'removeItem'),
    vi.spyOn(globalThis, 'fetch'),
  ]
  const { db, close } = await openTest({ collections })
  await (await db.collections.tasks.insert({ title: 'Mop' })).confirmed
  await db.collections.tasks.query().once()
  await close()
  for (const use of uses) expect(use).not.toHaveBeenCalled()
  expect(Reflect.ownKeys(globalThis)).toEqual(globalsBefore)
  for (const global of ['Go', 'tabstepWorker', 'Worker']) expect(globalThis).not.toHaveProperty(global)
})
