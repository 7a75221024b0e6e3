import { act, fireEvent, screen, waitFor, within } from '@testing-library/react'
import { expect, test } from 'vitest'
import { MAX_FILE_BYTES } from '../limits.mjs'
import { GENERAL, HELLO, ORDERS, renderChat } from './render-chat.js'

// The waits below end on a condition. This only bounds how long a failure takes to show.
const PATIENT = { timeout: 30_000 }
const eventually = (check: () => void) => waitFor(check, PATIENT)

const bodies = () => [...document.querySelectorAll('main .body')].map((body) => body.textContent)
const status = () => screen.getByRole('status').textContent

function type(label: string, value: string) {
  fireEvent.change(screen.getByLabelText(label), { target: { value } })
}

function submit(label: string, value: string) {
  type(label, value)
  fireEvent.submit(screen.getByLabelText(label))
}

function attach(file: File) {
  fireEvent.change(screen.getByLabelText('Attach'), { target: { files: [file] } })
}

test("another user's message shows with its author, reactions and replies", async () => {
  const { server } = await renderChat({ channel: GENERAL })
  const inChannel = { channel_id: GENERAL }
  await act(() =>
    server.insert('reactions', { ...inChannel, message_id: HELLO, user_id: 'ben', emoji: '👍' }),
  )
  await act(() =>
    server.insert('messages', { ...inChannel, parent_id: HELLO, author_id: 'ben', body: 'Me again' }),
  )

  expect(bodies()).toEqual(['Hello'])
  const message = within(screen.getByRole('article'))
  expect(message.queryByText('Ben Sample')).not.toBeNull()
  expect(message.queryByRole('button', { name: '👍 1', pressed: false })).not.toBeNull()
  expect(message.queryByRole('link', { name: '1 reply' })).not.toBeNull()
})

test('opening a channel clears its unread count', async () => {
  const { server } = await renderChat({})
  fireEvent.click(screen.getByRole('link', { name: '# orders 3' }))

  await eventually(() =>
    expect(server.get('read_marks', { channel_id: ORDERS, user_id: 'ann' })?.number).toBe(100),
  )
  await screen.findByRole('link', { name: '# orders' }, PATIENT)
  expect(screen.queryByRole('link', { name: '# general 1' })).not.toBeNull()
})

test('a jump into history shows a page on each side of the moment', async () => {
  await renderChat({ channel: ORDERS, at: '2025-02-19T00:00:00Z' })
  await eventually(() => expect(bodies()).toEqual(Array.from({ length: 60 }, (_, i) => `Order ${20 + i}`)))
})

test("offline claps add to somebody else's, and a topic's keystrokes are one write", async () => {
  const { server, settled } = await renderChat({ channel: GENERAL })
  await act(() => server.setOffline())
  fireEvent.click(screen.getByRole('button', { name: '👏' }))
  for (const topic of ['B', 'Br', 'Bread']) type('Topic', topic)
  await act(() => server.update('messages', HELLO, { claps: 5 }))
  await act(() => server.setOffline(false))
  await act(settled)

  expect(screen.queryByRole('button', { name: '👏 6' })).not.toBeNull()
  const topics = server.uploads
    .flatMap(({ ops }) => ops)
    .filter(({ collection }) => collection === 'channels')
  expect(topics.map(({ values }) => values)).toEqual([{ topic: 'Bread' }])
})

test('a channel that is made offline takes its message to its serial key', async () => {
  const { server } = await renderChat({})
  await act(() => server.setOffline())
  submit('New channel', 'cakes')
  await screen.findByLabelText('Message #cakes', {}, PATIENT)
  submit('Message #cakes', 'First cake')
  await eventually(() => expect(status()).toBe('Offline · 2 unsent'))

  await act(() => server.setOffline(false))
  await eventually(() => expect(location.hash).toBe('#channel=3'))
  expect(server.rows('messages').at(-1)).toMatchObject({ channel_id: 3, body: 'First cake' })
  await eventually(() => expect(bodies()).toEqual(['First cake']))
})

test('a rejected message leaves the channel, and its text shows until it is dismissed', async () => {
  const { server, settled } = await renderChat({ channel: GENERAL })
  server.rejectNext('You are not a member.')
  submit('Message #general', 'Too late')
  await act(settled)
  expect(bodies()).toEqual(['Hello'])
  expect(screen.getByRole('alert').textContent).toContain('“Too late” was not saved. You are not a member.')

  fireEvent.click(screen.getByRole('button', { name: 'Dismiss' }))
  await act(settled)
  expect(screen.queryByRole('alert')).toBeNull()
})

test("a file's bytes stay out of its message's upload, and a file that is too large is refused", async () => {
  const { db, server } = await renderChat({ channel: GENERAL })
  attach(new File([new Uint8Array(MAX_FILE_BYTES + 1)], 'film.mp4'))
  expect(screen.getByRole('alert').textContent).toContain('film.mp4 is too large')

  attach(new File(['rye'], 'recipe.txt'))
  submit('Message #general', 'Here')
  await eventually(() =>
    expect(server.rows('messages').at(-1)?.attachment).toEqual({ name: 'recipe.txt', size: 3 }),
  )
  expect(server.uploads.at(-1)?.ops.map(({ collection }) => collection)).toEqual(['messages'])
  const [file] = await db.collections.unsent_files.query().once()
  expect(new TextDecoder().decode(file?.bytes)).toBe('rye')
})

test('an address that names no channel, moment or thread does no harm', async () => {
  await renderChat({ channel: GENERAL, at: '2025-99', thread: 'nonsense' })
  expect(bodies()).toEqual(['Hello'])
  location.hash = '#channel=99'
  await screen.findByText('There is no such channel in your workspaces.', {}, PATIENT)
})
