import type { Json } from '../schema/types.js'

export interface UploadOp {
  collection: string
  op: 'insert' | 'update' | 'delete'
  key: Record<string, Json>
  /** The whole row of an insert, the changed columns of an update, and nothing for a delete. */
  values: Record<string, Json>
}

/** A write as JSON. Every upload of one write has the same body. */
export interface UploadBody {
  v: 1
  id: string
  meta: Json
  ops: UploadOp[]
}
