import {
  add,
  arrayOf,
  collection,
  type Database,
  enumOf,
  type Json,
  jsonb,
  merge,
  nullable,
  type Row,
  remove,
} from 'tabstep'
import { z } from 'zod'
import { exactly } from './exactly.js'

interface Prefs {
  theme: 'dark' | 'light'
  size?: number
}

const Meta = z.object({ color: z.string(), stars: z.number().default(0) })
const status = enumOf('todo', 'doing', 'done')

const tasks = collection({
  key: 'id',
  columns: {
    id: 'int4',
    status,
    previous: nullable(status),
    history: arrayOf(status),
    flags: nullable(arrayOf(enumOf('red', 'blue'))),
    prefs: jsonb<Prefs>(),
    meta: nullable(jsonb(Meta)),
    anything: nullable(jsonb()),
    names: nullable(arrayOf('text')),
  },
  indexes: [['status', 'id']],
  defaults: { status: 'todo', history: [] },
})

declare const db: Database<{ tasks: typeof tasks }>
declare const row: Row<typeof tasks.columns>
type Status = 'todo' | 'doing' | 'done'

exactly<Status>()(row.status, true)
exactly<Status | null>()(row.previous, true)
exactly<Status[]>()(row.history, true)
exactly<('red' | 'blue')[] | null>()(row.flags, true)
exactly<Prefs>()(row.prefs, true)
exactly<{ color: string; stars?: number | undefined } | null>()(row.meta, true)
exactly<Json>()(row.anything, true)
exactly<string[] | null>()(row.names, true)

const list = db.collections.tasks
list.insert({ id: 1, prefs: { theme: 'dark' } })
list.update(1, {
  status: 'done',
  history: add('done'),
  flags: remove('red'),
  prefs: merge({ theme: 'light' }),
})
list.update(1, { meta: merge({ stars: 2 }), anything: merge({ a: [1] }), previous: null })
const darken = merge<Prefs>({ theme: 'dark' })
list.update(1, { prefs: darken })
list.update(1, { prefs: merge(row.prefs) })
list.query({
  where: {
    status: { gte: 'doing' },
    previous: { in: ['todo', null] },
    history: { contains: 'done' },
    meta: null,
  },
  orderBy: { status: 'asc' },
})

// @ts-expect-error There is no such label.
list.update(1, { status: 'dnoe' })
// @ts-expect-error There is no such label.
list.update(1, { history: add('dnoe') })
// @ts-expect-error There is no such label.
list.query({ where: { status: 'dnoe' } })
// @ts-expect-error An enum takes no pattern.
list.query({ where: { status: { like: 'do%' } } })
// @ts-expect-error The column is not nullable.
list.update(1, { status: null })
// @ts-expect-error prefs has no default.
list.insert({ id: 1 })
// @ts-expect-error The JSON has another shape.
list.update(1, { prefs: { theme: 'blue' } })
// @ts-expect-error The field has another type.
list.update(1, { meta: merge({ color: 1 }) })
// @ts-expect-error There is no such field.
list.update(1, { prefs: merge({ theme: 'dark', szie: 2 }) })
// @ts-expect-error JSON has no order.
list.query({ orderBy: { prefs: 'asc' } })
// @ts-expect-error JSON can only be tested for null.
list.query({ where: { prefs: { theme: 'dark' } } })
// @ts-expect-error The array may be null, and not its elements.
arrayOf(nullable(status))
// @ts-expect-error There is no such label.
collection({ key: 'id', columns: { id: 'int4', status }, defaults: { status: 'dnoe' } })
// @ts-expect-error An enum is not searched.
collection({ key: 'id', columns: { id: 'int4', status }, search: ['status'] })
