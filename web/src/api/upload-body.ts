// What is uploaded, and what comes back. docs/reference/uploads.md describes both.

import type { Json, Txid } from '../schema/types.js'

export type UploadChange =
  { increment: number | string } | { add: Json[] } | { remove: Json[] } | { merge: Record<string, Json> }

export interface UploadOp {
  collection: string
  op: 'insert' | 'update' | 'delete' | 'upsert'
  key: Record<string, Json>
  /** The whole row of an insert, the changed columns of an update, and nothing for a delete. It never has a `serverSet` column. */
  values: Record<string, Json>
  /** An update's relative changes, by column. */
  changes?: Record<string, UploadChange>
  /** The values that the row must have. */
  expect?: Record<string, Json>
  /** The columns that hold a temporary key of an earlier op of this write, each with the key column that it is of. */
  refs?: Record<string, { collection: string; column: string }>
}

/** A write as JSON. Every upload of one write has the same body. */
export interface UploadBody {
  /** It is 1 for a write that only inserts, sets and deletes plain values. */
  v: 1 | 2
  id: string
  meta: Json
  /** The function that the server is to run with `args`, in the place of the ops. */
  action?: string
  args?: Json
  ops: UploadOp[]
}

/** What the server says of a write that it has committed. */
export interface UploadResult {
  txid: Txid | null | undefined
  /** For each row that was inserted with a temporary key: its op's `key`, and the real one in the same form. */
  keys?:
    | readonly { collection: string; from: Record<string, Json>; to: Record<string, Json | bigint> }[]
    | null
    | undefined
}
