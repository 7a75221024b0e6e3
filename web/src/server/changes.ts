// The SQL of relative changes. Each reads its column inside the UPDATE, so no concurrent change is lost.
// An operand has its column's base type, because a domain or a precision limits only the result.

import { columnType, requireComparable } from './column-types.js'
import type { Change, Scalar } from './op.js'
import type { Table } from './options.js'
import { type Client, identifier, type Parameters } from './postgres.js'
import { quoted, Refusal } from './refusal.js'
import type { Requirement } from './requirements.js'

/** A change that suits the type of its column. Its SQL calls the row `stored`. */
export interface ChangeSql {
  column: string
  newValue(parameters: Parameters): string
  /** What the stored value must be to take the change. */
  requirement?: Requirement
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
  const theColumn = `the column ${quoted(column)}`

  if ('increment' in change) {
    if (!NUMBER_TYPES.includes(type.sql))
      throw new Refusal(`cannot increment ${theColumn}, which is not a number`)
    return {
      column,
      newValue: (parameters) => `${stored} + ${parameters.text(String(change.increment), type.sql)}`,
    }
  }

  if ('merge' in change) {
    if (!type.holdsJson || type.isArray)
      throw new Refusal(`cannot merge into ${theColumn}, which is not json or jsonb`)
    const object = `COALESCE(NULLIF(${stored}::jsonb, 'null'), '{}')`
    return {
      column,
      newValue: (parameters) =>
        `(${object} || ${parameters.text(JSON.stringify(change.merge), 'jsonb')})::${type.sql}`,
      requirement: {
        condition: () => `jsonb_typeof(${object}) = 'object'`,
        reason: `cannot merge into ${theColumn}, whose value is not an object`,
      },
    }
  }

  if (!type.isArray || type.holdsJson) {
    const kind = 'add' in change ? 'add' : 'remove'
    throw new Refusal(`cannot ${kind} elements of ${theColumn}, which is not an array, or is one of JSON`)
  }
  await requireComparable(tx, type)
  const array = `${stored}::${type.sql}`
  return {
    column,
    newValue: (parameters) =>
      'add' in change
        ? withElements(array, parameters.text(arrayText(change.add), type.sql))
        : withoutElements(array, parameters.text(arrayText(change.remove), type.sql)),
    requirement: {
      condition: () => `COALESCE(array_ndims(${stored}), 1) = 1`,
      reason: `the array in ${theColumn} has more than one dimension`,
    },
  }
}

/** Spells an array as Postgres reads it from a parameter. */
function arrayText(elements: Scalar[]): string {
  const escaped = elements.map((element) => String(element).replace(/["\\]/g, '\\$&'))
  return `{${escaped.map((element) => `"${element}"`).join(',')}}`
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
