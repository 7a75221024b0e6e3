// The ops of one write, checked as the app makes them.

import type { Edit } from '../bridge/protocol.js'
import type { Declared } from '../schema/declaration.js'
import type { Columns, Key, NewRow, Patch } from '../schema/types.js'
import { isPlain } from './check.js'
import { show, TabstepError } from './errors.js'

/** The store takes a write in one step, in which it answers no tab. */
const MAX_EDITS = 10_000

/** One collection within a write. `D` names the columns that have defaults. */
export interface Editor<C extends Columns, K, D = never> {
  /** Returns the row's key, which a default may have made. */
  insert(row: NewRow<C, D>): Key<C, K>
  /** Inserts or replaces a row of a local collection. */
  upsert(row: NewRow<C, D>): Key<C, K>
  update(key: Key<C, K>, patch: Patch<C>): void
  delete(key: Key<C, K>): void
}

export class Edits {
  readonly #list: Edit[] = []
  readonly #uploads: boolean
  #count = 0
  #ended = false

  /** `uploads` is whether the database was opened with `upload`. */
  constructor(uploads: boolean) {
    this.#uploads = uploads
  }

  end(): Edit[] {
    this.#ended = true
    return this.#list
  }

  editor<C extends Columns, K, D>({ table, source, defaults }: Declared): Editor<C, K, D> {
    const add = (op: Edit['op'], row: Edit['row'], counts = true) => {
      if (this.#ended) throw new TabstepError('aborted', 'this write has been made already; begin another')
      if (source && !this.#uploads) {
        const message = `${table.name} is synced, so a write to it must be uploaded; give open() an upload function`
        throw new TabstepError('read-only', message)
      }
      if (counts && ++this.#count > MAX_EDITS) {
        throw new TabstepError('too-large', `a write can have at most ${MAX_EDITS} ops; split it`)
      }
      this.#list.push({ collection: table.name, op, row })
    }
    const declared = (row: unknown) => {
      if (!isPlain(row)) {
        throw new TabstepError('invalid-value', `a row of ${table.name} is an object, not ${show(row)}`)
      }
      for (const name of Object.keys(row)) table.column(name)
      return { ...row }
    }
    const put = (given: unknown, replace: boolean) => {
      const row = withDefaults(declared(given), defaults)
      const cells = table.cells(row, true)
      if (replace) add('delete', table.keyCells(row), false)
      add('insert', cells)
      return table.keyOf(cells) as Key<C, K>
    }
    return {
      insert: (row) => put(row, false),
      upsert(row) {
        if (!source) return put(row, true)
        const message = `${table.name} is synced, and only its server knows whether a row exists; use insert() or update()`
        throw new TabstepError('unsupported', message)
      },
      update(key, patch) {
        const row = table.patchCells(key, declared(patch))
        if (Object.keys(row).length > table.key.length) add('update', row)
      },
      delete: (key) => add('delete', table.keyCells(key)),
    }
  }
}

export function withDefaults(row: Record<string, unknown>, defaults: Declared['defaults']) {
  for (const [name, value] of Object.entries(defaults)) {
    if (!Object.hasOwn(row, name) || row[name] === undefined) {
      row[name] = typeof value === 'function' ? value() : value
    }
  }
  return row
}

/** A default that gives each row a random uuid. */
export function uuid(): string {
  return crypto.randomUUID()
}
