// What the one component of each framework is given, and what it shows.

import { collection, type Database, type SourceContext, type TabstepError, type Watchable } from 'tabstep'
import type { DatabaseSource } from 'tabstep/react'

const columns = { id: 'int4', title: 'text', big: 'int8?', at: 'timestamptz?', bytes: 'bytea?' } as const

/** The source of `late` in the database that was opened last. It has no rows until a test commits them. */
export const late: { source?: SourceContext<typeof columns, 'id'> } = {}

export const schema = {
  items: collection({
    key: 'id',
    columns,
    search: ['title'],
    relations: { next: { one: 'items', on: { big: 'id' } } },
  }),
  late: collection({
    key: 'id',
    columns,
    source(context) {
      late.source = context
      return new Promise(() => {})
    },
  }),
}

export type Db = Database<typeof schema>

interface ShownRow {
  readonly title?: unknown
  readonly state?: unknown
  readonly next?: ShownRow | null
}

export interface Shown {
  readonly rows?: readonly ShownRow[]
  readonly count?: number
  readonly complete: boolean
  readonly provisional?: boolean | undefined
  readonly error?: TabstepError | undefined
}

export interface Scene {
  db: DatabaseSource<typeof schema>
  ask(db: Db): Watchable<Shown> | null
  keepPrevious?: boolean
  /** Adds a text field that is bound to the title of the query's first row. */
  field?: boolean
  /** Shown as it is, so that a test knows when a scene has been rendered. */
  label?: string
}

export interface Mounted {
  update(scene: Scene): void
  unmount(): void
}

/** What the text field shows. */
export const firstTitle = ({ rows }: Shown) => `${rows?.[0]?.title ?? ''}`

/** What the text field does with each edit. */
export function retitle(db: Db | undefined, { target }: { target: EventTarget | null }): void {
  void db?.collections.items.update(0, { title: (target as HTMLInputElement).value })
}

/** As in `a`, or `a>b` for a row that includes its next. */
const rowText = ({ title, state, next }: ShownRow) => (next ? `${title}>${next.title}` : (title ?? state))

/** As in `a b`, `a b …` for an incomplete result, `a b ~` for a provisional one, `3` for a count, or `a b !closed`. */
export function toText({ rows = [], count, complete, provisional, error }: Shown): string {
  const values = count ? [count] : rows.map(rowText)
  return (
    [...values, ...(error ? [`!${error.code}`] : complete ? [] : [provisional ? '~' : '…'])].join(' ') ||
    'none'
  )
}
