// The ops of one write, checked as the app makes them.

import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Edit } from '../bridge/protocol.js'
import { MAX_WRITE_OPS } from '../bridge/protocol.js'
import { type DeclaredCollection, fillDefaults } from '../schema/declaration.js'
import type { Columns, Key, NewRow, Patch } from '../schema/types.js'

/** One collection within a write. `D` names the columns that have defaults. */
export interface Editor<C extends Columns, K, D = never> {
  /** Returns the row's key, which a default may have made. */
  insert(row: NewRow<C, D>): Key<C, K>
  /** Inserts or replaces a row of a local collection. */
  upsert(row: NewRow<C, D>): Key<C, K>
  update(key: Key<C, K>, patch: Patch<C>): void
  delete(key: Key<C, K>): void
}

/** Collects the ops of one write. */
export class Edits {
  readonly list: Edit[] = []
  readonly #canUpload: boolean
  /** How many ops the app has made. An upsert is one op, though it adds two edits to the list. */
  #opCount = 0
  #closed = false

  /** `canUpload` is whether the database was opened with `upload`. */
  constructor(canUpload: boolean) {
    this.#canUpload = canUpload
  }

  /** Makes every later op throw. The app may have kept an editor beyond its write. */
  close(): void {
    this.#closed = true
  }

  editor<C extends Columns, K, D>(declared: DeclaredCollection): Editor<C, K, D> {
    const { table, source, defaults } = declared
    const add = (op: Edit['op'], row: Edit['row'], { counted } = { counted: true }) => {
      if (this.#closed) throw new TabstepError('aborted', 'this write has been made already; begin another')
      if (source && !this.#canUpload) {
        const message = `${table.name} is synced, so a write to it must be uploaded; give the database an upload function`
        throw new TabstepError('read-only', message)
      }
      if (counted) this.#countOp()
      this.list.push({ collection: table.name, op, row })
    }
    const put = (given: unknown, { replace }: { replace: boolean }) => {
      const row = fillDefaults(checkedCopy(declared, given), defaults)
      const cells = table.encodeRow(row)
      // An upsert is counted before its delete, so that one which is refused leaves nothing.
      if (replace) add('delete', table.encodeKey(row))
      add('insert', cells, { counted: !replace })
      return table.decodeKey(cells) as Key<C, K>
    }
    return {
      insert: (row) => put(row, { replace: false }),
      upsert(row) {
        if (!source) return put(row, { replace: true })
        const message = `${table.name} is synced, and only its server knows whether a row exists; use insert() or update()`
        throw new TabstepError('unsupported', message)
      },
      update(key, patch) {
        const cells = table.encodeUpdate(key, checkedCopy(declared, patch))
        const setsMoreThanKey = Object.keys(cells).length > table.key.length
        if (setsMoreThanKey) add('update', cells)
      },
      delete: (key) => add('delete', table.encodeKey(key)),
    }
  }

  #countOp(): void {
    this.#opCount++
    if (this.#opCount > MAX_WRITE_OPS) {
      throw new TabstepError('too-large', `a write can have at most ${MAX_WRITE_OPS} ops; split it`)
    }
  }
}

/** Copies a row or a patch. It throws if that is not an object, or names a column that is not declared. */
function checkedCopy({ table, relations }: DeclaredCollection, row: unknown): Record<string, unknown> {
  if (!isPlainObject(row)) {
    throw new TabstepError('invalid-value', `a row of ${table.name} is an object, not ${showValue(row)}`)
  }
  for (const name of Object.keys(row)) {
    if (relations.has(name)) {
      const message = `${table.name}.${name} is a relation, which a write cannot set; leave it out, and write to its own collection`
      throw new TabstepError('unknown-column', message)
    }
    table.checkHasColumn(name)
  }
  return { ...row }
}

/** A default that gives each row a random uuid. */
export function uuid(): string {
  return crypto.randomUUID()
}
