import { hint, isPlain } from '../api/check.js'
import { show, TabstepError } from '../api/errors.js'
import type { Cell } from '../bridge/protocol.js'
import { json } from './json.js'
import type { ScalarType } from './types.js'
import { areEqual, decode, kinds, nameRefused } from './values.js'

export interface Column {
  name: string
  /** As it was declared. */
  type: string
  scalar: ScalarType
  array: boolean
  nullable: boolean
}

/** Postgres's limit. */
const MAX_DIMENSIONS = 6

const pending = new WeakSet<object>()

/** Whether a row from a query has a change that the server has yet to confirm. */
export function isPending(row: object): boolean {
  return pending.has(row)
}

/** A collection's columns and key, which turn the app's rows into cells and back. */
export class Table {
  constructor(
    readonly name: string,
    readonly columns: readonly Column[],
    readonly key: readonly string[],
  ) {}

  column(name: string): Column {
    const column = this.columns.find((c) => c.name === name)
    if (column) return column
    const names = this.columns.map((c) => c.name)
    throw new TabstepError('unknown-column', `${this.name} has no column ${show(name)}${hint(name, names)}`)
  }

  /** Encodes a value that is not SQL's NULL. */
  cell(column: Column, value: unknown): Cell {
    const kind = kinds[column.scalar]
    const refuse = (what: string, expects: string): never => {
      const declared = `${this.name}.${column.name} is declared as ${column.type}`
      throw new TabstepError('invalid-value', `${declared} and takes ${expects}, not ${what}`)
    }
    const scalar = (v: unknown) => kind.encode(v) ?? refuse(nameRefused(kind, v), kind.expects)
    const element = (v: unknown, depth: number): Cell => {
      if (v === null) return null
      const nested = Array.isArray(v) && kind !== json && depth < MAX_DIMENSIONS
      return nested ? Array.from(v, (inner) => element(inner, depth + 1)) : scalar(v)
    }
    if (!column.array) return scalar(value)
    if (!Array.isArray(value)) return refuse(show(value), 'an array')
    const cells = Array.from(value, (v) => element(v, 1))
    return dimensionsOf(cells)
      ? cells
      : refuse('an uneven one', 'an array whose inner arrays are alike in size, and not empty')
  }

  /** Encodes a row. Other properties than its columns are ignored, as a server's are. */
  cells(row: unknown, whole: boolean): Record<string, Cell> {
    if (!isPlain(row))
      throw new TabstepError('invalid-value', `a row of ${this.name} is an object, not ${show(row)}`)
    const cells: Record<string, Cell> = {}
    for (const column of this.columns) {
      const value = Object.hasOwn(row, column.name) ? row[column.name] : undefined
      if (value === undefined && !whole) continue
      if (value === undefined && !column.nullable) {
        throw new TabstepError(
          'invalid-value',
          `a row of ${this.name} lacks its column "${column.name}", which is ${column.type}`,
        )
      }
      cells[column.name] = value == null && column.nullable ? null : this.cell(column, value)
    }
    return cells
  }

  keyCells(key: unknown): Record<string, Cell> {
    const listed = Array.isArray(key) && (this.key.length > 1 || !this.column(this.key[0] ?? '').array)
    const values = isPlain(key) ? this.key.map((name) => key[name]) : listed ? key : [key]
    if (values.length !== this.key.length) {
      throw new TabstepError(
        'invalid-value',
        `a key of ${this.name} is { ${this.key.join(', ')} }, not ${show(key)}`,
      )
    }
    return Object.fromEntries(this.key.map((name, i) => [name, this.cell(this.column(name), values[i])]))
  }

  /** Encodes an update: the columns that it changes, and the row's key. */
  patchCells(key: unknown, patch: unknown): Record<string, Cell> {
    const [cells, keyCells] = [this.cells(patch, false), this.keyCells(key)]
    const changes = (name: string) =>
      !areEqual(kinds[this.column(name).scalar], cells[name] ?? null, keyCells[name] ?? null)
    const moved = this.key.find((name) => Object.hasOwn(cells, name) && changes(name))
    if (moved) {
      const message = `update() cannot change the key column ${this.name}.${moved}; delete the row and add it anew`
      throw new TabstepError('invalid-value', message)
    }
    return { ...keyCells, ...cells }
  }

  /** Returns the key of an encoded row, as the row will show it. */
  keyOf(cells: Record<string, Cell>): unknown {
    const values = this.key.map((name) => this.value(this.column(name), cells[name] ?? null))
    return values.length === 1 ? values[0] : Object.fromEntries(this.key.map((name, i) => [name, values[i]]))
  }

  value(column: Column, cell: Cell): unknown {
    return decode(kinds[column.scalar], cell)
  }

  /** Rows are frozen, because results share those that have not changed. */
  row<R>(cells: Cell[]): R {
    const row: Record<string, unknown> = {}
    this.columns.forEach((column, i) => {
      row[column.name] = this.value(column, cells[i] ?? null)
    })
    if (cells.length > this.columns.length) pending.add(row)
    return Object.freeze(row) as R
  }
}

/** Returns the sizes of an array's dimensions, or undefined if Postgres could not hold it. */
function dimensionsOf(cell: Cell): number[] | undefined {
  if (!Array.isArray(cell)) return []
  if (!cell.some(Array.isArray)) return [cell.length]
  const [first, ...others] = cell.map(dimensionsOf)
  const even = first && !first.includes(0) && others.every((other) => other?.join() === first.join())
  return even ? [cell.length, ...first] : undefined
}

export function isTextual(column: Column): boolean {
  return ['text', 'varchar', 'bpchar'].includes(column.scalar)
}

export function isOrdered(column: Column): boolean {
  return kinds[column.scalar] !== json
}
