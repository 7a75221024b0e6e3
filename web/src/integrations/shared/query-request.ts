import type { Recipe } from '../../api/live.js'
import { type Database, type Schema, TabstepError, type Watchable } from '../../index.js'
import type { Stage } from './database-handle.js'

/** What the results of queries and of counts have in common. */
export interface Answer {
  readonly complete: boolean
  readonly error?: TabstepError | undefined
}

/** Describes a query, a count, `db.sql` or `db.writes`, or nothing, to ask for nothing yet. */
export type Describe<S extends Schema, T> = (db: Database<S>) => Watchable<T> | null | undefined

export interface UseQueryOptions {
  /** When the query changes, keeps the old result, with `complete` false, until the new one has an answer. */
  keepPrevious?: boolean | undefined
}

/** A subscription that began before its component could have one. */
export interface HeadStart<T> {
  readonly live: Watchable<T>
  /** Hands `live` over to the first who asks, who must subscribe at once. */
  take(): Watchable<T> | undefined
}

/** What a component asks for in one render. Making one has no effect. */
export interface Wish<S extends Schema, T> extends Stage<S>, UseQueryOptions {
  /** Absent while the database is not open, or the component asks for nothing. */
  recipe?: Recipe<T> | undefined
  headStart?: HeadStart<T>
}

export function toWish<S extends Schema, T>(
  stage: Stage<S>,
  describe: Describe<S, T>,
  options?: UseQueryOptions,
): Wish<S, T> {
  if (typeof describe !== 'function') throw misuse()
  // A database that has ended would throw, where its subscribers are owed an error in their result.
  const asked = stage.db?.status.state === 'open' ? describe(stage.db) : undefined
  if (asked != null && typeof asked.recipe !== 'function') throw misuse()
  return { ...stage, keepPrevious: options?.keepPrevious, recipe: asked?.recipe() }
}

function misuse(): TabstepError {
  const message =
    'useQuery() takes a function that returns a query, a count, db.sql, db.writes or null, as in (db) => db.collections.issues.query()'
  return new TabstepError('invalid-query', message)
}
