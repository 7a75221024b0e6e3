// Checks what a source says of partitions and eviction, and the values that name a partition.

import { isPlainObject } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { Cell, CollectionSpec } from '../bridge/protocol.js'
import type { Table } from './table.js'

/** A value of a partition column, as rows have it. */
export type PartitionValue = string | number | bigint | boolean

/** The types whose equal values are also spelt alike, so that a partition has one name. */
const PARTITION_TYPES = ['bool', 'int2', 'int4', 'int8', 'text', 'varchar', 'uuid', 'date']

/** Throws unless a collection can be partitioned by these columns. */
export function checkPartitionColumns(table: Table, names: readonly string[]): void {
  for (const name of names) {
    const { scalar, array, type } = table.column(name)
    if (array || !PARTITION_TYPES.includes(scalar)) {
      const message = `partitionBy cannot have "${name}", which is ${type}; it takes columns of ${PARTITION_TYPES.join(', ')}`
      throw new TabstepError('invalid-declaration', message)
    }
  }
}

/** Checks the argument of `sync`, and returns its cells. */
export function toPartitionCells(table: Table, spec: CollectionSpec, values: unknown): Record<string, Cell> {
  const columns = spec.partitionBy
  if (!columns) {
    const message = `${table.name} has no partitions to sync(); its source needs partitionBy for that`
    throw new TabstepError('unsupported', message)
  }
  const rule = `sync() takes a partition of ${table.name} as { ${columns.join(', ')} }`
  if (!isPlainObject(values)) throw new TabstepError('invalid-value', `${rule}, not ${showValue(values)}`)
  const other = Object.keys(values).find((name) => !columns.includes(name))
  if (other !== undefined) throw new TabstepError('invalid-value', `${rule}, which has no "${other}"`)
  const cells = columns.map((name) => {
    const value = values[name]
    if (value === undefined || value === null) {
      throw new TabstepError('invalid-value', `${rule}, and its ${name} is ${value}`)
    }
    return [name, table.encodeValue(table.column(name), value)]
  })
  return Object.fromEntries(cells)
}

/** Returns a partition's values as rows have them. */
export function fromPartitionCells(
  table: Table,
  cells: Record<string, Cell>,
): Record<string, PartitionValue> {
  const values = Object.entries(cells).map(([name, cell]) => [
    name,
    table.decodeValue(table.column(name), cell),
  ])
  return Object.fromEntries(values)
}
