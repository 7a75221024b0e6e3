// Carries out the Electric source's requests. electric/call.go is the other side.

import { policyProblem } from '../bridge/load-failures.js'
import { noteProtocols, withConnection } from './connections.js'

export interface HttpRequest {
  url: string
  headers?: Record<string, string>
  body?: string
  live?: boolean
}

type Hear = (head: object, body: Uint8Array[]) => void

/** How often a body that is still coming is reported, which keeps its deadline off. */
const PROGRESS_MS = 1000

/** Calls `hear` as the response comes, and a last time when it is whole or has failed. */
export async function send(
  request: HttpRequest,
  maxBytes: number,
  signal: AbortSignal,
  hear: Hear,
): Promise<void> {
  const last = await withConnection(request, signal, () => exchange(request, maxBytes, signal, hear)).catch(
    async (error): Promise<Parameters<Hear>> => [
      { failure: (await policyProblem('connect-src', request.url)) ?? `${error}` },
      [],
    ],
  )
  noteProtocols()
  const [head, body] = last ?? [{ crowded: true }, []]
  hear(head, body)
}

async function begin({ url, headers = {}, body }: HttpRequest, signal: AbortSignal): Promise<Response> {
  // The rows go to SQLite. A copy in the HTTP cache could only be stale, or another user's.
  const get = { headers, cache: 'no-store', signal } as const
  if (!body) return fetch(url, get)
  const post = (type: string) =>
    fetch(url, { ...get, method: 'POST', body, headers: { ...headers, 'content-type': type } })
  try {
    return await post('application/json')
  } catch (error) {
    if (new URL(url).origin === location.origin) throw error
    // A proxy may parse only what is called JSON, but Electric's own CORS preflight refuses that
    // content type. This one needs no preflight, and a subset is safe to ask for twice.
    return post('text/plain')
  }
}

async function exchange(
  request: HttpRequest,
  maxBytes: number,
  signal: AbortSignal,
  hear: Hear,
): Promise<Parameters<Hear>> {
  const response = await begin(request, signal)
  const head = { status: response.status, header: readHeaders(response) }
  const partial = { ...head, partial: true }
  const events = response.ok && head.header['content-type']?.startsWith('text/event-stream')
  const reader = response.body?.getReader()
  const chunks: Uint8Array[] = []
  let size = 0
  let told = performance.now()
  hear(partial, [])
  for (let read = await reader?.read(); read?.value; read = await reader?.read()) {
    if (events) {
      hear(partial, [read.value])
      continue
    }
    chunks.push(read.value)
    size += read.value.length
    if (size > maxBytes) {
      await reader?.cancel()
      return [{ tooLarge: true }, []]
    }
    if (performance.now() - told > PROGRESS_MS) {
      told = performance.now()
      hear(partial, [])
    }
  }
  return [head, chunks]
}

/** Browsers read a header's bytes as Latin-1, but the column names in `electric-schema` are UTF-8. */
function readHeaders({ headers }: Response): Record<string, string> {
  const decode = (text: string) => new TextDecoder().decode(Uint8Array.from(text, (c) => c.charCodeAt(0)))
  return Object.fromEntries([...headers].map(([name, value]) => [name, decode(value)]))
}
