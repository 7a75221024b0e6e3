// Carries out the requests of the sources in Go. internal/source/http.go is the other side.

import { explainCspBlock } from '../bridge/load-failures.js'
import type { HttpRequest, HttpResponse } from '../bridge/protocol.js'
import { recordMultiplexedOrigins, withConnection } from './connections.js'

/** What Go is told of a response. The head has its status and headers, or says why there is none. */
export interface Report {
  head: HttpResponse
  body: Uint8Array[]
}

type OnReport = (report: Report) => void

/** How often to report that a body is still coming, so that the request does not time out. */
const PROGRESS_MS = 1000

/** Calls `onReport` as the response comes, and a last time when it is whole or has failed. */
export async function sendRequest(
  request: HttpRequest,
  maxBytes: number,
  signal: AbortSignal,
  onReport: OnReport,
): Promise<void> {
  let last: Report | undefined
  try {
    last = await withConnection(request, signal, () => readResponse(request, maxBytes, signal, onReport))
  } catch (error) {
    const cspBlock = await explainCspBlock('connect-src', request.url)
    last = { head: { failure: cspBlock ?? `${error}` }, body: [] }
  }
  recordMultiplexedOrigins()
  // With no report, no connection was free.
  onReport(last ?? { head: { noConnection: true }, body: [] })
}

async function startFetch({ url, headers = {}, body }: HttpRequest, signal: AbortSignal): Promise<Response> {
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

/** Returns the last report. An event stream's body is passed on as it comes, and any other when it is whole. */
async function readResponse(
  request: HttpRequest,
  maxBytes: number,
  signal: AbortSignal,
  onReport: OnReport,
): Promise<Report> {
  const response = await startFetch(request, signal)
  const head = { status: response.status, header: readHeaders(response) }
  const reportProgress = (body: Uint8Array[]) => onReport({ head: { ...head, partial: true }, body })
  const isEventStream = response.ok && head.header['content-type']?.startsWith('text/event-stream')
  const reader = response.body?.getReader()
  const chunks: Uint8Array[] = []
  let size = 0
  let reportedAt = performance.now()
  reportProgress([])
  while (reader) {
    const { value: chunk } = await reader.read()
    if (!chunk) break
    if (isEventStream) {
      reportProgress([chunk])
      continue
    }
    chunks.push(chunk)
    size += chunk.length
    if (size > maxBytes) {
      await reader.cancel()
      return { head: { tooLarge: true }, body: [] }
    }
    if (performance.now() - reportedAt > PROGRESS_MS) {
      reportedAt = performance.now()
      reportProgress([])
    }
  }
  return { head, body: chunks }
}

/** Browsers read a header's bytes as Latin-1, but the column names in `electric-schema` are UTF-8. */
function readHeaders({ headers }: Response): Record<string, string> {
  const decode = (text: string) => new TextDecoder().decode(Uint8Array.from(text, (c) => c.charCodeAt(0)))
  return Object.fromEntries([...headers].map(([name, value]) => [name, decode(value)]))
}
