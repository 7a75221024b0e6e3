// Never run: tsc checks what each binding infers, and what it refuses.

import type { CollectionStatus, CountResult, Result, Row, WriteEntry } from 'tabstep'
import * as react from 'tabstep/react'
import * as svelte from 'tabstep/svelte'
import * as vue from 'tabstep/vue'
import { shallowRef } from 'vue'
import type { Db, schema } from '../frameworks/app/scene.js'
import { exactly } from './exactly.js'

type Items = Result<Row<typeof schema.items.columns>>

declare const opening: Promise<Db>
declare const other: import('tabstep').Database<Pick<typeof schema, 'late'>>
declare const wanted: boolean

const { TabstepProvider, useDatabase, useQuery, useStatus, useSuspenseQuery } =
  react.createTabstep<typeof schema>()

export function useReact() {
  exactly<Items>()(
    useQuery((db) => db.collections.items.query()),
    true,
  )
  exactly<Items>()(
    useSuspenseQuery((db) => (wanted ? db.collections.items.query() : null)),
    true,
  )
  exactly<CountResult>()(
    useQuery((db) => db.collections.items.count()),
    true,
  )
  exactly<Result<{ n: number }>>()(
    useQuery((db) => db.sql<{ n: number }>`select 1 n`),
    true,
  )
  exactly<Result<WriteEntry>>()(
    useQuery((db) => db.writes),
    true,
  )
  exactly<CollectionStatus>()(useStatus('items'), true)
  exactly<'opening' | 'open' | 'outdated' | 'closed'>()(useStatus().state, true)
  exactly<Db | undefined>()(useDatabase(), true)
  TabstepProvider({ db: opening })

  // @ts-expect-error: this database has another schema.
  TabstepProvider({ db: other })
  // @ts-expect-error: there is no such collection.
  useStatus('item')
  // @ts-expect-error: there is no such column.
  useQuery((db) => db.collections.items.query({ where: { name: 'a' } }))
  // @ts-expect-error: a promise of rows is not live.
  useQuery((db) => db.collections.items.query().once())
  // @ts-expect-error: a count has no rows.
  useQuery((db) => db.collections.items.count()).rows
}

const inVue = vue.createTabstep(opening)
const inSvelte = svelte.createTabstep(() => (wanted ? opening : undefined))
const fromRef = vue.createTabstep(shallowRef<Db>())

export function useOthers() {
  exactly<Items>()(inVue.useQuery((db) => db.collections.items.query()).value, true)
  exactly<CountResult>()(fromRef.useQuery((db) => db.collections.items.count()).value, true)
  exactly<CollectionStatus>()(inVue.useStatus('late').value, true)
  exactly<Items>()(inSvelte.useQuery((db) => db.collections.items.query()).current, true)
  exactly<Db | undefined>()(inSvelte.useDatabase().current, true)

  // @ts-expect-error: there is no such collection.
  inVue.useStatus('item')
  // @ts-expect-error: there is no such collection.
  inSvelte.useQuery((db) => db.collections.item.query())
}
