// Spells the writes that the cases upload, and checks their answers.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'

export const write = (ops, fields) => ({ v: 2, id: randomUUID(), meta: null, ops, ...fields })

export const insert = (collection, id, values) => ({
  collection,
  op: 'insert',
  key: { id },
  values: { id, ...values },
})
export const upsert = (collection, id, values) => ({ ...insert(collection, id, values), op: 'upsert' })
export const update = (collection, id, values) => ({ collection, op: 'update', key: { id }, values })
export const change = (collection, id, changes) => ({ ...update(collection, id, {}), changes })
export const remove = (collection, id) => ({ collection, op: 'delete', key: { id }, values: {} })
export const item = (id, label = `item ${id}`) => insert('items', id, { label })

/** An insert whose `id` is a temporary key. */
export const create = (collection, id, values = {}) => ({ collection, op: 'insert', key: { id }, values })

/** Says that a column of the op holds the temporary `id` of a row of the collection. */
export const referring = (op, column, collection) => ({
  ...op,
  refs: { [column]: { collection, column: 'id' } },
})

export function accepted({ status, text }) {
  assert.equal(status, 200, text)
  return JSON.parse(text)
}

export function refused({ status, text }, reason) {
  assert.equal(status, 422, `${reason}: ${text}`)
  assert.match(text, reason)
}

/** Waits until so many of the database's connections wait for a lock. */
export async function untilWaiting(rows, count) {
  const waiting = `SELECT count(*)::int4 FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'`
  const patience = AbortSignal.timeout(10_000)
  while ((await rows(waiting))[0][0] < count) patience.throwIfAborted()
}
