// What an app's own source is given.

import type { Columns, Json, Key, OrderBy, Patch, Row, RowInput, Txid, Where } from '../schema/types.js'

/** Runs in one tab at a time, and ends when it returns, throws or is aborted. */
export type Source<C extends Columns, K> = (ctx: SourceContext<C, K>) => void | Promise<void>

export interface SourceContext<C extends Columns, K> {
  /** The cursor of the last commit, from any tab. It is undefined at first, and after a reset. */
  readonly cursor: Json | undefined
  /** Aborts when the source must stop. Its reason says why. */
  readonly signal: AbortSignal
  /** Reads the stored rows that the source builds on. */
  baseline(): Promise<Row<C>[]>
  /** Makes the source on demand. The handler commits every row of a subset, then resolves. */
  onSubset(handler: (subset: Subset<C>, signal: AbortSignal) => void | Promise<void>): void
  begin(): Transaction<C, K>
  /** Says that what has been committed completes the first load. */
  markReady(): void
}

/** The first `limit` rows that match `where`, in the order of `orderBy`. */
export interface Subset<C extends Columns> {
  where: Where<C>
  orderBy: OrderBy<C>[]
  limit: number | undefined
}

/** Readers in every tab see all of a transaction or none of it, however large it is. */
export interface Transaction<C extends Columns, K> {
  /** Takes the commit turn: this tab starts no read of the collection until the transaction ends. */
  reserve(): void
  /** Makes this transaction's rows replace all others. */
  replace(): void
  upsert(row: RowInput<C>): void
  /** Changes some columns of a row. If there is no such row, it does nothing. */
  update(key: Key<C, K>, patch: Patch<C>): void
  delete(key: Key<C, K>): void
  /** Says that the transaction has the changes of this server transaction, for `awaitTxId`. */
  confirm(txid: Txid): void
  /** Resolves once the rows and the cursor are on disk. If it rejects, the source is started again. */
  commit(cursor?: Json): Promise<void>
  abandon(): void
}
