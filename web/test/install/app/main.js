// A user's whole app: a live list of the server's items.

import { collection, electric, open } from 'tabstep'

const items = collection({
  key: 'id',
  columns: { id: 'int4', title: 'text' },
  source: electric({
    url: new URLSearchParams(location.search).get('shape') ?? '/v1/shape',
    params: { table: 'items' },
  }),
})

function show({ rows }) {
  const line = ({ title }) => Object.assign(document.createElement('li'), { textContent: title })
  document.querySelector('ul').replaceChildren(...rows.map(line))
}

open({ name: 'app', collections: { items } }).then((db) => db.collections.items.query().subscribe(show))
