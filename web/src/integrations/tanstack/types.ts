// What the adapter works with, once the types of a particular declaration no longer matter.

import type { IR } from '@tanstack/db'
import type { Collection, Columns } from '../../index.js'

export type AnyCollection = Collection<Columns, string>

/** A collection, and how the adapter reads it. */
export interface RowSource {
  collection: AnyCollection
  /** Whether a provisional result counts as an answer. */
  provisional: boolean
}

export type AnyRow = Record<string, unknown>

export type RowKey = string | number

/** A filter as tabstep's `where` takes it. */
export type Filter = Record<string, unknown>

/** A predicate as TanStack DB gives it. */
export type Expression = IR.BasicExpression
