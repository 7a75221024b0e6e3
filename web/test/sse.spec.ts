// The example in web/examples/sse.

import { serveNotes } from '../examples/sse/server.mjs'
import { eventually, expect, test } from './fixture/index.js'
import type { Tab } from './fixture/tab.js'

const note = (id: number, text = `note ${id}`) => ({ id, text })

test('the example feeds three tabs from one stream, resumes, and replaces a lost past', async ({ visit }) => {
  const server = await serveNotes({ keep: 3 })
  const streams: { url: string | undefined; lastEvent: unknown; open: boolean }[] = []
  server.http.on('request', ({ url, headers }, response) => {
    const stream = { url, lastEvent: headers['last-event-id'], open: true }
    streams.push(stream)
    response.on('close', () => Object.assign(stream, { open: false }))
  })
  const connect = async (tab: Tab) => {
    await tab.run(async (url) => {
      const db = await tabstep.open({ name: 'test', collections: { notes: notes(url) } })
      Object.assign(globalThis, { db, items: db.collections.notes })
    }, server.url)
    return { tab, list: await tab.watch() }
  }
  try {
    server.write([note(1), note(2)])
    const [first, second, third] = [
      await connect(await visit()),
      await connect(await visit()),
      await connect(await visit()),
    ]
    for (const { list } of [first, second, third]) await list.shows([note(1), note(2)])
    server.write([note(3)], [1])
    for (const { list } of [first, second, third]) await list.shows([note(2), note(3)])
    expect(streams).toEqual([{ url: '/', open: true }])

    await test.step('the next owner resumes from the stored cursor', async () => {
      const cursor = JSON.parse((await first.tab.status()).position ?? '')
      await first.tab.run(() => db.close())
      server.write([note(2, 'edited')])
      await third.list.shows([note(2, 'edited'), note(3)])
      await eventually(() => streams).toEqual([
        { url: '/', open: false },
        { url: `/?after=${cursor}`, open: true },
      ])
      // A snapshot would have brought both notes again.
      await third.tab.reaches({ received: 5 })
    })

    await test.step('a lost connection is made again', async () => {
      server.http.closeAllConnections()
      server.write([], [3])
      await third.list.shows([note(2, 'edited')])
      expect(streams.at(-1)).toMatchObject({ lastEvent: expect.any(String), open: true })
    })

    await test.step('a cursor that the server has forgotten brings a replacement', async () => {
      await Promise.all([second.tab.close(), third.tab.close()])
      await eventually(() => streams.filter((stream) => stream.open)).toEqual([])
      for (const id of [3, 4, 5, 6]) server.write([note(id)], [id - 1])
      const { list } = await connect(first.tab)
      await list.shows([note(6)])
      expect(streams.at(-1)?.url).toMatch(/after=/)
      expect(list.seen.filter(({ rows, complete }) => rows.length !== 1 || !complete)).toEqual([])
    })
  } finally {
    server.http.close()
    server.http.closeAllConnections()
  }
})
