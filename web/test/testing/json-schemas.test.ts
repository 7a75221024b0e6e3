import { collection, jsonb, merge, nullable } from 'tabstep'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { open } from './fixture.js'

const trimName = (given: { name: string; age: number }) => ({ ...given, name: given.name.trim() })

const needsName = {
  '~standard': {
    types: { input: {} as { name?: string; age?: number } },
    validate(value: unknown) {
      if (!Object.hasOwn(value as object, 'name')) throw new Error('no name')
      return {}
    },
  },
}

const notes = collection({
  key: 'id',
  columns: {
    id: 'int4',
    dated: nullable(jsonb(z.object({ at: z.date() }))),
    trimmed: nullable(jsonb(z.preprocess(trimName, z.object({ name: z.string(), age: z.number() })))),
    picky: nullable(jsonb(needsName)),
    encoded: nullable(jsonb(z.string().transform((text) => JSON.parse(text)))),
  },
})

async function openNotes() {
  const { db } = await open({ collections: { notes }, seed: { notes: [{ id: 1 }] } })
  return db.collections.notes
}

test('a schema is given the JSON that a row will hold, in which a Date is a string', async () => {
  const list = await openNotes()
  const dated = { at: new Date() }
  const refusal = /notes.dated.at does not fit its schema: .*received string/
  await expect(async () => list.update(1, { dated })).rejects.toThrow(refusal)
  await expect(async () => list.update(1, { dated: merge(dated) })).rejects.toThrow(refusal)
})

test('a merge is not refused because its schema throws on the fields that it leaves out', async () => {
  const list = await openNotes()
  await list.update(1, { trimmed: { name: 'Ann', age: 30 } })
  await list.update(1, { trimmed: merge({ age: 31 }) })
  expect((await list.get(1))?.trimmed).toEqual({ name: 'Ann', age: 31 })
})

test('the error allows that a schema has thrown, which zod reports with a promise', async () => {
  const list = await openNotes()
  await expect(async () => list.update(1, { encoded: '{' })).rejects.toThrow(/or has thrown on this value/)
})

test('what another schema throws refuses a whole value, and not a merge', async () => {
  const list = await openNotes()
  await expect(async () => list.update(1, { picky: {} })).rejects.toMatchObject({
    code: 'invalid-value',
    message: expect.stringContaining('notes.picky does not fit its schema: Error: no name'),
  })
  await list.update(1, { picky: { name: 'Ann' } })
  await list.update(1, { picky: merge({ age: 31 }) })
  expect((await list.get(1))?.picky).toEqual({ name: 'Ann', age: 31 })
})
