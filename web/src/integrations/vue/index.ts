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
import { type DatabaseSource, handleOf, type Status } from '../shared/database-handle.js'
import { type Answer, type Describe, toWish, type UseQueryOptions } from '../shared/query-request.js'
import { Follower } from '../shared/query-subscription.js'

export type { DatabaseSource, Status, UseQueryOptions }

/** Composables. Each stops with the component or effect scope that called it. */
export interface Tabstep<S extends Schema> {
  /** The live result of what `describe` returns, which is asked again when the state that it reads changes. */
  useQuery<T extends Answer>(describe: Describe<S, T>, options?: UseQueryOptions): ComputedRef<T>
  useStatus(): ComputedRef<Status>
  useStatus(collection: keyof S & string): ComputedRef<CollectionStatus>
  /** The database, once it has opened. */
  useDatabase(): ComputedRef<Database<S> | undefined>
}

/** Makes the composables of a database. It neither opens nor closes it. */
export function createTabstep<S extends Schema>(db: MaybeRefOrGetter<DatabaseSource<S>>): Tabstep<S> {
  // A deep ref wraps the database in a proxy, through which its private fields cannot be reached.
  const handle = () => handleOf(toRaw(toValue(db)))

  return {
    useQuery<T extends Answer>(describe: Describe<S, T>, options?: UseQueryOptions) {
      const stage = useStore(handle, (h) => h.stage)
      const follower = new Follower<S, T>()
      const wish = computed(() => toWish(stage.value, describe, options))
      watchPostEffect(() => follower.follow(wish.value))
      return useStore(
        () => follower,
        () => follower.read(wish.value),
      )
    },
    useStatus: ((name?: string) => useStore(handle, (h) => h.status(name))) as Tabstep<S>['useStatus'],
    useDatabase: () => useStore(handle, ({ stage }) => stage.db),
  }
}

function useStore<X extends { subscribe(listener: () => void): () => void }, T>(
  choose: () => X,
  read: (store: X) => T,
): ComputedRef<T> {
  const changes = shallowRef()
  const changed = () => triggerRef(changes)
  // A post effect never runs on a server, where nothing would stop it.
  watchPostEffect((onCleanup) => {
    onCleanup(choose().subscribe(changed))
    // Something may have changed since the first render.
    changed()
  })
  return computed(() => {
    void changes.value
    return read(choose())
  })
}
