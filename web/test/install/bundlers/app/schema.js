import { collection, electric } from 'tabstep'

export const declareItems = (url) =>
  collection({
    key: 'id',
    columns: { id: 'int4', title: 'text' },
    source: electric({ url, params: { table: 'items' } }),
  })
