import type { PoolClient } from 'pg'
import { type Op, Refusal } from './upload.js'

export const tables = {
  todos: { name: 'public.todos', key: ['id'], columns: ['owner', 'title'] },
}

/** People may write only their own todos, and cannot give one away. */
export async function authorize(tx: PoolClient, user: string, { op, values }: Op) {
  const { rows } = await tx.query('SELECT owner FROM todos WHERE id = $1 FOR UPDATE', [values.id])
  // An absent row cannot be locked, and might be somebody else's by the time of the op.
  const owners = op === 'insert' ? [] : [rows[0]?.owner]
  if (op === 'insert' || 'owner' in values) owners.push(values.owner)
  if (owners.some((owner) => owner !== user)) throw new Refusal('that todo is gone, or not yours')
}
