// What an op needs of its row before it may change it.

import { columnType, requireComparable } from './column-types.js'
import type { Table } from './options.js'
import { type Client, identifier, type Parameters, typedRow } from './postgres.js'
import { quoted, Refusal } from './refusal.js'

/** A condition on the row, which its SQL calls `stored`, and the reason to refuse a row that does not meet it. */
export interface Requirement {
  condition(parameters: Parameters): string
  reason: string
}

/** Returns the requirement for one column of an op's `expect`. */
export async function expectation(
  tx: Client,
  table: Table,
  column: string,
  value: unknown,
): Promise<Requirement> {
  const stored = `stored.${identifier(column)}`
  const reason = `the column ${quoted(column)} does not have the expected value`
  // The browser shows both SQL's NULL and JSON's null as null.
  if (value === null)
    return { reason, condition: () => `COALESCE(json_typeof(to_json(${stored})), 'null') = 'null'` }

  const type = await columnType(tx, table, column)
  if (type.holdsJson) throw new Refusal(`the JSON column ${quoted(column)} can only be expected to be null`)
  await requireComparable(tx, type)
  return {
    reason,
    condition(parameters) {
      const expected = typedRow(table.name, [column], { [column]: value }, parameters)
      return `${stored}::${type.sql} = ${expected}::${type.sql}`
    },
  }
}
