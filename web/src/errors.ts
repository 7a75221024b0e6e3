import type { Fault } from './protocol.js'

export type ErrorCode =
  | 'aborted'
  | 'asset-failed'
  | 'bad-response'
  | 'closed'
  | 'internal'
  | 'invalid-declaration'
  | 'invalid-query'
  | 'invalid-value'
  | 'leader-stalled'
  | 'network'
  | 'outdated'
  | 'schema-mismatch'
  | 'server-error'
  | 'shape-refused'
  | 'source-failed'
  | 'stale'
  | 'storage-damaged'
  | 'storage-failed'
  | 'storage-full'
  | 'storage-unavailable'
  | 'store-lost'
  | 'too-large'
  | 'turn-held'
  | 'turn-timeout'
  | 'unauthorized'
  | 'unknown-column'
  | 'unsupported'

/** Every failure in tabstep. Branch on `code`; the message is for people. */
export class TabstepError extends Error {
  override readonly name = 'TabstepError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(`${code}: ${message}`, options)
    this.code = code
  }
}

export function toError(fault: Fault): TabstepError {
  return new TabstepError(fault.code, fault.message)
}

/** Describes what the app's own code threw. */
export function toFault(thrown: unknown, who: string): Fault {
  if (thrown instanceof TabstepError) {
    return { code: thrown.code, message: thrown.message.slice(`${thrown.code}: `.length) }
  }
  return { code: 'source-failed', message: `${who} threw ${thrown instanceof Error ? thrown : show(thrown)}` }
}

/** Writes any value briefly, for a message. */
export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value)
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'function') return 'a function'
  if (Array.isArray(value)) return 'an array'
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : 'a Date'
  return typeof value === 'object' && value !== null ? 'an object' : String(value)
}
