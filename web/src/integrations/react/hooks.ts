import { useEffect, useState, useSyncExternalStore } from 'react'
import { type Schema, TabstepError } from '../../index.js'
import {
  type DatabaseHandle,
  type HandleState,
  NO_DATABASE,
  PLACEHOLDER,
} from '../bindings/database-handle.js'
import {
  type AnyResult,
  type DescribeQuery,
  type QueryRequest,
  toQueryRequest,
  type UseQueryOptions,
} from '../bindings/query-request.js'
import { QuerySubscription } from '../bindings/query-subscription.js'
import { SuspendedQuery } from './suspended-query.js'

/** While React takes over HTML from a server, the page sees what the server did. */
export function useHandleState<S extends Schema>(handle: DatabaseHandle<S>): HandleState<S> {
  return useSyncExternalStore(
    handle.subscribe,
    () => handle.state,
    () => handle.serverState,
  )
}

export function useStatusOf<S extends Schema>(handle: DatabaseHandle<S>, name: string | undefined) {
  return useSyncExternalStore(
    handle.subscribe,
    () => handle.status(name),
    () => NO_DATABASE.status(name),
  )
}

export function useLiveQuery<S extends Schema, T extends AnyResult>(
  handle: DatabaseHandle<S>,
  describe: DescribeQuery<S, T>,
  options: UseQueryOptions | undefined,
): T {
  const [subscription] = useState(() => new QuerySubscription<S, T>())
  const state = useHandleState(handle)
  return useResult(subscription, toQueryRequest(state, describe, options))
}

// It suspends by throwing a promise. React's `use` would need the same promise again, even after its
// query has expired.
export function useSettledQuery<S extends Schema, T extends AnyResult>(
  handle: DatabaseHandle<S>,
  describe: DescribeQuery<S, T>,
): T {
  const [subscription] = useState(() => new QuerySubscription<S, T>())
  const state = useHandleState(handle)
  const request = toQueryRequest(state, describe)
  const hasInitialRows = !!subscription.initialResult(request)
  if (typeof document === 'undefined' && !hasInitialRows) throw renderInBrowserError()
  if (!hasInitialRows && !subscription.matches(request)) {
    if (request.placeholder.error) throw request.placeholder.error
    if (!request.db) throw handle.arrivedOrFailed
    if (request.queryKey) {
      const suspended = SuspendedQuery.startOrRenew(request.queryKey)
      if (!suspended.hasAnswer) throw suspended.nextRender
      const { error, provisional } = suspended.query.current
      if (error && !provisional) throw error
      request.suspended = suspended
    }
  }
  const awaitedAnswer = subscription.awaitedAnswer(request)
  if (awaitedAnswer) throw awaitedAnswer
  return useResult(subscription, request)
}

function useResult<S extends Schema, T extends AnyResult>(
  subscription: QuerySubscription<S, T>,
  request: QueryRequest<S, T>,
): T {
  useEffect(() => subscription.update(request))
  return useSyncExternalStore(
    subscription.subscribe,
    () => subscription.read(request),
    () => request.queryKey?.initial?.onServer ?? (PLACEHOLDER as AnyResult as T),
  )
}

/** An error on a server makes React send the nearest fallback, and render the rest in the browser. */
function renderInBrowserError(): TabstepError {
  const message =
    'useSuspenseQuery() has no rows on a server; give its query initialRows, or put it inside <Suspense>, whose fallback is sent'
  // Next.js takes any error without this digest for a failure.
  return Object.assign(new TabstepError('unsupported', message), {
    digest: 'BAILOUT_TO_CLIENT_SIDE_RENDERING',
  })
}
