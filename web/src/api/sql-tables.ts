// The collections as a query builder needs to know them: how each column's values are bound and read.

import { TabstepError } from '../base/errors.js'
import type { Cell } from '../bridge/protocol.js'
import { checkCollections, type DeclaredCollection } from '../schema/declaration.js'
import { type Column, isOrdered, type Table } from '../schema/table.js'
import type { ScalarType } from '../schema/types.js'
import { codecs } from '../schema/values.js'
import { type StoredValue, TypedValue } from './sql-values.js'

export interface SqlTable {
  name: string
  key: readonly string[]
  columns: readonly SqlColumn[]
  relations: DeclaredCollection['relations']
}

/** Checks the `collections` option of `open`, and describes each collection. */
export function describeTables(collections: unknown): SqlTable[] {
  return checkCollections(collections).map(toSqlTable)
}

export function toSqlTable({ table, relations }: DeclaredCollection): SqlTable {
  const columns = table.columns.map((column) => new SqlColumn(table, column))
  return { name: table.name, key: table.key, columns, relations }
}

/** Each turns a value that SQLite has, or that it has put in JSON, into a row's. One of another type stays as it is. */
const READERS: { [T in ScalarType]?: (stored: StoredValue) => unknown } = {
  bool: (stored) => (typeof stored === 'number' ? stored !== 0 : stored),
  int8: (stored) => (/^-?\d+$/.test(`${stored}`) ? BigInt(`${stored}`) : stored),
  float4: readFloat,
  float8: readFloat,
  numeric: String,
  date: readDateTime,
  timestamp: readDateTime,
  timestamptz: readDateTime,
  json: (stored) => JSON.parse(`${stored}`),
  jsonb: (stored) => JSON.parse(`${stored}`),
  bytea: (stored) => (typeof stored === 'string' ? codecs.bytea.decode?.(stored) : stored),
}

/** SQLite has no NaN, and writes no -0 in JSON, so those come as text. */
function readFloat(stored: StoredValue): unknown {
  return typeof stored === 'string' && stored !== 'NaN' && stored !== '-0' ? stored : Number(stored)
}

/** A year before 0 or after 9999 is stored behind a prefix that sorts it, as internal/table/datetime.go explains. */
function readDateTime(stored: StoredValue): unknown {
  return typeof stored === 'string' ? stored.replace(/^[.:]\d{7}/, '') : stored
}

const KEEPS_NEGATIVE_ZERO = ['iif(', ' = 0 and atan2(', ", -1) < 0, '-0', ", ')']

/** JSON cannot hold a blob, JavaScript would round a large integer, and SQLite writes -0 as 0. These all keep null. */
const JSON_WRAPPERS: { [T in ScalarType]?: readonly string[] } = {
  int8: ['cast(', ' as text)'],
  float4: KEEPS_NEGATIVE_ZERO,
  float8: KEEPS_NEGATIVE_ZERO,
  bytea: ['iif(', " is null, null, '\\x' || hex(", '))'],
}

export class SqlColumn {
  readonly #table: Table
  readonly declared: Column

  constructor(table: Table, declared: Column) {
    this.#table = table
    this.declared = declared
  }

  /** SQL that makes a value fit to put in JSON, where the value goes between each two parts. Most types need none. */
  get jsonWrapper(): readonly string[] | undefined {
    return this.declared.array ? undefined : JSON_WRAPPERS[this.declared.scalar]
  }

  /** Returns what to bind for a value that is compared with the column. It throws if they cannot be compared. */
  bind(value: unknown): unknown {
    const { name, scalar, array } = this.declared
    if (value === null) return null
    if (!isOrdered(this.declared)) {
      const message = `${this.#table.name}.${name} is JSON, which has many spellings and cannot be compared as a whole; compare a part of it with ->>`
      throw new TabstepError('invalid-query', message)
    }
    // An integer may be compared with any number, such as 1.5.
    if (/^int\d/.test(scalar) && !array && typeof value === 'number') return value
    const cell = this.#table.encodeValue(this.declared, value)
    return new TypedValue({ type: array ? `${scalar}[]` : scalar, cell })
  }

  /** Returns a value as a query's row has it, from one as SQLite has it or as `jsonWrapper` writes it. */
  read(stored: StoredValue): unknown {
    if (stored === null) return null
    if (this.declared.array) {
      const isArray = typeof stored === 'string' && stored.startsWith('[')
      return isArray ? this.#table.decodeValue(this.declared, JSON.parse(stored) as Cell) : stored
    }
    const read = READERS[this.declared.scalar]
    return read ? read(stored) : stored
  }
}
