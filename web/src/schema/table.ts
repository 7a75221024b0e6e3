import { isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Cell } from '../bridge/protocol.js'
import { MAX_ARRAY_DIMENSIONS } from '../bridge/protocol.js'
import { json } from './json.js'
import type { StandardSchema } from './standard-schema.js'
import type { ScalarType } from './types.js'
import { areEqual, codecs, decode, describeRefused, toComparable } from './values.js'

export interface Column {
  name: string
  /** The type as it was declared, such as `text[]?`. The fields below are its parts. */
  type: string
  scalar: ScalarType
  array: boolean
  nullable: boolean
  /** An enum is text with these labels. */
  labels?: readonly string[] | undefined
  /** What the app's own JSON is checked with. */
  schema?: StandardSchema | undefined
}

const pendingRows = new WeakSet<object>()

/** Whether a row from a query has a change that the server has yet to confirm. */
export function isPending(row: object): boolean {
  return pendingRows.has(row)
}

export function markPending(row: object): void {
  pendingRows.add(row)
}

/** A collection's columns and key, which turn the app's rows into cells and back. */
export class Table {
  constructor(
    readonly name: string,
    readonly columns: readonly Column[],
    readonly key: readonly string[],
  ) {}

  /** It throws if there is no such column. */
  column(name: string): Column {
    const column = this.columns.find((c) => c.name === name)
    if (column) return column
    throw new TabstepError(
      'unknown-column',
      `${this.name} has no column ${showValue(name)}${suggestName(name, this.columnNames)}`,
    )
  }

  get columnNames(): string[] {
    return this.columns.map(({ name }) => name)
  }

  hasColumn(name: string): boolean {
    return this.columns.some((column) => column.name === name)
  }

  checkHasColumn(name: string): void {
    this.column(name)
  }

  /** Encodes a value that is not SQL's NULL. It throws if the value does not fit the column. */
  encodeValue(column: Column, value: unknown): Cell {
    const codec = codecs[column.scalar]
    const invalid = (got: string, expects: string) => {
      const declared = `${this.name}.${column.name} is declared as ${showType(column)}`
      return new TabstepError('invalid-value', `${declared} and takes ${expects}, not ${got}`)
    }
    const encodeScalar = (scalar: unknown) => {
      const cell = codec.encode(scalar)
      if (cell === undefined) throw invalid(describeRefused(codec, scalar), codec.expects)
      return cell
    }
    const encodeElement = (element: unknown, depth: number): Cell => {
      if (element === null) return null
      // In an array of JSON, an inner array is one value and not a further dimension.
      const isDimension = Array.isArray(element) && codec !== json && depth < MAX_ARRAY_DIMENSIONS
      if (!isDimension) return encodeScalar(element)
      return Array.from(element, (inner) => encodeElement(inner, depth + 1))
    }
    if (!column.array) return encodeScalar(value)
    if (!Array.isArray(value)) throw invalid(showValue(value), 'an array')
    const cells = Array.from(value, (element) => encodeElement(element, 1))
    if (!dimensionsOf(cells)) {
      throw invalid('an uneven one', 'an array whose inner arrays are alike in size, and not empty')
    }
    return cells
  }

  /** Encodes a whole row. A nullable column that it leaves out becomes null. */
  encodeRow(row: unknown): Record<string, Cell> {
    return this.#encodeColumns(row, { whole: true })
  }

  /** Encodes only the columns that `patch` has. */
  encodePatch(patch: unknown): Record<string, Cell> {
    return this.#encodeColumns(patch, { whole: false })
  }

