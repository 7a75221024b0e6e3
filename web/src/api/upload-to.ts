// The browser's end of the upload handlers. docs/reference/uploads.md has the format.

import { checkOptions, isPlainObject } from '../base/check.js'
import { showValue, TabstepError, WriteRejected } from '../base/errors.js'
import type { UploadBatch } from '../bridge/uploader.js'
import { checkHeadersOption, type HeadersOption, isEndpoint, readHeaders } from './request-options.js'
import type { UploadResult } from './upload-body.js'
import { type ColumnNames, toNameColumn, withAppNames, withServerNames } from './upload-names.js'

export interface UploadToOptions {
  /** A function is asked before each request. */
  headers?: HeadersOption | undefined
  /** Postgres's names for the declared columns, where they differ: a map for each collection, or a function such as `snakeCase`. */
  columnNames?: ColumnNames | undefined
}

type Outcome = UploadResult | { rejected: string }

const CALLER = 'uploadTo()'

/** Returns an `uploadBatch` that posts to one of tabstep's upload handlers, or to `tabstep-dev`. */
export function uploadTo(url: string | URL, options: UploadToOptions = {}): UploadBatch {
  const invalid = (message: string) => new TabstepError('invalid-declaration', `${CALLER} ${message}`)
  if (!isEndpoint(url)) throw invalid(`needs a url, such as "/api/writes", not ${showValue(url)}`)
  checkOptions(options, ['headers', 'columnNames'], 'invalid-declaration', CALLER)
  const { headers, columnNames = {} } = options
  checkHeadersOption(headers, CALLER)
  const nameColumn = toNameColumn(columnNames)
  if (!nameColumn) {
    throw invalid("takes columnNames as a function, or by collection, as in { tasks: { dueAt: 'due_at' } }")
  }

  return async (writes, { signal }) => {
    if (!Array.isArray(writes)) throw invalid('sends batches, so give it as uploadBatch, not as upload')
    const response = await fetch(url, {
      method: 'POST',
      headers: await readHeaders(headers, CALLER),
      body: JSON.stringify(writes.map((write) => withServerNames(write, nameColumn))),
      signal,
    })
    const text = await response.text()
    if (!response.ok) throw new Error(`${withoutQuery(url)} answered ${response.status}: ${text}`)
    return parseOutcomes(text).map((outcome, i) => {
      if ('rejected' in outcome) return new WriteRejected(outcome.rejected)
      return withAppNames(outcome, writes[i]?.ops ?? [], nameColumn)
    })
  }
}

/** A query may hold a token, and an upload's error is shown in every tab. */
function withoutQuery(url: string | URL): string {
  return `${url}`.replace(/\?.*/s, '')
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
