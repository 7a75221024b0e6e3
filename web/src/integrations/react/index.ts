import { type Context, createContext, createElement, type ReactNode, useContext } from 'react'
import { type CollectionStatus, type Database, type Schema, TabstepError } from '../../index.js'
import {
  type DatabaseHandle,
  type DatabaseSource,
  handleOf,
  type Status,
} from '../bindings/database-handle.js'
import type { AnyResult, DescribeQuery, UseQueryOptions } from '../bindings/query-request.js'
import { useHandleState, useLiveQuery, useSettledQuery, useStatusOf } from './hooks.js'

export type { DatabaseSource, Status, UseQueryOptions }

export interface Tabstep<S extends Schema> {
  /** Gives its children a database. It renders them at once, and neither opens nor closes it. */
  TabstepProvider(props: { db: DatabaseSource<S>; children?: ReactNode }): ReactNode
  /** The live result of what `describe` returns. It is empty and incomplete until there is an answer. */
  useQuery<T extends AnyResult>(describe: DescribeQuery<S, T>, options?: UseQueryOptions): T
  /** Suspends until the first complete answer, and throws an error that comes in its place. With `initialRows` it is `useQuery`. */
  useSuspenseQuery<T extends AnyResult>(describe: DescribeQuery<S, T>): T
  useStatus(): Status
  useStatus(collection: keyof S & string): CollectionStatus
  /** The database. It is undefined while there is only a promise of one. */
  useDatabase(): Database<S> | undefined
}

/** Makes a provider and its hooks, for databases of one schema. Call it once, outside any component. */
export function createTabstep<S extends Schema>(): Tabstep<S> {
  const context = createContext<DatabaseHandle<S> | undefined>(undefined)

  return {
    TabstepProvider: ({ db, children }) => createElement(context, { value: handleOf(db) }, children),
    useQuery: (describe, options) => useLiveQuery(useHandle(context), describe, options),
    useSuspenseQuery: (describe) => useSettledQuery(useHandle(context), describe),
    useStatus: ((name?: string) => useStatusOf(useHandle(context), name)) as Tabstep<S>['useStatus'],
    useDatabase: () => useHandleState(useHandle(context)).db,
  }
}

function useHandle<S extends Schema>(context: Context<DatabaseHandle<S> | undefined>): DatabaseHandle<S> {
  const handle = useContext(context)
  if (handle) return handle
  const message =
    'this hook has no database; render it inside the TabstepProvider of the same createTabstep()'
  throw new TabstepError('invalid-value', message)
}
