// Carries a local collection's stored rows over to its new declaration.

import { isPlain } from '../api/check.js'
import { withDefaults } from '../api/edits.js'
import { show, TabstepError, toFault } from '../api/errors.js'
import type { Cell, Edit, MigrateEvent } from '../bridge/protocol.js'
import { type Declared, readColumn } from './declaration.js'
import { Table } from './table.js'

export async function migrateRows(declared: Declared, event: MigrateEvent): Promise<Edit[]> {
  const { table, defaults, migrate } = declared
  const columns = event.columns.map(({ name, type }) => readColumn(name, type))
  const old = new Table(table.name, columns, event.key)
  // An app's migrate is about some earlier change, so it is not shown rows that need none.
  const change = obstacle(old, declared)
  const convert = change ? migrate : (row: Record<string, unknown>) => row
  if (!convert) {
    const message = `${table.name} has local rows, and ${change}; give it a migrate(oldRow) function. The stored rows are as they were`
    throw new TabstepError('migration-needed', message)
  }
  const oldNames = new Set(columns.map(({ name }) => name))
  const edits: Edit[] = []
  const from = { version: event.appVersion ?? 0 }
  const toCells = async (cells: Cell[]) => {
    const row = await convert({ ...old.row<object>(cells) }, from)
    if (row !== null && !isPlain(row)) {
      throw new TabstepError(
        'invalid-value',
        `migrate() returns a row, or null to delete it, not ${show(row)}`,
      )
    }
    // An old column may be left in, but any other name is a slip that would lose its values.
    for (const name of Object.keys(row ?? {})) if (!oldNames.has(name)) table.column(name)
    return row && table.cells(withDefaults({ ...row }, defaults), true)
  }
  try {
    for (const cells of event.rows) {
      const row = await toCells(cells)
      if (row) edits.push({ collection: table.name, op: 'insert', row })
    }
  } catch (cause) {
    const message = `${table.name} could not be migrated: ${toFault(cause, 'migrate()').message}. The stored rows are as they were`
    throw new TabstepError('migration-failed', message, { cause })
  }
  return edits
}

/** Names a change that is more than new columns which can be filled, or than allowing null. */
function obstacle(old: Table, { table, defaults }: Declared): string | undefined {
  if (JSON.stringify(old.key) !== JSON.stringify(table.key)) return 'its key has changed'
  for (const { name, type } of old.columns) {
    const now = table.columns.find((column) => column.name === name)
    if (!now) return `its column "${name}" is gone`
    if (now.type !== type && now.type !== `${type}?`)
      return `its column "${name}" has changed from ${type} to ${now.type}`
  }
  const unfilled = table.columns.find(
    ({ name, nullable }) =>
      !nullable && !Object.hasOwn(defaults, name) && !old.columns.some((c) => c.name === name),
  )
  return unfilled && `its new column "${unfilled.name}" is not nullable and has no default`
}
