// Reads a request's body, and the outer fields of each write in it.

import { isObject } from './json.js'
import { Refusal } from './refusal.js'

export const MAX_BODY_BYTES = 1 << 20
const MAX_ID_BYTES = 200

/** A write whose id can be recorded. Its other fields are still as the client sent them. */
export interface Write {
  version: 1 | 2
  id: string
  ops: unknown[]
  meta: unknown
  action: unknown
  args: unknown
}

/** A body's JSON, or else why it cannot be read, and whether to say so as the one outcome of a batch. */
export type Body = { json: unknown } | { refusal: string; isBatch: boolean }

export async function readBody(request: Request): Promise<Body> {
  // An empty body would be refused, and so a mistake of the server would cost the user a write.
  if (request.bodyUsed) throw new Error('the body of the upload has been read already; read a clone of it')
  const { start, size } = await readStart(request)
  if (size > MAX_BODY_BYTES) {
    const isBatch = /^\s*\[/.test(new TextDecoder().decode(start))
    return { refusal: `the write is larger than ${MAX_BODY_BYTES} bytes`, isBatch }
  }
  try {
    return { json: JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(start)) }
  } catch (error) {
    return { refusal: `cannot read the JSON body: ${(error as Error).message}`, isBatch: false }
  }
}

/** Keeps only the start of a large body. It reads the rest too, since a client that is cut off retries for ever. */
async function readStart(request: Request): Promise<{ start: ArrayBuffer; size: number }> {
  const chunks: BlobPart[] = []
  let size = 0
  const reader = request.body?.getReader()
  while (reader) {
    const { done, value } = await reader.read()
    if (done) break
    if (size <= MAX_BODY_BYTES) chunks.push(value)
    size += value.byteLength
  }
  return { start: await new Blob(chunks).arrayBuffer(), size }
}

export function parseWrite(body: unknown): Write {
  if (!isObject(body)) throw new Refusal('a write must be a JSON object: {v, id, meta, ops}')
  const { v: version, id, ops, meta = null, action, args } = body
  if (version !== 1 && version !== 2) throw new Refusal('the body is not a write of version 1 or 2')
  if (typeof id !== 'string' || id === '' || id.length > MAX_ID_BYTES || /\p{Cc}/u.test(id)) {
    throw new Refusal(`id must be printable text of 1 to ${MAX_ID_BYTES} bytes`)
  }
  if (!Array.isArray(ops)) throw new Refusal('ops is missing, or is not an array')
  if (/[^!-~]/.test(id)) throw new Refusal('id must be ASCII, without spaces')
  return { version, id, ops, meta, action, args }
}
