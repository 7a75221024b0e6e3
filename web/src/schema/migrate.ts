// Carries a local collection's stored rows over to its new declaration.

import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError, toFault } from '../base/errors.js'
import type { Cell, Edit, MigrateEvent } from '../bridge/protocol.js'
import { type DeclaredCollection, fillDefaults, parseColumn } from './declaration.js'
import { Table } from './table.js'

/**
 * Returns an insert for each of the event's rows that is to stay. If it rejects, the stored rows are left
 * as they are.
 */
export async function migrateRows(declared: DeclaredCollection, event: MigrateEvent): Promise<Edit[]> {
  const { table, defaults, migrate } = declared
  const oldColumns = event.columns.map(({ name, type }) => parseColumn(name, type))
  const oldTable = new Table(table.name, oldColumns, event.key)
  const change = describeBreakingChange(oldTable, declared)
  // If the rows still fit, the app's migrate() was written for some earlier change, and must not see them.
  const convert = change ? migrate : (row: Record<string, unknown>) => row
  if (!convert) {
    const message = `${table.name} has local rows, and ${change}; give it a migrate(oldRow) function. The stored rows are as they were`
    throw new TabstepError('migration-needed', message)
  }
  const oldNames = new Set(oldColumns.map(({ name }) => name))
  const edits: Edit[] = []
  const from = { version: event.appVersion }
  const migrateRow = async (cells: Cell[]) => {
    const row = await convert({ ...oldTable.decodeRow<object>(cells) }, from)
    if (row === null) return null
    if (!isPlainObject(row)) {
      throw new TabstepError(
        'invalid-value',
        `migrate() returns a row, or null to delete it, not ${showValue(row)}`,
      )
    }
    // The row may still have an old column. Any other unknown name is a mistake that would lose its values.
    for (const name of Object.keys(row)) {
      if (!oldNames.has(name)) table.checkHasColumn(name)
    }
    return table.encodeRow(fillDefaults({ ...row }, defaults))
  }
  try {
    for (const cells of event.rows) {
      const row = await migrateRow(cells)
      if (row) edits.push({ collection: table.name, op: 'insert', row })
    }
  } catch (cause) {
    const message = `${table.name} could not be migrated: ${toFault(cause, 'migrate()').message}. The stored rows are as they were`
    throw new TabstepError('migration-failed', message, { cause })
  }
  return edits
}

/**
 * Names a change that needs the app's `migrate`, or returns undefined. Two changes do not: making a
 * column nullable, and adding one that is nullable or has a default.
 */
function describeBreakingChange(
  oldTable: Table,
  { table, defaults }: DeclaredCollection,
): string | undefined {
  if (JSON.stringify(oldTable.key) !== JSON.stringify(table.key)) return 'its key has changed'
  for (const { name, type } of oldTable.columns) {
    const now = table.columns.find((column) => column.name === name)
    if (!now) return `its column "${name}" is gone`
    const stillFits = now.type === type || now.type === `${type}?`
    if (!stillFits) return `its column "${name}" has changed from ${type} to ${now.type}`
  }
  const added = table.columns.filter(({ name }) => !oldTable.columns.some((old) => old.name === name))
  const unfilled = added.find(({ name, nullable }) => !nullable && !Object.hasOwn(defaults, name))
  return unfilled && `its new column "${unfilled.name}" is not nullable and has no default`
}
