import { collection, electric, uuid } from 'tabstep'

export const collections = {
  tasks: collection({
    key: 'id',
    columns: { id: 'uuid', title: 'text', done: 'bool', icon: 'bytea?' },
    defaults: { id: uuid, done: false },
    source: electric({ url: '/v1/shape', params: { table: 'tasks' } }),
  }),
}
