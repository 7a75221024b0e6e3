// Serves notes as Server-Sent Events. Run as a script, it adds a note every second.

import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { fileURLToPath } from 'node:url'

/** @import { Note, Update } from './notes.js' */

/** Starts a server on loopback. It can resume a client from any of its last `keep` updates. */
export async function serveNotes({ port = 0, keep = 100 } = {}) {
  /** @type {Map<number, Note>} */
  const notes = new Map()
  /** @type {Set<import('node:http').ServerResponse>} */
  const clients = new Set()
  // Cursors are random, so that one from before a restart is never taken for a new one.
  /** @type {Update[]} */
  let log = [{ cursor: randomUUID(), snapshot: false, put: [], remove: [] }]

  /** @type {(client: import('node:http').ServerResponse, update: Update) => void} */
  const send = (client, update) => {
    client.write(`id: ${update.cursor}\ndata: ${JSON.stringify(update)}\n\n`)
  }

  const http = createServer((request, client) => {
    // A browser that reconnects by itself repeats the URL, and names its last event in a header.
    const query = new URLSearchParams(request.url?.split('?')[1])
    const after = request.headers['last-event-id'] ?? query.get('after')
    client.writeHead(200, {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store',
      'access-control-allow-origin': '*',
    })
    client.write('retry: 500\n\n')
    const known = log.findIndex((update) => update.cursor === after)
    if (known >= 0) {
      for (const update of log.slice(known + 1)) send(client, update)
    } else {
      send(client, { cursor: log.at(-1)?.cursor ?? '', snapshot: true, put: [...notes.values()], remove: [] })
    }
    clients.add(client)
    client.on('close', () => clients.delete(client))
  })
  await once(http.listen(port, '127.0.0.1'), 'listening')
  const address = /** @type {import('node:net').AddressInfo} */ (http.address())

  return {
    url: `http://127.0.0.1:${address.port}/`,
    http,
    /** @type {(put: Note[], remove?: number[]) => void} */
    write(put, remove = []) {
      for (const note of put) notes.set(note.id, note)
      for (const id of remove) notes.delete(id)
      const update = { cursor: randomUUID(), snapshot: false, put, remove }
      log = [...log, update].slice(-keep)
      for (const client of clients) send(client, update)
    },
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const server = await serveNotes({ port: 3002 })
  console.log(`Notes are at ${server.url}`)
  let id = 0
  setInterval(() => server.write([{ id: ++id, text: new Date().toISOString() }], [id - 10]), 1000)
}
