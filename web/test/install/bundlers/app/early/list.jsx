'use client'

import { useEffect, useState } from 'react'
import { createDatabase } from 'tabstep'
import { createTabstep } from 'tabstep/react'
import { declareItems } from '../schema.js'

// This module runs on the server too.
const shape = new URLSearchParams(globalThis.location?.search).get('shape') ?? '/v1/shape'
const database = createDatabase({ name: 'early', collections: { items: declareItems(shape) } })
const { TabstepProvider, useQuery } = createTabstep()

export function List({ initialRows }) {
  return (
    <TabstepProvider db={database}>
      <Rows initialRows={initialRows} />
    </TabstepProvider>
  )
}

function Rows({ initialRows }) {
  const { rows } = useQuery((db) => db.collections.items.query({ initialRows }))
  const [heading, setHeading] = useState('static')
  useEffect(() => setHeading('hydrated'), [])
  return (
    <main>
      <h1>{heading}</h1>
      <ul>
        {rows.map((row) => (
          <li key={row.id}>{row.title}</li>
        ))}
      </ul>
    </main>
  )
}
