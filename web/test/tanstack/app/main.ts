// The usual test page, with TanStack DB and the adapter beside tabstep.

import '../../app/main.js'
import * as tanstack from '@tanstack/db'
import * as adapter from 'tabstep/tanstack'
import { differential } from './differential.js'

const wrap = (name: 'items' | 'tasks' = 'items', options: object = {}, adapterOptions = {}) =>
  tanstack.createCollection({ ...adapter.tabstepCollectionOptions(db, name, adapterOptions), ...options })

export type LiveQuery = tanstack.Collection<object, string | number, tanstack.LiveQueryCollectionUtils>

type Builder<C extends tanstack.Context> = (q: tanstack.InitialQueryBuilder) => tanstack.QueryBuilder<C>

/** Runs a live query, and records each distinct list of the rows' `title`s that it shows. */
function show<C extends tanstack.Context>(build: Builder<C>) {
  const query = tanstack.createLiveQueryCollection({ query: build }) as unknown as LiveQuery
  const seen: string[] = []
  const titles = () => query.toArray.map((row) => Reflect.get(row, 'title')).join()
  const subscription = query.subscribeChanges(() => seen.at(-1) === titles() || seen.push(titles()))
  const stop = () => {
    subscription.unsubscribe()
    return query.cleanup()
  }
  return { query, seen, titles, stop }
}

declare global {
  var T: typeof tanstack & typeof adapter
  var page: { wrap: typeof wrap; show: typeof show; differential: typeof differential }
  /** What a test keeps from one step to the next. */
  var rows: ReturnType<typeof wrap>
  var tasks: ReturnType<typeof wrap>
  var shown: ReturnType<typeof show>
}

Object.assign(globalThis, { T: { ...tanstack, ...adapter }, page: { wrap, show, differential } })
