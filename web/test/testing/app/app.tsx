// An app that reads through the binding, and writes through its module's database.

import { Suspense } from 'react'
import { createTabstep } from 'tabstep/react'
import { db } from './db.js'
import type { collections } from './schema.js'

const { TabstepProvider, useQuery, useSuspenseQuery, useStatus } = createTabstep<typeof collections>()

export function App() {
  return (
    <TabstepProvider db={db}>
      <Suspense fallback="Loading">
        <Count />
      </Suspense>
      <Tasks />
    </TabstepProvider>
  )
}

function Count() {
  const { count } = useSuspenseQuery((db) => db.collections.tasks.count())
  const { pendingWrites } = useStatus()
  return <output>{`${count} in all, ${pendingWrites} unsent`}</output>
}

function Tasks() {
  const { rows } = useQuery((db) => db.collections.tasks.query({ orderBy: { title: 'asc' } }))
  return rows.map(({ id, title, done }) => (
    <label key={id}>
      <input
        type="checkbox"
        checked={done}
        onChange={() => db.collections.tasks.update(id, { done: !done })}
      />
      {title}
    </label>
  ))
}
