// Checks of the app's arguments. They run in the page so that a mistake throws at the call.

import { type ErrorCode, show, TabstepError } from './errors.js'

export function isPlain(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]'
}

/** This is `URL.canParse`, which would throw in an old browser before `open` could say what that lacks. */
export function isUrl(url: string | URL, base: string): boolean {
  try {
    return !!new URL(url, base)
  } catch {
    return false
  }
}

/** Returns `value` if it is an object with none but the given options. */
export function options(value: unknown, known: readonly string[], code: ErrorCode, what: string) {
  if (!isPlain(value)) throw new TabstepError(code, `${what} takes an object, not ${show(value)}`)
  for (const name of Object.keys(value)) {
    if (!known.includes(name)) {
      throw new TabstepError(code, `${what} has no option ${show(name)}${hint(name, known)}`)
    }
  }
  return value
}

/** Ends a message about an unknown name with the likeliest known one, or with all. */
export function hint(name: string, known: readonly string[]): string {
  const fold = (text: string) => text.toLowerCase().replaceAll('_', '')
  const [best] = known
    .map((candidate) => ({ candidate, edits: distance(fold(name), fold(candidate)) }))
    .sort((a, b) => a.edits - b.edits)
  const close = best && best.edits <= Math.min(2, name.length / 2)
  return close ? ` (did you mean "${best.candidate}"?)` : ` (there are: ${known.join(', ')})`
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (let i = 0; i < a.length; i++) {
    const above = row
    let left = i + 1
    row = above.map((up, j) => {
      if (j > 0) left = Math.min(left + 1, up + 1, (above[j - 1] ?? 0) + (a[i] === b[j - 1] ? 0 : 1))
      return left
    })
  }
  return row[b.length] ?? 0
}
