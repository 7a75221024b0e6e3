import type { QueryKey } from '../../api/live.js'
import { type Database, type Schema, TabstepError, type Watchable } from '../../index.js'
import type { HandleState } from './database-handle.js'

/** What the results of queries and of counts have in common. */
export interface AnyResult {
  readonly complete: boolean
  readonly provisional?: boolean | undefined
  readonly error?: TabstepError | undefined
}

/** Describes a query, a count, `db.sql` or `db.writes`, or nothing, to ask for nothing yet. */
export type DescribeQuery<S extends Schema, T> = (db: Database<S>) => Watchable<T> | null | undefined

export interface UseQueryOptions {
  /** When the query changes, keeps the old result, with `complete` false, until the new one has an answer. */
  keepPrevious?: boolean | undefined
}

/** A subscription that began while its component was suspended, and so could not have one. */
export interface SuspendedSubscription<T> {
  readonly query: Watchable<T>
  /** Hands `query` over to the first caller, which must subscribe to it at once. Later callers get undefined. */
  take(): Watchable<T> | undefined
}

/** What a component asks for in one render. Making one subscribes to nothing. */
export interface QueryRequest<S extends Schema, T> extends HandleState<S>, UseQueryOptions {
  /** Absent if there is no database, if it has ended, or if the component asks for nothing. */
  queryKey?: QueryKey<T> | undefined
  suspended?: SuspendedSubscription<T>
}

export function toQueryRequest<S extends Schema, T>(
  state: HandleState<S>,
  describe: DescribeQuery<S, T>,
  options?: UseQueryOptions,
): QueryRequest<S, T> {
  if (typeof describe !== 'function') throw misuse()
  const { db } = state
  // A database that has ended would make `describe` throw. The component gets the error in its result instead.
  const query = db?.['~takesQueries'] ? describe(db) : undefined
  if (query != null && typeof query.queryKey !== 'function') throw misuse()
  return { ...state, keepPrevious: options?.keepPrevious, queryKey: query?.queryKey() }
}

function misuse(): TabstepError {
  const message =
    'useQuery() takes a function that returns a query, a count, db.sql, db.writes or null, as in (db) => db.collections.issues.query()'
  return new TabstepError('invalid-query', message)
}
