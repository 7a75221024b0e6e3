// The ops of one write, checked as the app makes them.

import { checkOptions, isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Cell, ChangeSpec, Edit, OpTerms } from '../bridge/protocol.js'
import { MAX_WRITE_OPS } from '../bridge/protocol.js'
import { encodeChange, RelativeChange, type Update } from '../schema/changes.js'
import { type DeclaredCollection, fillDefaults } from '../schema/declaration.js'
import {
  checkTemporaryKey,
  rememberTemporaryKey,
  serverSetKey,
  warnOfUntiedKeys,
} from '../schema/server-set.js'
import type { Columns, Key, NewRow, Patch } from '../schema/types.js'
import { checkWrittenValues } from '../schema/written-values.js'

export interface ExpectOptions<C extends Columns> {
  /** Values that the row must have. Otherwise the write is rejected, here or on the server. */
  expect?: Patch<C> | undefined
}

/** One collection within a write. `D` names the columns that have defaults. */
export interface Editor<C extends Columns, K, D = never> {
  /** Returns the row's key, which a default may have made. It is a temporary one if the server sets it. */
  insert(row: NewRow<C, D>): Key<C, K>
  /** Inserts a row, or replaces the one that has its key. */
  upsert(row: NewRow<C, D>): Key<C, K>
  update(key: Key<C, K>, patch: Update<C>, options?: ExpectOptions<C>): void
  // Two signatures let `keys.forEach(tx.todos.delete)` compile.
  delete(key: Key<C, K>, options: ExpectOptions<C> | undefined): void
  delete(key: Key<C, K>): void
}

/** Collects the ops of one write. */
export class Edits {
  readonly list: Edit[] = []
  readonly #canUpload: boolean
  readonly #isPrediction: boolean
  #closed = false

  /** `canUpload` is whether the database can upload at all, and `isPrediction` whether the write has an action. */
  constructor({ canUpload, isPrediction }: { canUpload: boolean; isPrediction: boolean }) {
    this.#canUpload = canUpload
    this.#isPrediction = isPrediction
  }

  /** Makes every later op throw. The app may have kept an editor beyond its write. */
  close(): void {
    this.#closed = true
  }

  editor<C extends Columns, K, D>(declared: DeclaredCollection): Editor<C, K, D> {
    const { table } = declared
    return {
      insert: (row) => table.decodeKey(this.#insert(declared, row)) as Key<C, K>,
      upsert: (row) => table.decodeKey(this.#upsert(declared, row)) as Key<C, K>,
      update: (key, patch, options) => this.#update(declared, key, patch, options),
      delete: (key: unknown, options?: unknown) => {
        // As a callback of forEach, it is given an index.
        const expect = encodeExpect(declared, typeof options === 'number' ? {} : options)
        this.#add(declared, 'delete', table.encodeKey(key), expect && { expect })
      },
    }
  }

  #insert(declared: DeclaredCollection, row: unknown): Edit['row'] {
    const cells = encodeNewRow(declared, row)
    checkTemporaryKey(declared, cells)
    this.#add(declared, 'insert', cells)
    rememberTemporaryKey(declared, cells)
    return cells
  }

  #upsert(declared: DeclaredCollection, row: unknown): Edit['row'] {
    const { table } = declared
    if (serverSetKey(declared).length > 0) {
      const message = `the server sets the key of ${table.name}, so upsert() cannot name a row; use insert() or update()`
      throw new TabstepError('unsupported', message)
    }
    const cells = encodeNewRow(declared, row)
    this.#add(declared, 'insert', cells, { upsert: true })
    return cells
  }

  #update(declared: DeclaredCollection, key: unknown, patch: unknown, options: unknown): void {
    const { table, spec } = declared
    const values = checkedCopy(declared, patch)
    const changes: ChangeSpec[] = []
    for (const [name, value] of Object.entries(values)) {
      if (!(value instanceof RelativeChange)) continue
      changes.push(encodeChange(table, name, value))
      delete values[name]
    }
    const cells = table.encodeUpdate(key, values)
    const expect = encodeExpect(declared, options)
    const setNames = Object.keys(cells).filter((name) => !table.key.includes(name))
    checkWrittenValues(table, values, setNames)
    const isLost = setNames.length > 0 && setNames.every((name) => spec.serverSet?.includes(name))
    if (isLost && changes.length === 0 && !this.#isPrediction) {
      const message = `the server sets ${table.name}.${setNames[0]}, so this update would upload nothing; to write that column, take it out of serverSet`
      throw new TabstepError('invalid-value', message)
    }
    if (changes.length > 0 || expect) this.#add(declared, 'update', cells, { changes, expect })
    else if (setNames.length > 0) this.#add(declared, 'update', cells)
  }

  #add(declared: DeclaredCollection, op: Edit['op'], row: Edit['row'], terms?: OpTerms): void {
    const { table, source } = declared
    if (this.#closed) throw new TabstepError('aborted', 'this write has been made already; begin another')
    if (source && !this.#canUpload) {
      const message = `${table.name} is synced, so a write to it must be uploaded; give the database an upload function`
      throw new TabstepError('read-only', message)
    }
    if (this.list.length === MAX_WRITE_OPS) {
      throw new TabstepError('too-large', `a write can have at most ${MAX_WRITE_OPS} ops; split it`)
    }
    warnOfUntiedKeys(declared, row)
    this.list.push({ collection: table.name, op, row, terms })
  }
}

function encodeNewRow(declared: DeclaredCollection, row: unknown): Edit['row'] {
  const { table, defaults } = declared
  const values = fillDefaults(checkedCopy(declared, row), defaults)
  const cells = table.encodeRow(values)
  checkWrittenValues(table, values, Object.keys(values))
  return cells
}

/** It returns undefined if the options expect nothing. */
function encodeExpect(declared: DeclaredCollection, options: unknown = {}): Record<string, Cell> | undefined {
  const { expect } = checkOptions(options, ['expect'], 'invalid-value', 'an op of a write')
  if (expect === undefined) return undefined
  const values = checkedCopy(declared, expect)
  // To skip it, as a patch does, would drop a guard in silence.
  const undefinedName = Object.keys(values).find((name) => values[name] === undefined)
  if (undefinedName) {
    throw new TabstepError('invalid-value', `expect.${undefinedName} is undefined; give a value, or null`)
  }
  return Object.keys(values).length > 0 ? declared.table.encodePatch(values) : undefined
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
