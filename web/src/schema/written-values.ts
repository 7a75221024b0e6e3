// Checks the app's own values against an enum's labels or a schema. A server's values are never checked.

import { suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { type Issue, pathOf, type StandardSchema } from './standard-schema.js'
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
  for (const document of documents) {
    const issues = findIssues(column.schema, document)
    if (!issues) {
      const message = `the schema of ${table.name}.${column.name} is asynchronous, or has thrown on this value; a write is checked at the call, so take out the parts that await or throw`
      throw new TabstepError('invalid-declaration', message)
    }
    refuseIssues(table, column, issues)
  }
}

/** A merge has only some of a document's fields, so what the schema says of the others does not count. */
export function checkMergedFields(table: Table, column: Column, fields: Record<string, unknown>): void {
  if (!column.schema) return
  const isAboutGivenField = (issue: Issue) => {
    const [name] = pathOf(issue)
    return name !== undefined && Object.hasOwn(fields, name) && fields[name] !== undefined
  }
  // A schema that throws may only have missed a field that is left out.
  const issues = findIssues(column.schema, fields) ?? []
  refuseIssues(table, column, issues.filter(isAboutGivenField))
}

function checkLabels(table: Table, column: Column, labels: readonly string[], value: unknown): void {
  for (const label of [value].flat(Number.POSITIVE_INFINITY)) {
    if (typeof label !== 'string' || labels.includes(label)) continue
    const message = `the enum of ${table.name}.${column.name} has no label ${showValue(label)}`
    throw new TabstepError('invalid-value', message + suggestName(label, labels))
  }
}

/** It returns undefined if the schema has no verdict at once. One of zod's that throws gives a promise. */
function findIssues(schema: StandardSchema, document: unknown): readonly Issue[] | undefined {
  // The schema is given what a row will hold, in which a Date is a string.
  const stored: unknown = JSON.parse(JSON.stringify(document))
  const verdict = validate(schema, stored)
  if (!('then' in verdict)) return verdict.issues ?? []
  verdict.catch(() => {})
  return undefined
}

/** What a schema throws is an issue of the whole document. */
function validate(schema: StandardSchema, document: unknown) {
  try {
    return schema['~standard'].validate(document)
  } catch (error) {
    return { issues: [{ message: String(error) }] }
  }
}

function refuseIssues(table: Table, column: Column, issues: readonly Issue[]): void {
  const [first] = issues
  if (!first) return
  const place = [table.name, column.name, ...pathOf(first)].join('.')
  throw new TabstepError('invalid-value', `${place} does not fit its schema: ${first.message}`, {
    cause: issues,
  })
}
