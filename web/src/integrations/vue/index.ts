import {
  type ComputedRef,
  computed,
  type MaybeRefOrGetter,
  shallowRef,
  toRaw,
  toValue,
  triggerRef,
  watchPostEffect,
} from 'vue'
import type { CollectionStatus, Database, Schema } from '../../index.js'
import { type DatabaseSource, handleOf, type Status } from '../bindings/database-handle.js'
import {
  type AnyResult,
  type DescribeQuery,
  toQueryRequest,
  type UseQueryOptions,
} from '../bindings/query-request.js'
import { QuerySubscription } from '../bindings/query-subscription.js'

export type { DatabaseSource, Status, UseQueryOptions }

/** Composables. Each stops with the component or effect scope that called it. */
export interface Tabstep<S extends Schema> {
  /** The live result of what `describe` returns, which is asked again when the state that it reads changes. */
  useQuery<T extends AnyResult>(describe: DescribeQuery<S, T>, options?: UseQueryOptions): ComputedRef<T>
  useStatus(): ComputedRef<Status>
  useStatus(collection: keyof S & string): ComputedRef<CollectionStatus>
  /** The database. It is undefined while there is only a promise of one. */
  useDatabase(): ComputedRef<Database<S> | undefined>
}

/** Makes the composables of a database. It neither opens nor closes it. */
export function createTabstep<S extends Schema>(db: MaybeRefOrGetter<DatabaseSource<S>>): Tabstep<S> {
  // A deep ref wraps the database in a proxy, through which its private fields cannot be reached.
  const getHandle = () => handleOf(toRaw(toValue(db)))

  return {
    useQuery<T extends AnyResult>(describe: DescribeQuery<S, T>, options?: UseQueryOptions) {
      const state = useSubscribed(getHandle, (handle) => handle.state)
      const subscription = new QuerySubscription<S, T>()
      const request = computed(() => toQueryRequest(state.value, describe, options))
      watchPostEffect(() => subscription.update(request.value))
      return useSubscribed(
        () => subscription,
        () => subscription.read(request.value),
      )
    },
    useStatus: ((name?: string) =>
      useSubscribed(getHandle, (handle) => handle.status(name))) as Tabstep<S>['useStatus'],
    useDatabase: () => useSubscribed(getHandle, ({ state }) => state.db),
  }
}

/**
 * Makes a computed value of what `read` finds in a target. It follows the target's changes, and the
 * choice of target.
 */
function useSubscribed<X extends { subscribe(listener: () => void): () => void }, T>(
  getTarget: () => X,
  read: (target: X) => T,
): ComputedRef<T> {
  const changes = shallowRef()
  const changed = () => triggerRef(changes)
  // A post effect never runs on a server, where nothing would stop it.
  watchPostEffect((onCleanup) => {
    onCleanup(getTarget().subscribe(changed))
    // Something may have changed since the first render.
    changed()
  })
  return computed(() => {
    // Reading it makes this value depend on it.
    void changes.value
    return read(getTarget())
  })
}