  /** Properties that are not columns are ignored, as a server's extra columns are. */
  #encodeColumns(row: unknown, { whole }: { whole: boolean }): Record<string, Cell> {
    if (!isPlainObject(row)) {
      throw new TabstepError('invalid-value', `a row of ${this.name} is an object, not ${showValue(row)}`)
    }
    const cells: Record<string, Cell> = {}
    for (const column of this.columns) {
      const value = Object.hasOwn(row, column.name) ? row[column.name] : undefined
      if (value === undefined && !whole) continue
      if (value === undefined && !column.nullable) {
        throw new TabstepError(
          'invalid-value',
          `a row of ${this.name} lacks its column "${column.name}", which is ${showType(column)}`,
        )
      }
      const isNull = column.nullable && (value === undefined || value === null)
      cells[column.name] = isNull ? null : this.encodeValue(column, value)
    }
    return cells
  }

  /** Encodes a key that is given as an object of its columns, as a list in their order, or as one value. */
  encodeKey(key: unknown): Record<string, Cell> {
    const values = this.#keyValues(key)
    if (values.length !== this.key.length) {
      throw new TabstepError(
        'invalid-value',
        `a key of ${this.name} is { ${this.key.join(', ')} }, not ${showValue(key)}`,
      )
    }
    return Object.fromEntries(
      this.key.map((name, i) => [name, this.encodeValue(this.column(name), values[i])]),
    )
  }

  #keyValues(key: unknown): unknown[] {
    if (isPlainObject(key)) return this.key.map((name) => key[name])
    if (!Array.isArray(key)) return [key]
    // If the key is one column of an array type, the array is that column's value.
    const isOneArrayColumn = this.key.length === 1 && this.column(this.key[0] ?? '').array
    return isOneArrayColumn ? [key] : key
  }

  /** Encodes an update: the columns that it changes, and the row's key. */
  encodeUpdate(key: unknown, patch: unknown): Record<string, Cell> {
    const patchCells = this.encodePatch(patch)
    const keyCells = this.encodeKey(key)
    const isChanged = (name: string) => {
      if (!Object.hasOwn(patchCells, name)) return false
      const codec = codecs[this.column(name).scalar]
      return !areEqual(codec, patchCells[name] ?? null, keyCells[name] ?? null)
    }
    const changedKeyColumn = this.key.find(isChanged)
    if (changedKeyColumn) {
      const message = `update() cannot change the key column ${this.name}.${changedKeyColumn}; delete the row and add it anew`
      throw new TabstepError('invalid-value', message)
    }
    return { ...keyCells, ...patchCells }
  }

  /** Returns the key of an encoded row, as the row will show it. */
  decodeKey(cells: Record<string, Cell>): unknown {
    const values = this.key.map((name) => this.decodeValue(this.column(name), cells[name] ?? null))
    if (values.length === 1) return values[0]
    return Object.fromEntries(this.key.map((name, i) => [name, values[i]]))
  }

  /** Returns a text that two decoded rows share if their keys are equal, however those are spelled. */
  keyText(row: unknown): string {
    const values = row as Record<string, unknown>
    const parts = this.key.map((name) => toComparable(codecs[this.column(name).scalar], values[name]))
    return JSON.stringify(parts)
  }

  decodeValue(column: Column, cell: Cell): unknown {
    return decode(codecs[column.scalar], cell)
  }

  /** Decodes some of a row's columns. */
  decodeCells(cells: Record<string, Cell>): Record<string, unknown> {
    const entries = Object.entries(cells)
    return Object.fromEntries(
      entries.map(([name, cell]) => [name, this.decodeValue(this.column(name), cell)]),
    )
  }

  /** Rows are frozen, because results share those that have not changed. */
  decodeRow<R>(cells: Cell[], included?: object): R {
    const row: Record<string, unknown> = {}
    this.columns.forEach((column, i) => {
      row[column.name] = this.decodeValue(column, cells[i] ?? null)
    })
    Object.assign(row, included)
    // The runtime marks a row that has an unconfirmed change with one cell more than it has columns.
    if (cells.length > this.columns.length) markPending(row)
    return Object.freeze(row) as R
  }
}

/** Returns the sizes of an array's dimensions, or undefined if Postgres could not hold it. */
function dimensionsOf(cell: Cell): number[] | undefined {
  if (!Array.isArray(cell)) return []
  if (!cell.some(Array.isArray)) return [cell.length]
  const [first, ...others] = cell.map(dimensionsOf)
  if (!first || first.includes(0)) return undefined
  const allAlike = others.every((other) => other?.join() === first.join())
  return allAlike ? [cell.length, ...first] : undefined
}

export function isTextual(column: Column): boolean {
  return ['text', 'varchar', 'bpchar'].includes(column.scalar) && !column.labels
}

/** Names a column's type for a message. */
export function showType({ type, labels }: Column): string {
  return labels ? type.replace('text', 'enum') : type
}

/** Whether a column's values can be sorted and compared, which is so for all but JSON. */
export function isOrdered(column: Column): boolean {
  return codecs[column.scalar] !== json
}
