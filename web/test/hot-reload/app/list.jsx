'use client'

import { db, TabstepProvider, useQuery } from './database.js'

export function List() {
  return (
    <TabstepProvider db={db}>
      <Rows />
    </TabstepProvider>
  )
}

function Rows() {
  const { rows, error } = useQuery((db) => db.collections.items.query())
  return (
    <ul>
      {error && <li>{error.message}</li>}
      {rows.map((row) => (
        <li key={row.id}>{[row.title, row.status].join(' ')}</li>
      ))}
    </ul>
  )
}
