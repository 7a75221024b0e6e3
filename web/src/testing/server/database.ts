import { suggestName } from '../../base/check.js'
import { showValue } from '../../base/errors.js'
import { TabstepError } from '../../index.js'
import type { Relation } from '../../schema/relations.js'
import { compareCells } from './postgres-values.js'
import type { Cells, Rows, ServerTable } from './table.js'

/** The stand-in for Postgres: a table for each synced collection, and transactions that happen whole or not at all. */
export class ServerDatabase {
  /** The number of the last transaction, which is both its id and its place in the log. */
  txid = 1000
  readonly #tables: ReadonlyMap<string, ServerTable>
  readonly #commitListeners: (() => void)[] = []
  #isInTransaction = false

  constructor(tables: readonly ServerTable[]) {
    this.#tables = new Map(tables.map((one) => [one.table.name, one]))
  }

  table(name: string): ServerTable {
    const table = this.#tables.get(name)
    if (table) return table
    const advice = suggestName(`${name}`, [...this.#tables.keys()])
    const message = `the test server has no table ${showValue(name)}, but one for each collection that has a source${advice}`
    throw new TabstepError('invalid-value', message)
  }

  onCommit(listener: () => void): void {
    this.#commitListeners.push(listener)
  }

  /** Commits all that `work` does, unless it throws. */
  transact<T>(work: (tx: Transaction) => T): T {
    if (this.#isInTransaction) {
      throw new TabstepError(
        'invalid-value',
        'inside an action or a transaction, use its tx and not the server',
      )
    }
    const tx = new Transaction(this)
    let result: T
    this.#isInTransaction = true
    try {
      result = work(tx)
    } finally {
      this.#isInTransaction = false
      tx.hasEnded = true
    }
    for (const [table, rows] of tx.drafts) table.committed = rows
    this.txid++
    for (const listener of this.#commitListeners) listener()
    return result
  }
}

export class Transaction {
  readonly database: ServerDatabase
  /** All the rows of each table that it has written to. */
  readonly drafts = new Map<ServerTable, Map<string, Cells>>()
  hasEnded = false

  constructor(database: ServerDatabase) {
    this.database = database
  }

  rows(table: ServerTable): Rows {
    return this.drafts.get(table) ?? table.committed
  }

  find(table: ServerTable, key: Cells): Cells | undefined {
    return this.rows(table).get(table.keyText(key))
  }

  /** Fills in the defaults, and returns the whole row. */
  insert(table: ServerTable, given: Cells): Cells {
    const row = table.completeRow(given)
    if (this.find(table, row)) {
      throw new TabstepError(
        'duplicate-key',
        `the server's ${table.table.name} has the key ${table.keyText(row)} already`,
      )
    }
    return this.put(table, row)
  }

  put(table: ServerTable, row: Cells): Cells {
    checkHasNoNul(table, row)
    this.#draft(table).set(table.keyText(row), row)
    return row
  }

  /** Also deletes the rows that a relation with `cascade` leads to, as the app has declared that its server does. */
  delete(table: ServerTable, row: Cells): void {
    const wasThere = this.#draft(table).delete(table.keyText(row))
    if (!wasThere) return
    for (const relation of table.declared.relations.values()) {
      if (relation.cascade) this.#deleteRelated(row, relation)
    }
  }

  #deleteRelated(parent: Cells, { on, through, target }: Relation): void {
    const children = this.database.table((through?.junction ?? target).table.name)
    const isChild = (row: Cells) =>
      on.every(({ from, to }) => {
        const value = parent[from] ?? null
        return value !== null && compareCells(children.table.column(to), row[to] ?? null, value) === 0
      })
    for (const child of [...this.rows(children).values()].filter(isChild)) this.delete(children, child)
  }

  #draft(table: ServerTable): Map<string, Cells> {
    if (this.hasEnded)
      throw new TabstepError('aborted', 'this transaction has ended; its function cannot be async')
    const draft = this.drafts.get(table) ?? new Map(table.committed)
    this.drafts.set(table, draft)
    return draft
  }
}

/** Matches the escape for a NUL in JSON, but not a backslash that is followed by "u0000". */
const NUL_IN_JSON = /(?<!\\)(\\\\)*\\u0000/

function checkHasNoNul({ table }: ServerTable, row: Cells): void {
  for (const { name, scalar } of table.columns) {
    const text = `${row[name]}`
    const hasNul = scalar === 'jsonb' ? NUL_IN_JSON.test(text) : text.includes('\0')
    if (hasNul)
      throw new TabstepError(
        'invalid-value',
        `Postgres cannot store the NUL character in ${table.name}.${name}`,
      )
  }
}
