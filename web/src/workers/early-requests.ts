import { type HttpRequest, MAX_PREVIEW_BYTES } from '../bridge/protocol.js'
import { type Report, sendRequest } from './http.js'

interface EarlyRequest {
  controller: AbortController
  ended: Promise<void>
  /** What has been reported so far. */
  reports: Report[]
  onReport(report: Report): void
}

/**
 * The requests that the page expects the previewer to make first. They are sent while the module
 * loads, and the previewer gets the response if it does ask for the same.
 */
export class EarlyRequests {
  readonly #byAddress = new Map<string, EarlyRequest>()

  start(request: HttpRequest): void {
    const controller = new AbortController()
    const reports: Report[] = []
    const early: EarlyRequest = {
      controller,
      reports,
      onReport: (report) => void reports.push(report),
      ended: sendRequest(request, MAX_PREVIEW_BYTES, controller.signal, (report) => early.onReport(report)),
    }
    this.#byAddress.set(addressOf(request), early)
  }

  /** Does as `sendRequest` does, but with an early response if there is one. */
  readonly send: typeof sendRequest = async (request, maxBytes, signal, onReport) => {
    const early = this.#byAddress.get(addressOf(request))
    if (!early) return sendRequest(request, maxBytes, signal, onReport)
    this.#byAddress.delete(addressOf(request))
    signal.addEventListener('abort', () => early.controller.abort())
    // Go is calling, and must return before it is called back.
    await Promise.resolve()
    early.onReport = onReport
    for (const report of early.reports) onReport(report)
    await early.ended
  }
}

/** Two spellings of one request have the same address. */
function addressOf({ url }: HttpRequest): string {
  const address = new URL(url)
  address.searchParams.delete('cache-buster')
  address.searchParams.sort()
  return address.href
}
