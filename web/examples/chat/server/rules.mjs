// Who may write what. These are the upload handler's `tables`, `constraintMessages` and `authorize`.

/** @import { PoolClient } from 'pg' */
/** @import { Op, Table } from 'tabstep/server' */
import { Refusal } from 'tabstep/server'

/** @type {Record<string, Table>} A column that is not listed, such as `sent_at`, cannot be written at all. */
export const tables = {
  memberships: { name: 'memberships', key: ['workspace_id', 'user_id'], columns: [] },
  channels: {
    name: 'channels',
    key: ['id'],
    serverSetKey: ['id'],
    columns: ['workspace_id', 'name', 'topic'],
  },
  messages: {
    name: 'messages',
    key: ['id'],
    columns: ['channel_id', 'parent_id', 'author_id', 'body', 'attachment', 'claps'],
  },
  reactions: { name: 'reactions', key: ['message_id', 'user_id', 'emoji'], columns: ['channel_id'] },
  read_marks: { name: 'read_marks', key: ['channel_id', 'user_id'], columns: ['number'] },
}

export const constraintMessages = { one_channel_of_a_name: 'There is already a channel of that name.' }

/** @typedef {(tx: PoolClient, user: string, op: Op) => Promise<void>} Rule */

/** @type {Record<string, Rule>} An op that has no rule here is refused. */
const rules = {
  async 'delete memberships'(tx, user, { values }) {
    const role = await requireMember(tx, user, values.workspace_id)
    if (role !== 'admin') throw new Refusal('Only an admin can remove a member.')
    if (values.user_id === user) throw new Refusal('An admin cannot leave the workspace.')
  },

  async 'insert channels'(tx, user, { values }) {
    await requireMember(tx, user, values.workspace_id)
  },

  async 'update channels'(tx, user, op) {
    requireOnly('topic', op)
    await requireChannel(tx, user, op.values.id)
  },

  async 'insert messages'(tx, user, { values }) {
    requireSelf(user, values.author_id)
    if (values.claps) throw new Refusal('A new message has no claps.')
    await requireChannel(tx, user, values.channel_id)
  },

  async 'update messages'(tx, user, op) {
    requireOnly('claps', op)
    const change = op.changes.claps
    const isOneClap = change && 'increment' in change && change.increment === 1
    if (!isOneClap) throw new Refusal('Claps go up by one at a time.')
    const { rows } = await tx.query('SELECT channel_id FROM messages WHERE id = $1', [op.values.id])
    await requireChannel(tx, user, rows[0]?.channel_id)
  },

  'upsert reactions': requireOwnRowInChannel,
  'delete reactions': async (_tx, user, { values }) => requireSelf(user, values.user_id),
  'upsert read_marks': requireOwnRowInChannel,
}

/** @type {Rule} */
export async function authorize(tx, user, op) {
  const rule = rules[`${op.op} ${op.collection}`]
  if (!rule) throw new Refusal(`Nobody may ${op.op} ${op.collection}.`)
  await rule(tx, user, op)
}

/** @type {Rule} */
async function requireOwnRowInChannel(tx, user, { values }) {
  requireSelf(user, values.user_id)
  await requireChannel(tx, user, values.channel_id)
}

/** @type {(user: string, named: unknown) => void} */
function requireSelf(user, named) {
  if (named !== user) throw new Refusal('You cannot write as another user.')
}

/** @type {(column: string, op: Op) => void} An update has its columns in `values` and in `changes`. */
function requireOnly(column, { key, values, changes }) {
  const written = Object.keys({ ...values, ...changes }).filter((name) => !(name in key))
  if (written.some((name) => name !== column)) throw new Refusal(`Only the ${column} can be changed.`)
}

/** @type {(tx: PoolClient, user: string, channelId: unknown) => Promise<void>} */
async function requireChannel(tx, user, channelId) {
  const { rows } = await tx.query('SELECT workspace_id FROM channels WHERE id = $1', [channelId])
  await requireMember(tx, user, rows[0]?.workspace_id)
}

/**
 * Returns the user's role. The lock makes a removal of the member wait until this write has committed.
 * @type {(tx: PoolClient, user: string, workspaceId: unknown) => Promise<string>}
 */
async function requireMember(tx, user, workspaceId) {
  const membership = 'SELECT role FROM memberships WHERE workspace_id = $1 AND user_id = $2 FOR SHARE'
  const { rows } = await tx.query(membership, [workspaceId, user])
  if (!rows[0]) throw new Refusal('You are not a member of that workspace.')
  return rows[0].role
}
