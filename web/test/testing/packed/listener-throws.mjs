import { test } from 'node:test'
import { collection } from 'tabstep'
import { openTest } from 'tabstep/testing'

test('a listener throws', async (t) => {
  const notes = collection({ key: 'id', columns: { id: 'int4' } })
  const { db, settled, close } = await openTest({ collections: { notes } })
  t.after(close)
  db.collections.notes.query().subscribe(() => {
    throw new Error('a bug in the listener')
  })
  await settled()
})
