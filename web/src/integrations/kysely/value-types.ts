// What is known at run time of an expression's values. Kysely itself knows their types only while compiling.

import type { SqlColumn } from '../../api/sql-tables.js'
import type { StoredValue } from '../../api/sql-values.js'
import { TabstepError } from '../../index.js'

export interface ValueType {
  /** It differs between two types that read a value differently. */
  name: string
  /** Turns a value that is not null, as SQLite has it or has put it in JSON, into what Kysely's type promises. */
  read(stored: NonNullable<StoredValue>): unknown
  /** Returns what to bind for a value that is compared with one of this type. */
  bind?(value: unknown): unknown
  /** As a column's. */
  jsonWrapper?: readonly string[] | undefined
  /** Whether the values are decimals, or are computed from some. SQLite takes a whole one for an integer. */
  isDecimal?: boolean | undefined
  /** The column that the values come from, if they do. */
  column?: SqlColumn['declared']
}

/** A result's column, or an object's property. Its type is undefined if that is not known. */
export interface Field {
  name: string
  type: ValueType | undefined
}

export function columnType(column: SqlColumn): ValueType {
  const { declared, jsonWrapper } = column
  return {
    name: declared.array ? `${declared.scalar}[]` : declared.scalar,
    read: (stored) => column.read(stored),
    bind: (value) => column.bind(value),
    jsonWrapper,
    isDecimal: declared.scalar === 'numeric' && !declared.array,
    column: declared,
  }
}

export const BOOLEAN: ValueType = {
  name: 'bool',
  read: (stored) => (stored === 0 || stored === 1 ? stored === 1 : stored),
}

export const BIGINT: ValueType = {
  name: 'int8',
  read: (stored) => (/^-?\d+$/.test(`${stored}`) ? BigInt(`${stored}`) : stored),
  jsonWrapper: ['cast(', ' as text)'],
}

/** SQLite takes all text for greater than any number, so a decimal string is bound as a number. */
export const NUMBER: ValueType = {
  name: 'number',
  read: (stored) => stored,
  bind: (value) => (typeof value === 'string' ? Number(value) : value),
}

/** Arithmetic gives a number, which Kysely types as it does the left operand. */
export function arithmeticOn(left: ValueType | undefined): ValueType | undefined {
  if (!left || left.column?.array) return undefined
  return {
    ...NUMBER,
    name: left.name,
    read: left.read,
    jsonWrapper: left.jsonWrapper,
    isDecimal: left.isDecimal,
  }
}

/** Whether SQLite embeds JSON in other JSON, or quotes it, depends on its plan. With this wrapper it always quotes. */
const AS_TEXT = ['(', ") || ''"]

export const JSON_TEXT: ValueType = {
  name: 'json',
  read: (stored) => JSON.parse(`${stored}`),
  bind() {
    throw new TabstepError(
      'invalid-query',
      '-> gives JSON text, which has many spellings; compare with ->> instead',
    )
  },
  jsonWrapper: AS_TEXT,
}

/** The type of one of Kysely's JSON helpers: an object of these fields, or a list of such objects. */
export function objectType(fields: Field[], { isList }: { isList: boolean }): ValueType {
  const readObject = (object: Record<string, StoredValue>) => {
    const entries = fields.map(({ name, type }) => [name, readValue(type, object[name] ?? null)])
    return Object.fromEntries(entries)
  }
  return {
    name: `${isList ? 'list' : 'object'}(${fields.map(({ type }) => type?.name)})`,
    read(stored) {
      const parsed = JSON.parse(`${stored}`)
      return isList ? parsed.map(readObject) : readObject(parsed)
    },
    jsonWrapper: AS_TEXT,
  }
}

export function readValue(type: ValueType | undefined, stored: StoredValue): unknown {
  return type && stored !== null ? type.read(stored) : stored
}
