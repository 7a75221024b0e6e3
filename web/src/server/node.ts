// Serves a handler of `Request`s from node:http, or from a framework that is built on it.

/** The part of an `IncomingMessage` that the adapter uses. */
export interface NodeRequest extends AsyncIterable<Uint8Array> {
  method?: string | undefined
  url?: string | undefined
  headers: Record<string, string | string[] | undefined>
  readableDidRead: boolean
  socket: object
}

/** The part of a `ServerResponse` that the adapter uses. */
export interface NodeResponse {
  statusCode: number
  setHeader(name: string, value: string): unknown
  end(body: string): unknown
}

/**
 * Makes an upload handler into a listener for node:http, or a route of Express. Mount it ahead of any body
 * parser. `authenticate` gets Node's own request as its second argument, with whatever middleware has put on it.
 */
export function toNodeListener<Incoming extends NodeRequest>(
  handler: (request: Request, incoming: Incoming) => Promise<Response>,
): (incoming: Incoming, outgoing: NodeResponse) => Promise<void> {
  return async (incoming, outgoing) => {
    try {
      const response = await handler(toRequest(incoming), incoming)
      const text = await response.text()
      outgoing.statusCode = response.status
      response.headers.forEach((value, name) => {
        outgoing.setHeader(name, value)
      })
      outgoing.end(text)
    } catch (error) {
      // Node would end the process if its listener rejected.
      console.error('tabstep upload:', error)
      outgoing.statusCode = 503
      outgoing.end('try again later')
    }
  }
}

function toRequest(incoming: NodeRequest): Request {
  const { method = 'POST', url = '/' } = incoming
  const headers = new Headers()
  for (const [name, values = []] of Object.entries(incoming.headers)) {
    // HTTP/2 lists pseudo-headers such as ":path", which Headers refuses.
    if (name.startsWith(':')) continue
    for (const value of [values].flat()) headers.append(name, value)
  }
  const scheme = 'encrypted' in incoming.socket ? 'https' : 'http'
  const host = incoming.headers.host ?? incoming.headers[':authority'] ?? 'localhost'
  const body = method === 'GET' || method === 'HEAD' ? null : bodyOf(incoming)
  // Node demands `duplex` with a streamed body, and the DOM's types lack it.
  const init: RequestInit & { duplex: 'half' } = { method, headers, body, duplex: 'half' }
  return new Request(`${scheme}://${host}${url}`, init)
}

function bodyOf(incoming: NodeRequest): ReadableStream<Uint8Array> {
  const wasRead = incoming.readableDidRead
  const chunks = incoming[Symbol.asyncIterator]()
  return new ReadableStream(
    {
      async pull(controller) {
        if (wasRead)
          throw new Error('the body of the upload is gone; mount its route ahead of any body parser')
        const { done, value } = await chunks.next()
        if (done) controller.close()
        else controller.enqueue(value)
      },
    },
    // Nothing is read ahead, so Node itself discards a body that the handler does not ask for.
    { highWaterMark: 0 },
  )
}
