// The browser's end of the upload handlers. docs/reference/uploads.md has the format.

import { checkOptions, isPlainObject } from '../base/check.js'
import { showValue, TabstepError, WriteRejected } from '../base/errors.js'
import type { UploadBatch } from '../bridge/uploader.js'
import { checkHeadersOption, type HeadersOption, isEndpoint, readHeaders } from './request-options.js'
import type { UploadResult } from './upload-body.js'
import { type NameColumn, withAppNames, withServerNames } from './upload-names.js'

export interface UploadToOptions {
  /** A function is asked before each request. */
  headers?: HeadersOption | undefined
  /** Gives Postgres's name for a declared column, as `snakeCase` does. Without it, the names are sent as they are. */
  columnNames?: NameColumn | undefined
}

type Outcome = UploadResult | { rejected: string }

const CALLER = 'uploadTo()'

/** Returns an `uploadBatch` that posts to one of tabstep's upload handlers, or to `tabstep-dev`. */
export function uploadTo(url: string | URL, options: UploadToOptions = {}): UploadBatch {
  const invalid = (message: string) => new TabstepError('invalid-declaration', `${CALLER} ${message}`)
  if (!isEndpoint(url)) throw invalid(`needs a url, such as "/api/writes", not ${showValue(url)}`)
  checkOptions(options, ['headers', 'columnNames'], 'invalid-declaration', CALLER)
  const { headers, columnNames = (column) => column } = options
  checkHeadersOption(headers, CALLER)
  if (typeof columnNames !== 'function') {
    throw invalid(`takes columnNames as a function, not ${showValue(columnNames)}`)
  }

  return async (writes, { signal }) => {
    if (!Array.isArray(writes)) throw invalid('sends batches, so give it as uploadBatch, not as upload')
    const response = await fetch(url, {
      method: 'POST',
      headers: await readHeaders(headers, CALLER),
      body: JSON.stringify(writes.map((write) => withServerNames(write, columnNames))),
      signal,
    })
    const text = await response.text()
    if (!response.ok) throw new Error(`the server answered ${response.status}: ${text}`)
    return parseOutcomes(text).map((outcome, i) => {
      if ('rejected' in outcome) return new WriteRejected(outcome.rejected)
      return withAppNames(outcome, writes[i]?.ops ?? [], columnNames)
    })
  }
}

/** Any other answer, such as a network's sign-in page, must be a failure. To take it for success would lose the writes. */
function parseOutcomes(text: string): Outcome[] {
  const message = `the server must answer with a list of outcomes in JSON, not with: ${text.slice(0, 200)}`
  let outcomes: unknown
  try {
    outcomes = JSON.parse(text)
  } catch {
    throw new Error(message)
  }
  if (!Array.isArray(outcomes) || !outcomes.every(isOutcome)) throw new Error(message)
  return outcomes
}

function isOutcome(value: unknown): value is Outcome {
  if (!isPlainObject(value)) return false
  return 'rejected' in value ? typeof value.rejected === 'string' : 'txid' in value
}
