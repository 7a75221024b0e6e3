'use client'

import { useEffect, useState } from 'react'
import { open } from 'tabstep'
import { declareItems } from './schema.js'

export function Items({ shape }) {
  const [rows, setRows] = useState()
  useEffect(() => {
    open({ name: 'app', collections: { items: declareItems(shape) } }).then((db) =>
      db.collections.items.query().subscribe((result) => setRows(result.rows)),
    )
  }, [shape])
  if (!rows) return <p>Loading</p>
  return (
    <ul>
      {rows.map((row) => (
        <li key={row.id}>{row.title}</li>
      ))}
    </ul>
  )
}
