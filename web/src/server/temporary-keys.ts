// Puts real keys in the place of the temporary ones that earlier ops of the same write inserted.

import { ownField } from './json.js'
import { isNumberOrString, type Op, type Ref, type Row } from './op.js'
import { quoted, Refusal } from './refusal.js'

/** The key that the server gave to an inserted row. */
export interface AssignedKey {
  collection: string
  /** The op's `key`, as it was sent. */
  from: Row
  /** The real key, in the same form: `int8` and `numeric` are strings. */
  to: Row
}

export class TemporaryKeys {
  readonly assigned: AssignedKey[] = []
  /** The real value of each temporary key, by `lookupName`. */
  readonly #realValues = new Map<string, unknown>()

  /** Records the key of an inserted row. `serverSet` has the columns that held a temporary key. */
  add(sent: Op, inserted: Op, serverSet: Row): void {
    const { collection } = sent
    this.assigned.push({ collection, from: sent.key, to: { ...inserted.key, ...serverSet } })
    for (const [column, real] of Object.entries(serverSet)) {
      this.#realValues.set(lookupName({ collection, column }, sent.key[column]), real)
    }
  }

  /** Returns a copy of the op that has real keys, but in the columns that wait for a real key of their own. */
  replaceIn(sent: Op, waiting: string[]): Op {
    const op = { ...sent }
    for (const [column, owner] of Object.entries(sent.refs)) {
      const replaced = !waiting.includes(column) && this.#replace(op, column, owner)
      if (!replaced) {
        throw new Refusal(
          `refs names the column ${quoted(column)}, which holds no temporary key of an earlier op`,
        )
      }
    }
    for (const column of Object.keys(sent.key)) {
      if (waiting.includes(column) || Object.hasOwn(sent.refs, column)) continue
      this.#replace(op, column, { collection: sent.collection, column })
    }
    return op
  }

  /** Puts the real key wherever the column holds a temporary key of `owner`, and returns whether it found any. */
  #replace(op: Op, column: string, owner: Ref): boolean {
    let replaced = false
    // An op may expect a real key in a column that it sets to a temporary one, so each field is looked up.
    for (const field of ['key', 'values', 'expect'] as const) {
      const value = ownField(op[field] ?? {}, column)
      const real = isNumberOrString(value) ? this.#realValues.get(lookupName(owner, value)) : undefined
      if (real === undefined) continue
      op[field] = { ...op[field], [column]: real }
      replaced = true
    }
    return replaced
  }
}

/** A key is the same whether it is spelled -7 or "-7", as it is when an int4 column refers to an int8 one. */
function lookupName({ collection, column }: Ref, value: unknown): string {
  return JSON.stringify([collection, column, String(value)])
}
