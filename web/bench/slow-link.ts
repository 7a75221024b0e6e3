import { once } from 'node:events'
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { createGzip } from 'node:zlib'

const BYTES_PER_MS = 10_000_000 / 8 / 1000
export const ROUND_TRIP_MS = 40

/** Responses take turns on the link in pieces of this size. */
const PIECE_BYTES = 16 * 1024

/** A timer fires late. The link makes up for so much of that, or it would be slower than it claims. */
const CATCH_UP_MS = 5

/**
 * A proxy that puts 10 Mbit/s and a round trip, usually of 40 ms, between the browser and a server. The browser's
 * own throttling would miss the requests of workers. It compresses JSON, as the host of a real shape does.
 */
export class SlowLink {
  readonly #target: string
  readonly #roundTripMs: number
  readonly #server: Server
  /** When the link will have sent all that it has been given. */
  #freeAt = 0

  static async start(target: string, roundTripMs = ROUND_TRIP_MS): Promise<SlowLink> {
    const link = new SlowLink(target, roundTripMs)
    await once(link.#server.listen(0, '127.0.0.1'), 'listening')
    return link
  }

  private constructor(target: string, roundTripMs: number) {
    this.#roundTripMs = roundTripMs
    this.#target = target
    this.#server = createServer((asked, answer) => this.#relay(asked, answer).catch(() => answer.destroy()))
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
  }

  stop(): void {
    this.#server.close()
    this.#server.closeAllConnections()
  }

  async #relay(asked: IncomingMessage, answer: ServerResponse): Promise<void> {
    const hungUp = new AbortController()
    answer.on('close', () => hungUp.abort())
    await sleep(this.#roundTripMs / 2)
    const { method, headers } = asked
    const forwarded = request(this.#target + asked.url, { method, headers, signal: hungUp.signal })
    // Nothing waits for an error that comes after the response has begun.
    forwarded.on('error', () => answer.destroy())
    asked.pipe(forwarded)
    const [response] = (await once(forwarded, 'response')) as [IncomingMessage]
    await sleep(this.#roundTripMs / 2)

    const status = response.statusCode as number
    const pace = (body: AsyncIterable<Buffer>) => this.#pace(body)
    const isJson = status === 200 && !!response.headers['content-type']?.startsWith('application/json')
    if (!isJson) return pipeline(response, pace, answer.writeHead(status, response.headers))
    const { 'content-length': _, ...others } = response.headers
    answer.writeHead(status, { ...others, 'content-encoding': 'gzip' })
    return pipeline(response, createGzip(), pace, answer)
  }

  async *#pace(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      for (let from = 0; from < chunk.length; from += PIECE_BYTES) {
        const piece = chunk.subarray(from, from + PIECE_BYTES)
        this.#freeAt = Math.max(this.#freeAt, performance.now() - CATCH_UP_MS) + piece.length / BYTES_PER_MS
        await sleep(this.#freeAt - performance.now())
        yield piece
      }
    }
  }
}
