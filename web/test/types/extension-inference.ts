// What the published types allow of extendCollection and extendSources. Nothing runs this: `tsc -p web/test` checks it.

import {
  collection,
  electric,
  enumOf,
  extendCollection,
  extendSources,
  jsonb,
  open,
  type PartitionValue,
} from 'tabstep'
import { exactly } from './exactly.js'

const source = electric({ url: '/v1/shape' })

const generated = {
  users: collection({ key: 'id', columns: { id: 'int4', name: 'text' }, source }),
  tasks: collection({
    key: 'id',
    columns: { id: 'int4', user_id: 'int4', title: 'text', stage: enumOf('todo', 'done'), look: 'jsonb' },
    relations: { user: { one: 'users', on: { user_id: 'id' } } },
    defaults: { stage: 'todo' },
    serverSet: ['id'],
    source,
  }),
}

const base = extendSources(generated, { headers: {} })
exactly<typeof generated>()(base, true)

const collections = {
  users: extendCollection(base.users, { relations: { tasks: { many: 'tasks', on: { id: 'user_id' } } } }),
  tasks: extendCollection(base.tasks, {
    columns: { look: jsonb<{ colour: string }>() },
    indexes: [['stage', 'title']],
    search: ['title'],
    relations: { siblings: { many: 'tasks', on: { user_id: 'user_id' } } },
    defaults: { look: { colour: 'red' } },
    source: {
      partitionBy: ['user_id'],
      partitionParams(values) {
        exactly<Record<'user_id', PartitionValue>>()(values, true)
        return {}
      },
    },
  }),
}

const { tasks, users } = (await open({ name: 'app', collections })).collections

// The defaults of both, and the generated serverSet, let an insert leave columns out.
await tasks.insert({ user_id: 1, title: 'a' })
// @ts-expect-error: title has no default
await tasks.insert({ user_id: 1 })
// @ts-expect-error: nor has any column of users
await users.insert({ name: 'a' })

for (const task of await tasks.query({ include: { user: true, siblings: { count: true } } }).once()) {
  exactly<{ colour: string }>()(task.look, true)
  exactly<'todo' | 'done'>()(task.stage, true)
  exactly<string | undefined>()(task.user?.name, true)
  exactly<number>()(task.siblings, true)
}

const ownKeys = { tasks: extendCollection(base.tasks, { serverSet: [] }) }
// @ts-expect-error: the server no longer sets id
await (await open({ name: 'app', collections: ownKeys })).collections.tasks.insert({
  user_id: 1,
  title: '',
  look: 1,
})

// @ts-expect-error: no such column
extendCollection(base.tasks, { columns: { look: jsonb(), gone: jsonb() } })
// @ts-expect-error: no such column
extendCollection(base.tasks, { indexes: [['gone']] })
// @ts-expect-error: no such column
extendCollection(base.tasks, { relations: { other: { one: 'users', on: { gone: 'id' } } } })
// @ts-expect-error: no such column
extendCollection(base.tasks, { source: { partitionBy: ['gone'] } })
// @ts-expect-error: not text
extendCollection(base.tasks, { search: ['id'] })
// @ts-expect-error: a default must fit the new type
extendCollection(base.tasks, { columns: { look: jsonb<{ colour: string }>() }, defaults: { look: 1 } })
// @ts-expect-error: no such mode
extendSources(generated, { mode: 'lazy' })
