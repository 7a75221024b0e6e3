// Which of a table's rows are in a shape: those that the app's declaration asks for, or that the test says.

import type { Cell } from '../../bridge/protocol.js'
import { TabstepError } from '../../index.js'
import { fromPartitionCells } from '../../schema/partitions.js'
import type { Cells, ServerTable } from './table.js'
import { parseWhere, UnreadableSql } from './where.js'

type Filter = (row: Cells) => boolean

/** Returns the values of `$1`, `$2` and so on, from the parameters of a shape's URL. */
export function sqlParams(query: Iterable<[string, string]>): Record<string, string> {
  const values: Record<string, string> = {}
  for (const [name, value] of query) {
    const number = /^params\[(\d+)\]$/.exec(name)?.[1]
    if (number) values[number] = value
  }
  return values
}

/** Returns the `where` of the app's source, for one partition if it has any. It throws if that cannot be read. */
export function declaredFilter({ table, declared }: ServerTable, partition: Record<string, Cell>): Filter {
  const { source } = declared
  if (!source || typeof source === 'function') return () => true
  const { params, names } = source.resolve(table)
  if (source.partitionParams)
    Object.assign(params, source.paramsOfPartition(fromPartitionCells(table, partition)))
  if (!params.where) return () => true

  const serverNames = new Map(Object.entries(names))
  const columns = new Map(
    table.columns.map((column) => [serverNames.get(column.name) ?? column.name, column]),
  )
  try {
    return parseWhere(params.where, { columns, params: sqlParams(Object.entries(params)) })
  } catch (error) {
    if (!(error instanceof UnreadableSql)) throw error
    const cure = `say which rows it lets through, with openTest({ visible: { ${table.name}: (row) => … } })`
    const message = `the test server cannot read the where of ${table.name}, "${params.where}": ${error.message}; ${cure}`
    throw new TabstepError('unsupported', message)
  }
}
