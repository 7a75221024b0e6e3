// Puts real keys in the place of the temporary ones that earlier ops of the same write inserted.

import { ownField } from './json.js'
import type { Op, Ref, Row } from './op.js'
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
  /** The real key of each row, by its collection and its whole temporary key. */
  readonly #rows = new Map<string, Row>()
  /** The real value of each key column, by its collection, name and temporary value. */
  readonly #columns = new Map<string, unknown>()

  add(key: AssignedKey): void {
    const { collection, from, to } = key
    this.assigned.push(key)
    this.#rows.set(rowId(collection, from), to)
    for (const [column, value] of Object.entries(from)) {
      this.#columns.set(columnId({ collection, column }, value), to[column])
    }
  }

  /** Returns a copy of the op that has real keys. */
  replaceIn(sent: Op): Op {
    const op = { ...sent }
    for (const [column, ref] of Object.entries(sent.refs)) {
      let found = false
      for (const field of ['key', 'values', 'expect'] as const) {
        // An op may expect a real key in a column that it sets to a temporary one, so each field is looked up.
        const real = this.#columns.get(columnId(ref, ownField(sent[field] ?? {}, column)))
        if (real === undefined) continue
        op[field] = { ...op[field], [column]: real }
        found = true
      }
      if (!found) throw new Refusal(`the column ${quoted(column)} holds no temporary key of an earlier op`)
    }
    if (op.op !== 'insert') op.key = { ...op.key, ...this.#rows.get(rowId(sent.collection, sent.key)) }
    return op
  }
}

function rowId(collection: string, key: Row): string {
  const columns = Object.keys(key).sort()
  return JSON.stringify([collection, ...columns.map((column) => spelling(key[column]))])
}

function columnId({ collection, column }: Ref, value: unknown): string {
  return JSON.stringify([collection, column, spelling(value)])
}

/** A key is the same whether it is spelled -7 or "-7", as it is when an int4 column refers to an int8 one. */
function spelling(value: unknown): unknown {
  return typeof value === 'number' ? String(value) : value
}
