import { useEffect, useState, useSyncExternalStore } from 'react'
import { type Schema, TabstepError } from '../../index.js'
import { BLANK, type Handle, NONE, type Stage } from '../shared/database-handle.js'
import {
  type Answer,
  type Describe,
  toWish,
  type UseQueryOptions,
  type Wish,
} from '../shared/query-request.js'
import { Follower } from '../shared/query-subscription.js'
import { Lease } from './suspended-query.js'

/** While it hydrates, a page sees no database, as its server did. */
export function useStage<S extends Schema>(handle: Handle<S>): Stage<S> {
  return useSyncExternalStore(
    handle.subscribe,
    () => handle.stage,
    () => NONE.stage as Stage<S>,
  )
}

export function useStatusOf<S extends Schema>(handle: Handle<S>, name: string | undefined) {
  return useSyncExternalStore(
    handle.subscribe,
    () => handle.status(name),
    () => NONE.status(name),
  )
}

export function useLive<S extends Schema, T extends Answer>(
  handle: Handle<S>,
  describe: Describe<S, T>,
  options: UseQueryOptions | undefined,
): T {
  const [follower] = useState(() => new Follower<S, T>())
  return useResult(follower, toWish(useStage(handle), describe, options))
}

// It throws its promises, because `use` must be given the same one again, even after a lease has ended.
export function useSettled<S extends Schema, T extends Answer>(
  handle: Handle<S>,
  describe: Describe<S, T>,
): T {
  const [follower] = useState(() => new Follower<S, T>())
  const stage = useStage(handle)
  const wish = toWish(stage, describe)
  if (typeof document === 'undefined') throw leftToTheBrowser()
  if (!follower.holds(wish)) {
    if (wish.blank.error) throw wish.blank.error
    if (!wish.db) throw handle.arrived
    if (wish.recipe) {
      const lease = Lease.of(wish.recipe)
      if (!lease.live.settled) throw lease.woken
      if (lease.live.current.error) throw lease.live.current.error
      wish.headStart = lease
    }
  }
  return useResult(follower, wish)
}

function useResult<S extends Schema, T extends Answer>(follower: Follower<S, T>, wish: Wish<S, T>): T {
  useEffect(() => follower.follow(wish))
  return useSyncExternalStore(
    follower.subscribe,
    () => follower.read(wish),
    () => BLANK as Answer as T,
  )
}

/** An error on a server makes React send the nearest fallback, and render the rest in the browser. */
function leftToTheBrowser(): TabstepError {
  const message =
    'useSuspenseQuery() has no rows on a server; put it inside <Suspense>, whose fallback is sent'
  // Next.js takes any error without this digest for a failure.
  return Object.assign(new TabstepError('unsupported', message), {
    digest: 'BAILOUT_TO_CLIENT_SIDE_RENDERING',
  })
}
