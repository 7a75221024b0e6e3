// Live requests through the Worker in workerd.

import { eventually, expect } from '../fixture/index.js'
import { note, notesOf, stored, test } from './fixture.js'
import { bearer } from './settings.js'

test('a long poll waits at Electric until there is a change', async ({ follow, electric }) => {
  const tab = await follow('a', bearer({ sub: 'a' }))
  const watch = await tab.watch()
  await electric.reached('live')
  await electric.change('notes', { op: 'insert', row: stored(note(6, 'a')) })
  await watch.shows([...notesOf('a'), note(6, 'a')])
  expect((await electric.requests()).filter(({ live }) => live)[0]).toMatchObject({ status: 200, changes: 1 })
})

test('events arrive one by one on an open stream', async ({ visit, ask, workerd, electric }) => {
  const headers = bearer({ sub: 'a' })
  const head = (await ask('offset=now', { headers })).headers
  const query = `offset=${head['electric-offset']}&handle=${head['electric-handle']}&live=true&live_sse=true`
  const tab = await visit()
  const stream = await tab.page.evaluateHandle(
    async ([url, headers]) => {
      const response = await fetch(url, { headers })
      const state = { type: response.headers.get('content-type'), text: '', ended: false }
      const sink = new WritableStream({
        write(text) {
          state.text += text
        },
      })
      response.body
        ?.pipeThrough(new TextDecoderStream())
        .pipeTo(sink)
        .finally(() => (state.ended = true))
      return state
    },
    [`${workerd.url}/shapes/notes?${query}`, headers] as const,
  )

  for (const id of [6, 8]) {
    await electric.change('notes', { op: 'insert', row: stored(note(id + 1, 'b')) })
    await electric.change('notes', { op: 'insert', row: stored(note(id, 'a')) })
    await eventually(() => stream.jsonValue()).toEqual({
      type: expect.stringMatching(/^text\/event-stream/),
      text: expect.stringMatching(new RegExp(`"id":"${id}".*up-to-date`, 's')),
      ended: false,
    })
  }
  expect((await stream.jsonValue()).text).not.toMatch(/"owner":"b"|hidden/)
})

test('tabstep follows the shape over one event stream', async ({ follow, electric }) => {
  const tab = await follow('a', bearer({ sub: 'a' }), { liveSse: true })
  const watch = await tab.watch()
  const streams = async () => (await electric.requests()).filter(({ live }) => live).map(({ query }) => query)
  await eventually(streams).toHaveLength(1)

  const rows = notesOf('a')
  for (const row of [note(6, 'a'), note(7, 'a')]) {
    await electric.change('notes', { op: 'insert', row: stored(row) })
    rows.push(row)
    await watch.shows(rows)
  }
  expect(await streams()).toEqual([expect.stringContaining('live_sse=true')])
})

test('a page can read retry-after', async ({ ask, electric }) => {
  await electric.fault('notes', 'status', { status: 503, retryAfter: '7' })
  const answer = await ask('offset=-1', { headers: bearer({ sub: 'a' }) })
  expect(answer).toMatchObject({ status: 503, headers: { 'retry-after': '7' } })
})
