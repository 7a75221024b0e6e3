// Checks the `columnNames` option, which both `electric` and `uploadTo` take.

import { showValue } from '../base/errors.js'

/** Throws if a column's values would be lost or misplaced. `names` maps the app's names to the server's. */
export function checkServerNames(
  collection: string,
  names: ReadonlyMap<string, unknown>,
  toError: (problem: string) => Error,
): void {
  for (const [column, name] of names) {
    if (typeof name !== 'string' || !name) {
      throw toError(`needs a name for ${collection}.${column}, not ${showValue(name)}`)
    }
  }
  const hasDuplicates = new Set(names.values()).size < names.size
  if (hasDuplicates) throw toError(`maps two columns of ${collection} to one name`)
}
