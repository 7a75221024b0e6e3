import { createSubscriber } from 'svelte/reactivity'
import type { CollectionStatus, Database, Schema } from '../../index.js'
import {
  type DatabaseHandle,
  type DatabaseSource,
  handleOf,
  type Status,
} from '../bindings/database-handle.js'
import {
  type AnyResult,
  type DescribeQuery,
  toQueryRequest,
  type UseQueryOptions,
} from '../bindings/query-request.js'
import { QuerySubscription } from '../bindings/query-subscription.js'

export type { DatabaseSource, Status, UseQueryOptions }

/** It is live for as long as a template or an effect reads `current`. */
export interface Reactive<T> {
  readonly current: T
}

export interface Tabstep<S extends Schema> {
  /** The live result of what `describe` returns, which is asked again when the state that it reads changes. */
  useQuery<T extends AnyResult>(describe: DescribeQuery<S, T>, options?: UseQueryOptions): Reactive<T>
  useStatus(): Reactive<Status>
  useStatus(collection: keyof S & string): Reactive<CollectionStatus>
  /** The database. It is undefined while there is only a promise of one. */
  useDatabase(): Reactive<Database<S> | undefined>
}

/** Binds a database, or a function that reads one from state. It neither opens nor closes it. */
export function createTabstep<S extends Schema>(
  db: DatabaseSource<S> | (() => DatabaseSource<S>),
): Tabstep<S> {
  /** Reads part of the handle, and runs the calling effect again only when that part changes. */
  function fromHandle<T>(read: (handle: DatabaseHandle<S>) => T): Reactive<T> {
    let watched: { handle: DatabaseHandle<S>; track(): void } | undefined
    return reactive(() => {
      const handle = handleOf(typeof db === 'function' ? db() : db)
      if (watched?.handle !== handle) watched = { handle, track: createTracker(handle, read) }
      watched.track()
      return read(handle)
    })
  }

  return {
    useQuery<T extends AnyResult>(describe: DescribeQuery<S, T>, options?: UseQueryOptions) {
      const state = fromHandle((handle) => handle.state)
      const subscription = new QuerySubscription<S, T>()
      const track = createSubscriber(subscription.subscribe)
      return reactive(() => {
        const request = toQueryRequest(state.current, describe, options)
        subscription.update(request)
        track()
        return subscription.read(request)
      })
    },
    useStatus: ((name?: string) => fromHandle((handle) => handle.status(name))) as Tabstep<S>['useStatus'],
    useDatabase: () => fromHandle(({ state }) => state.db),
  }
}

/** Returns a function that makes the calling effect depend on what `read` finds in the handle. */
function createTracker<S extends Schema>(
  handle: DatabaseHandle<S>,
  read: (handle: DatabaseHandle<S>) => unknown,
): () => void {
  return createSubscriber((update) => {
    let last = read(handle)
    return handle.subscribe(() => {
      if (read(handle) === last) return
      last = read(handle)
      update()
    })
  })
}

function reactive<T>(read: () => T): Reactive<T> {
  return {
    get current() {
      return read()
    },
  }
}
