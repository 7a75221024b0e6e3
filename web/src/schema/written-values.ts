// Checks the app's own values against an enum's labels or a schema. A server's values are never checked.

import { suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { type Issue, pathOf } from './standard-schema.js'
import type { Column, Table } from './table.js'

/** Throws unless the named columns of a row fit their precise types. The row must have been encoded already. */
export function checkWrittenValues(table: Table, row: Record<string, unknown>, names: string[]): void {
  for (const name of names) checkWrittenValue(table, table.column(name), row[name])
}

export function checkWrittenValue(table: Table, column: Column, value: unknown): void {
  if (value === undefined || (value === null && column.nullable)) return
  if (column.labels) checkLabels(table, column, column.labels, value)
  if (!column.schema) return
  const documents = column.array ? (value as unknown[]) : [value]
  for (const document of documents) refuseIssues(table, column, findIssues(table, column, document))
}

/** A merge has only some of a document's fields, so what the schema says of the others does not count. */
export function checkMergedFields(table: Table, column: Column, fields: Record<string, unknown>): void {
  const isAboutGivenField = (issue: Issue) => {
    const [name] = pathOf(issue)
    return name !== undefined && Object.hasOwn(fields, name) && fields[name] !== undefined
  }
  refuseIssues(table, column, findIssues(table, column, fields).filter(isAboutGivenField))
}

function checkLabels(table: Table, column: Column, labels: readonly string[], value: unknown): void {
  for (const label of [value].flat(Number.POSITIVE_INFINITY)) {
    if (typeof label !== 'string' || labels.includes(label)) continue
    const message = `the enum of ${table.name}.${column.name} has no label ${showValue(label)}`
    throw new TabstepError('invalid-value', message + suggestName(label, labels))
  }
}

function findIssues(table: Table, column: Column, document: unknown): readonly Issue[] {
  const verdict = column.schema?.['~standard'].validate(document)
  if (verdict && 'then' in verdict) {
    verdict.catch(() => {})
    const message = `the schema of ${table.name}.${column.name} is asynchronous, and a write is checked at the call; take out its asynchronous parts`
    throw new TabstepError('invalid-declaration', message)
  }
  return verdict?.issues ?? []
}

function refuseIssues(table: Table, column: Column, issues: readonly Issue[]): void {
  const [first] = issues
  if (!first) return
  const place = [table.name, column.name, ...pathOf(first)].join('.')
  throw new TabstepError('invalid-value', `${place} does not fit its schema: ${first.message}`, {
    cause: issues,
  })
}
