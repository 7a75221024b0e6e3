import { randomUUID } from 'node:crypto'
import type { Cell } from '../../bridge/protocol.js'
import { TabstepError } from '../../index.js'
import type { DeclaredCollection } from '../../schema/declaration.js'
import type { Column, Table } from '../../schema/table.js'
import { ownField } from '../../server/json.js'

/** A row, as the cell of each column. It is never changed, so a row that is the same object has not been written. */
export type Cells = Readonly<Record<string, Cell>>

/** Rows by the text of their keys. */
export type Rows = ReadonlyMap<string, Cells>

/** The server's table for one synced collection. */
export class ServerTable {
  readonly declared: DeclaredCollection
  readonly table: Table
  /** The key columns that the server sets. */
  readonly serverSetKey: string[]
  /** Each commit that writes to the table gives it a new map. */
  committed: Rows = new Map()
  readonly #defaults: Record<string, unknown>
  /** The highest value that each serial key column has had. As in Postgres, a rollback does not give one back. */
  readonly #serials = new Map<string, bigint>()

  /** `serverDefaults` take the place of the declaration's defaults. */
  constructor(declared: DeclaredCollection, serverDefaults: Record<string, unknown> = {}) {
    const { table, spec, defaults } = declared
    this.declared = declared
    this.table = table
    this.serverSetKey = table.key.filter((name) => spec.serverSet?.includes(name))
    for (const name of Object.keys(serverDefaults)) table.checkHasColumn(name)
    // The declaration's default for such a key is a temporary one.
    const realKeys = this.serverSetKey.map((name) => [name, () => this.#newKey(name)])
    this.#defaults = { ...defaults, ...Object.fromEntries(realKeys), ...serverDefaults }
  }

  keyText(cells: Cells): string {
    const key = this.table.key.map((name) => [name, cells[name] ?? null])
    return this.table.keyText(this.table.decodeCells(Object.fromEntries(key)))
  }

  /** Returns a whole row, in which each column that is not given has its default, or else null. */
  completeRow(given: Cells): Cells {
    const cellOf = (column: Column) =>
      Object.hasOwn(given, column.name) ? (given[column.name] as Cell) : this.#defaultOf(column)
    const row = Object.fromEntries(this.table.columns.map((column) => [column.name, cellOf(column)]))
    for (const name of this.serverSetKey) this.#advanceSerial(name, row[name])
    return row
  }

  /** Returns a row as the app's queries have it. */
  decode(cells: Cells): Record<string, unknown> {
    return this.table.decodeRow(this.table.columns.map(({ name }) => cells[name] ?? null))
  }

  #defaultOf(column: Column): Cell {
    const declared = ownField(this.#defaults, column.name)
    const value = typeof declared === 'function' ? declared() : declared
    if (value !== undefined) return this.table.encodePatch({ [column.name]: value })[column.name] ?? null
    if (column.nullable) return null
    const message = `a row of ${this.table.name} lacks its column "${column.name}", which cannot be null and has no default`
    throw new TabstepError('invalid-value', message)
  }

  #isSerial(name: string): boolean {
    return this.table.column(name).scalar.startsWith('int')
  }

  #newKey(name: string): number | string {
    return this.#isSerial(name) ? Number(this.#serials.get(name) ?? 0) + 1 : randomUUID()
  }

  #advanceSerial(name: string, cell: Cell | undefined): void {
    if (!this.#isSerial(name)) return
    const value = BigInt(`${cell}`)
    if (value > (this.#serials.get(name) ?? 0n)) this.#serials.set(name, value)
  }
}
