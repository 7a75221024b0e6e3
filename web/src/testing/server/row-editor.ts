// What tests and their actions read and change the server's rows with. It takes the app's values, as a write does.

import { isPlainObject } from '../../base/check.js'
import { type Schema, TabstepError } from '../../index.js'
import type { ServerRows, ServerTransaction } from '../types.js'
import type { ServerDatabase, Transaction } from './database.js'
import type { Cells, Rows, ServerTable } from './table.js'

/** The public types promise the rows of one schema. These functions work for any, and check at run time. */
export function rowReader<S extends Schema>(
  database: ServerDatabase,
  rowsOf = (table: ServerTable): Rows => table.committed,
): ServerRows<S> {
  const reader = {
    rows(name: string) {
      const table = database.table(name)
      return Array.from(rowsOf(table).values(), (row) => table.decode(row))
    },
    get(name: string, key: unknown) {
      const table = database.table(name)
      const row = rowsOf(table).get(table.keyText(table.table.encodeKey(key)))
      return row && table.decode(row)
    },
  }
  return reader as ServerRows<S>
}

export function rowEditor<S extends Schema>(tx: Transaction): ServerTransaction<S> {
  const editor = {
    ...rowReader<S>(tx.database, (table) => tx.rows(table)),
    insert(name: string, row: unknown) {
      const table = tx.database.table(name)
      checkColumns(table, row)
      return table.decode(tx.insert(table, table.table.encodePatch(row)))
    },
    update(name: string, key: unknown, patch: unknown) {
      const table = tx.database.table(name)
      checkColumns(table, patch)
      const cells = table.table.encodeUpdate(key, patch)
      return table.decode(tx.put(table, { ...findOrThrow(tx, table, cells), ...cells }))
    },
    delete(name: string, key: unknown) {
      const table = tx.database.table(name)
      tx.delete(table, findOrThrow(tx, table, table.table.encodeKey(key)))
    },
  }
  return editor as ServerTransaction<S>
}

/** Runs a test's function in a transaction. It throws if that is async, since its later changes would be lost. */
export function runWithEditor<S extends Schema, T>(
  tx: Transaction,
  work: (tx: ServerTransaction<S>) => T,
): T {
  const result = work(rowEditor(tx))
  if (!(result instanceof Promise)) return result
  result.catch(() => {})
  throw new TabstepError('invalid-value', 'an action or a transaction of the test server cannot be async')
}

function checkColumns({ table }: ServerTable, row: unknown): void {
  if (isPlainObject(row)) for (const name of Object.keys(row)) table.checkHasColumn(name)
}

function findOrThrow(tx: Transaction, table: ServerTable, key: Cells): Cells {
  const row = tx.find(table, key)
  if (row) return row
  throw new TabstepError(
    'missing-row',
    `the server's ${table.table.name} has no row with the key ${table.keyText(key)}`,
  )
}
