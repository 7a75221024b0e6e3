import type { ErrorCode, Fault } from '../bridge/protocol.js'

export type { ErrorCode }

/** Every failure in tabstep. Branch on `code`; the message is for people. */
export class TabstepError extends Error {
  override readonly name: 'TabstepError' | 'WriteRejected' = 'TabstepError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(`${code}: ${message}`, options)
    this.code = code
  }
}

/** Thrown from `upload` for a write that the server will never accept. It is then rolled back. */
export class WriteRejected extends TabstepError {
  override readonly name = 'WriteRejected'
  readonly reason: string

  constructor(reason = 'the server refused the write') {
    super('write-rejected', reason)
    this.reason = `${reason}`
  }
}

/** Makes the error that the app sees from one that came in a message. */
export function toError(fault: Fault): TabstepError {
  if (fault.code === 'write-rejected') return new WriteRejected(fault.message)
  return new TabstepError(fault.code, fault.message)
}

/** Describes what the app's own code threw, in a form that a message can carry. `who` names that code. */
export function toFault(thrown: unknown, who: string): Fault {
  if (thrown instanceof TabstepError) {
    return { code: thrown.code, message: thrown.message.slice(`${thrown.code}: `.length) }
  }
  const what = thrown instanceof Error ? thrown : showValue(thrown)
  return { code: 'source-failed', message: `${who} threw ${what}` }
}

/** Writes any value briefly, for an error's message. */
export function showValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value)
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'function') return 'a function'
  if (Array.isArray(value)) return 'an array'
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : 'a Date'
  if (typeof value !== 'object' || value === null) return String(value)
  const kind = Object.prototype.toString.call(value).slice('[object '.length, -1)
  if (kind === 'Object') return 'an object'
  const article = /^[AEIO]/.test(kind) ? 'an' : 'a'
  return `${article} ${kind}`
}
