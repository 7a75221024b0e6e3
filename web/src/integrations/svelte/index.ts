import { createSubscriber } from 'svelte/reactivity'
import type { CollectionStatus, Database, Schema } from '../../index.js'
import { type DatabaseSource, type Handle, handleOf, type Status } from '../shared/database-handle.js'
import { type Answer, type Describe, toWish, type UseQueryOptions } from '../shared/query-request.js'
import { Follower } from '../shared/query-subscription.js'

export type { DatabaseSource, Status, UseQueryOptions }

/** It is live for as long as a template or an effect reads `current`. */
export interface Reactive<T> {
  readonly current: T
}

export interface Tabstep<S extends Schema> {
  /** The live result of what `describe` returns, which is asked again when the state that it reads changes. */
  useQuery<T extends Answer>(describe: Describe<S, T>, options?: UseQueryOptions): Reactive<T>
  useStatus(): Reactive<Status>
  useStatus(collection: keyof S & string): Reactive<CollectionStatus>
  /** The database, once it has opened. */
  useDatabase(): Reactive<Database<S> | undefined>
}

/** Binds a database, or a function that reads one from state. It neither opens nor closes it. */
export function createTabstep<S extends Schema>(
  db: DatabaseSource<S> | (() => DatabaseSource<S>),
): Tabstep<S> {
  /** Reads part of the handle, and runs the calling effect again only when that part changes. */
  function part<T>(read: (handle: Handle<S>) => T): Reactive<T> {
    let watched: { handle: Handle<S>; track(): void } | undefined
    return reactive(() => {
      const handle = handleOf(typeof db === 'function' ? db() : db)
      if (watched?.handle !== handle) watched = { handle, track: tracker(handle, read) }
      watched.track()
      return read(handle)
    })
  }

  return {
    useQuery<T extends Answer>(describe: Describe<S, T>, options?: UseQueryOptions) {
      const stage = part((handle) => handle.stage)
      const follower = new Follower<S, T>()
      const track = createSubscriber(follower.subscribe)
      return reactive(() => {
        const wish = toWish(stage.current, describe, options)
        follower.follow(wish)
        track()
        return follower.read(wish)
      })
    },
    useStatus: ((name?: string) => part((handle) => handle.status(name))) as Tabstep<S>['useStatus'],
    useDatabase: () => part(({ stage }) => stage.db),
  }
}

function tracker<S extends Schema>(handle: Handle<S>, read: (handle: Handle<S>) => unknown): () => void {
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
