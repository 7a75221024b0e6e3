// Renames the columns of an upload to Postgres's names, and those of its answer back.

import { isPlainObject } from '../base/check.js'
import { checkServerNames } from './server-names.js'
import type { UploadBody, UploadOp, UploadResult } from './upload-body.js'

type NameColumn = (column: string, collection: string) => string

export type ColumnNames = Record<string, Record<string, string>> | NameColumn

/** Returns undefined if the option has neither of its forms. */
export function toNameColumn(option: ColumnNames): NameColumn | undefined {
  if (typeof option === 'function') return option
  if (!isPlainObject(option) || !Object.values(option).every(isPlainObject)) return undefined
  const maps = new Map(Object.entries(option).map(([name, names]) => [name, new Map(Object.entries(names))]))
  return (column, collection) => maps.get(collection)?.get(column) ?? column
}

export function withServerNames(write: UploadBody, nameColumn: NameColumn): UploadBody {
  return { ...write, ops: write.ops.map((op) => renameOp(op, nameColumn)) }
}

function renameOp(op: UploadOp, nameColumn: NameColumn): UploadOp {
  const { collection, key, values, changes, expect, refs } = op
  const names = serverNames(collection, { ...key, ...values, ...changes, ...expect }, nameColumn)
  const renamedRefs = Object.entries(refs ?? {}).map(([name, target]) => {
    const column = nameColumn(target.column, target.collection)
    return [name, { ...target, column }]
  })
  return {
    ...op,
    key: rename(key, names),
    values: rename(values, names),
    ...(changes && { changes: rename(changes, names) }),
    ...(expect && { expect: rename(expect, names) }),
    ...(refs && { refs: rename(Object.fromEntries(renamedRefs), names) }),
  }
}

/** `ops` are those of the write that is answered, with the app's names. */
export function withAppNames(result: UploadResult, ops: UploadOp[], nameColumn: NameColumn): UploadResult {
  if (!result.keys) return result
  const keys = result.keys.map(({ collection, from, to }) => {
    const appKey = ops.find((op) => op.collection === collection)?.key ?? {}
    const pairs = [...serverNames(collection, appKey, nameColumn)]
    const appNames = new Map(pairs.map(([appName, serverName]) => [serverName, appName]))
    return { collection, from: rename(from, appNames), to: rename(to, appNames) }
  })
  return { ...result, keys }
}

/** Maps each column of `row` to its name on the server. It throws if a value would be lost or misplaced. */
function serverNames(collection: string, row: object, nameColumn: NameColumn): Map<string, string> {
  const names = new Map(Object.keys(row).map((column) => [column, nameColumn(column, collection)]))
  checkServerNames(collection, names, (problem) => new Error(`columnNames ${problem}`))
  return names
}

function rename<Value>(row: Record<string, Value>, names: Map<string, string>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(row).map(([column, value]) => [names.get(column) ?? column, value]),
  )
}
