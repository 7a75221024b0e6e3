// The SQL of relative changes. Each reads its column inside the UPDATE, so no concurrent change is lost.

import { type ColumnType, columnType, isComparable } from './column-types.js'
import type { Change } from './op.js'
import type { Table } from './options.js'
import { type Client, identifier, type Parameters } from './postgres.js'
import { quoted, Refusal } from './refusal.js'

/** A change that suits the type of its column. Its SQL calls the row `stored`. */
export interface ChangeSql {
  column: string
  newValue(parameters: Parameters): string
  /** A condition that holds if the stored value cannot take the change, and the reason to give then. */
  obstacle?: { condition: string; reason: string }
}

const NUMBER_TYPES = ['smallint', 'integer', 'bigint', 'real', 'double precision', 'numeric']

export async function changeSql(
  tx: Client,
  table: Table,
  column: string,
  change: Change,
): Promise<ChangeSql> {
  const type = await columnType(tx, table, column)
  const stored = `stored.${identifier(column)}`
  const [kind] = Object.keys(change)
  const cannot = `cannot apply ${kind} to the column ${quoted(column)}`
  const wrongType = () => new Refusal(`${cannot} of type ${type.sql}`)

  if ('increment' in change) {
    if (!NUMBER_TYPES.includes(type.sql)) throw wrongType()
    return {
      column,
      newValue: (parameters) => `${stored} + (${parameters.json(change.increment)} #>> '{}')::${type.sql}`,
    }
  }

  if ('merge' in change) {
    if (!type.holdsJson || type.isArray) throw wrongType()
    const object = `COALESCE(NULLIF(${stored}::jsonb, 'null'), '{}')`
    return {
      column,
      newValue: (parameters) => `(${object} || ${parameters.json(change.merge)}::jsonb)::${type.sql}`,
      obstacle: {
        condition: `jsonb_typeof(${object}) <> 'object'`,
        reason: `${cannot}, which holds no object`,
      },
    }
  }

  if (!type.isArray || type.holdsJson || !(await isComparable(tx, type))) throw wrongType()
  return {
    column,
    newValue: (parameters) =>
      'add' in change
        ? withElements(stored, asArray(parameters.json(change.add), type))
        : withoutElements(stored, asArray(parameters.json(change.remove), type)),
    obstacle: { condition: `array_ndims(${stored}) > 1`, reason: `${cannot}, which has several dimensions` },
  }
}

function asArray(json: string, type: ColumnType): string {
  return `ARRAY(SELECT json_array_elements_text(${json}))::${type.sql}`
}

function withElements(stored: string, given: string): string {
  return `${stored} || ARRAY(
    SELECT element FROM (
      SELECT DISTINCT ON (element) element, place
      FROM unnest(${given}) WITH ORDINALITY AS given (element, place)
      ORDER BY element, place
    ) AS firsts
    WHERE array_position(${stored}, element) IS NULL
    ORDER BY place)`
}

function withoutElements(stored: string, given: string): string {
  return `CASE WHEN ${stored} IS NOT NULL THEN ARRAY(
    SELECT element FROM unnest(${stored}) WITH ORDINALITY AS kept (element, place)
    WHERE array_position(${given}, element) IS NULL
    ORDER BY place) END`
}
