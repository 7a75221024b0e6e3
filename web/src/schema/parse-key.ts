// Reads a key from text that anybody can edit, such as a part of a URL.

import { TabstepError } from '../base/errors.js'
import type { Table } from './table.js'
import type { ScalarType } from './types.js'
import { codecs } from './values.js'

const NUMBER_TYPES: readonly ScalarType[] = ['int2', 'int4']
/** The codecs of these take a string. */
const TEXT_TYPES: readonly ScalarType[] = ['int8', 'uuid', 'text', 'varchar']

/** Returns the key as a row would have it, or undefined if no row can have it. */
export function parseKey(table: Table, text: string | null | undefined): unknown {
  const column = table.column(table.key[0] as string)
  const isNumber = NUMBER_TYPES.includes(column.scalar)
  if (table.key.length > 1 || column.array || !(isNumber || TEXT_TYPES.includes(column.scalar))) {
    const message = `parseKey() cannot read the key of ${table.name}; it reads one column that is an integer, a uuid or text`
    throw new TabstepError('invalid-value', message)
  }
  if (typeof text !== 'string') return undefined
  if (isNumber && !/^-?\d+$/.test(text)) return undefined
  if (column.labels && !column.labels.includes(text)) return undefined
  const cell = codecs[column.scalar].encode(isNumber ? Number(text) : text)
  return cell === undefined ? undefined : table.decodeValue(column, cell)
}
