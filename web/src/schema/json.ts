// The app's values as JSON. What JSON.stringify would silently turn into something else is refused.

import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { MAX_JSON_DEPTH } from '../bridge/protocol.js'

/** Its message names the part of a value that JSON cannot hold. */
class NotJsonError extends Error {}

/** Names a value that JSON would lose, or returns undefined. `value` is what the `toJSON` of `original` gave. */
function describeIfLost(original: unknown, value: unknown): string | undefined {
  if (typeof value === 'bigint') return showValue(value)
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : showValue(value)
  if (original instanceof Date && value === null) return showValue(original)
  if (typeof value !== 'object' || value === null || Array.isArray(value) || isPlainObject(value))
    return undefined
  const isBoxed = value instanceof String || value instanceof Number || value instanceof Boolean
  // JSON writes a Map or a Set as {}, and a typed array as an object of indexes.
  const hidesItsData = ArrayBuffer.isView(value) || Object.keys(value).length === 0
  return hidesItsData && !isBoxed ? showValue(value) : undefined
}

/** Returns a value's JSON. It throws `NotJsonError` for a part that JSON cannot hold. */
function stringify(root: unknown): string | undefined {
  const depths = new Map<unknown, number>()
  return JSON.stringify(root, function (this: Record<string, unknown>, name, value: unknown) {
    const lost = describeIfLost(this[name], value)
    const depth = (depths.get(this) ?? 0) + 1
    if (lost) throw new NotJsonError(depth === 1 ? lost : `one with ${lost} at ${showValue(name)}`)
    if (typeof value !== 'object' || value === null) return value
    if (depth > MAX_JSON_DEPTH) throw new NotJsonError(`one that is nested more than ${MAX_JSON_DEPTH} deep`)
    depths.set(value, depth)
    return value
  })
}

/** The codec of a `json` or `jsonb` column. */
export const json = {
  expects: 'a value that JSON can hold',
  encode(value: unknown): string | undefined {
    try {
      return stringify(value)
    } catch {
      return undefined
    }
  },
  /** Names what is wrong with a value that `encode` refuses. */
  describe(value: unknown): string {
    try {
      stringify(value)
    } catch (error) {
      if (error instanceof NotJsonError) return error.message
    }
    return showValue(value)
  },
  decode: (cell: string): unknown => JSON.parse(cell),
}

/**
 * Encodes what is stored along with rows, such as a cursor or a write's meta. If JSON would lose a part
 * of it, that only causes a warning, since it is no reason to fail the rows.
 */
export function toMetadataJson(value: unknown, what: string): string {
  const exact = json.encode(value)
  if (exact !== undefined) return exact
  const problem = `${what} is ${json.expects}, not ${json.describe(value)}`
  const lossy = lossyJson(value)
  if (lossy === undefined) throw new TabstepError('invalid-value', problem)
  console.warn(`tabstep: ${problem}. It is kept as JSON.stringify writes it.`)
  return lossy
}

function lossyJson(value: unknown): string | undefined {
  try {
    return JSON.stringify(value)
  } catch {
    return undefined
  }
}
