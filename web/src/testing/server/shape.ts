import type { ServerDatabase } from './database.js'
import { toPostgresText } from './postgres-values.js'
import type { Cells, Rows, ServerTable } from './table.js'

/** A message of Electric's. */
export interface Message {
  headers: Record<string, unknown>
  value?: Record<string, string | null>
}

type Operation = 'insert' | 'update' | 'delete'

export function toMessage(operation: Operation, row: Cells, headers: object = {}): Message {
  const value = Object.entries(row).map(([name, cell]) => [name, toPostgresText(cell)])
  return { headers: { operation, ...headers }, value: Object.fromEntries(value) }
}

/** The rows of a table that pass one filter, and the log of their changes. */
export class Shape {
  readonly table: ServerTable
  rows: Rows
  /** The place of the log's last change. */
  offset: string
  readonly #database: ServerDatabase
  readonly #filter: (row: Cells) => boolean
  readonly #log: { lsn: number; messages: Message[] }[] = []

  constructor(database: ServerDatabase, table: ServerTable, filter: (row: Cells) => boolean) {
    this.table = table
    this.#database = database
    this.#filter = filter
    this.rows = this.#readRows()
    this.offset = `${database.txid}_0`
  }

  /** Logs what the last transaction did to the shape. A row that begins or ceases to pass is inserted or deleted. */
  recordCommit(): void {
    const before = this.rows
    const after = this.#readRows()
    const changes: [Operation, Cells][] = []
    for (const [key, row] of before) {
      if (!after.has(key)) changes.push(['delete', row])
    }
    for (const [key, row] of after) {
      if (before.get(key) !== row) changes.push([before.has(key) ? 'update' : 'insert', row])
    }
    if (changes.length === 0) return

    const lsn = this.#database.txid
    const last = changes.length - 1
    const messages = changes.map(([operation, row], i) =>
      toMessage(operation, row, { lsn: `${lsn}`, op_position: i, txids: [lsn], last: i === last }),
    )
    this.#log.push({ lsn, messages })
    this.rows = after
    this.offset = `${lsn}_${last}`
  }

  /** A response always has whole transactions, so a client's offset is at the end of one. */
  changesAfter(offset: string): Message[] {
    const seen = Number.parseInt(offset, 10)
    return this.#log.filter(({ lsn }) => lsn > seen).flatMap(({ messages }) => messages)
  }

  #readRows(): Rows {
    return new Map([...this.table.committed].filter(([, row]) => this.#filter(row)))
  }
}
