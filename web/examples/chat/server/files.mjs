// The bytes of attachments, which travel apart from writes. A real app would keep them in object storage.

/** @import { IncomingMessage, ServerResponse } from 'node:http' */
/** @import { Pool } from 'pg' */
import { buffer } from 'node:stream/consumers'
import { MAX_FILE_BYTES } from '../limits.mjs'

/** @typedef {{ pool: Pool, user: string, messageId: string }} FileCall */

const READABLE_MESSAGE = `
  SELECT messages.* FROM messages
  JOIN channels ON channels.id = channel_id
  JOIN memberships USING (workspace_id)
  WHERE messages.id = $1 AND memberships.user_id = $2`

/** @type {(call: FileCall, request: IncomingMessage, response: ServerResponse) => Promise<unknown>} */
export async function receiveFile({ pool, user, messageId }, request, response) {
  const fits = Number(request.headers['content-length']) <= MAX_FILE_BYTES
  if (!fits) return response.writeHead(413).end(`A file needs a length of at most ${MAX_FILE_BYTES} bytes.`)

  const { rows } = await pool.query(READABLE_MESSAGE, [messageId, user])
  const isExpected = rows[0]?.author_id === user && rows[0].attachment
  if (!isExpected) return response.writeHead(403).end('No message of yours has that attachment.')

  // An upload is repeated if its answer was lost. The flag tells every member, through the messages' shape.
  await pool.query(
    `WITH stored AS (INSERT INTO files VALUES ($1, $2) ON CONFLICT DO NOTHING)
     UPDATE messages SET file_arrived = true WHERE id = $1`,
    [messageId, await buffer(request)],
  )
  return response.writeHead(204).end()
}

/** @type {(call: FileCall, response: ServerResponse) => Promise<unknown>} */
export async function sendFile({ pool, user, messageId }, response) {
  const readableFile = `SELECT bytes FROM files JOIN (${READABLE_MESSAGE}) message ON message.id = message_id`
  const { rows } = await pool.query(readableFile, [messageId, user])
  if (!rows[0]) return response.writeHead(404).end('There is no such file in your workspaces.')
  // With this type a browser saves the file, and never runs it as a page of the app.
  const headers = { 'content-type': 'application/octet-stream', 'cache-control': 'no-store' }
  return response.writeHead(200, headers).end(rows[0].bytes)
}
