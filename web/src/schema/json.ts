// The app's values as JSON. What JSON.stringify would silently turn into something else is refused.

import { isPlain } from '../api/check.js'
import { show, TabstepError } from '../api/errors.js'

/** The runtime reads no deeper (internal/scan). */
const MAX_DEPTH = 1000

class Unfit extends Error {}

/** Names a value that JSON would lose, or returns undefined. `value` is what its `toJSON` gave. */
function loss(original: unknown, value: unknown): string | undefined {
  if (typeof value === 'bigint') return show(value)
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : show(value)
  if (original instanceof Date && value === null) return show(original)
  if (typeof value !== 'object' || value === null || Array.isArray(value) || isPlain(value)) return undefined
  const isBoxed = value instanceof String || value instanceof Number || value instanceof Boolean
  const hidesItsData = ArrayBuffer.isView(value) || Object.keys(value).length === 0
  return hidesItsData && !isBoxed ? show(value) : undefined
}

/** Returns a value's JSON. It throws `Unfit` for a part that JSON cannot hold. */
function stringify(root: unknown): string | undefined {
  const depths = new Map<unknown, number>()
  return JSON.stringify(root, function (this: Record<string, unknown>, name, value: unknown) {
    const lost = loss(this[name], value)
    const depth = (depths.get(this) ?? 0) + 1
    if (lost) throw new Unfit(depth === 1 ? lost : `one with ${lost} at ${show(name)}`)
    if (typeof value !== 'object' || value === null) return value
    if (depth > MAX_DEPTH) throw new Unfit(`one that is nested more than ${MAX_DEPTH} deep`)
    depths.set(value, depth)
    return value
  })
}

/** The kind of a `json` or `jsonb` column. */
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
      if (error instanceof Unfit) return error.message
    }
    return show(value)
  },
  decode: (cell: string): unknown => JSON.parse(cell),
}

/**
 * Encodes what goes along with rows, such as a cursor or a write's meta. A part that JSON loses is
 * only warned of, since it is no reason to fail those rows.
 */
export function toSideJson(value: unknown, what: string): string {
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
