// Checks of the app's arguments. They run in the page so that a mistake throws at the call.

import { type ErrorCode, showValue, TabstepError } from './errors.js'

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

/** Unlike `instanceof`, it takes the bytes of another realm. Under jsdom, Node's own are of another. */
export function isBytes(value: unknown): value is Uint8Array {
  return Object.prototype.toString.call(value) === '[object Uint8Array]'
}

/** Does what `URL.canParse` does. An old browser lacks that, and would throw before `open` could explain why. */
export function isUrl(url: string | URL, base: string): boolean {
  try {
    new URL(url, base)
    return true
  } catch {
    return false
  }
}

/** Returns `value` if it is an object with only `known` options. Otherwise it throws, naming `what` was called. */
export function checkOptions(value: unknown, known: readonly string[], code: ErrorCode, what: string) {
  if (!isPlainObject(value)) throw new TabstepError(code, `${what} takes an object, not ${showValue(value)}`)
  for (const name of Object.keys(value)) {
    if (!known.includes(name)) {
      throw new TabstepError(code, `${what} has no option ${showValue(name)}${suggestName(name, known)}`)
    }
  }
  return value
}

/** Returns the end of a message about an unknown name. It offers the closest known name, or else lists them all. */
export function suggestName(name: string, known: readonly string[]): string {
  const fold = (text: string) => text.toLowerCase().replaceAll('_', '')
  const [best] = known
    .map((candidate) => ({ candidate, edits: editDistance(fold(name), fold(candidate)) }))
    .sort((a, b) => a.edits - b.edits)
  const isClose = best && best.edits <= Math.min(2, name.length / 2)
  return isClose ? ` (did you mean "${best.candidate}"?)` : ` (there are: ${known.join(', ')})`
}

/** Counts the insertions, deletions and substitutions that turn `a` into `b`. */
function editDistance(a: string, b: string): number {
  // After `i` rounds, `row[j]` is the distance from the first `i` characters of `a` to the first `j` of `b`.
  let row = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (let i = 0; i < a.length; i++) {
    const above = row
    row = [i + 1]
    for (let j = 0; j < b.length; j++) {
      const insertion = (row[j] ?? 0) + 1
      const deletion = (above[j + 1] ?? 0) + 1
      const substitution = (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1)
      row.push(Math.min(insertion, deletion, substitution))
    }
  }
  return row[b.length] ?? 0
}
