// Applies each write once, by recording its outcome in tabstep_writes and tabstep_keys in its own transaction.

import { applyWrite, hasTemporaryKey, type Rules } from './apply.js'
import type { Write } from './body.js'
import { ownField } from './json.js'
import { brokenConstraint, type Client, type Pool, sqlState } from './postgres.js'
import { Refusal } from './refusal.js'
import type { AssignedKey } from './temporary-keys.js'

/** What became of a write, as a batch's answer spells it. */
export type Outcome = { txid: number; keys?: AssignedKey[] } | { rejected: string }

/** The SQLSTATEs of bad values, constraints, generated columns, limits of size, and what a trigger raises. */
const PERMANENT_FAILURE = /^(22|23|428C9|44|54|P0)/

const THIS_WRITE = 'WHERE (user_id, id) = ($1, $2)'

/** Returns the write's first outcome. It throws for a failure that may pass, of which nothing is recorded. */
export function applyOnce<Tx extends Client>(pool: Pool<Tx>, rules: Rules<Tx>, user: string, write: Write) {
  return inTransaction(pool, async (tx) => {
    const claim = 'INSERT INTO tabstep_writes (user_id, id) VALUES ($1, $2) ON CONFLICT DO NOTHING'
    const { rowCount } = await tx.query(claim, [user, write.id])
    if (rowCount === 1) await applyAndRecord(tx, rules, user, write)
    return recordedOutcome(tx, user, write)
  })
}

async function inTransaction<Tx extends Client>(pool: Pool<Tx>, work: (tx: Tx) => Promise<Outcome>) {
  const tx = await pool.connect()
  // A lost connection fails the query. Without a listener it would end the process too.
  const ignore = () => {}
  tx.on?.('error', ignore)
  let committed = false
  try {
    // At this level a concurrent repeat waits for the first one's claim, and then sees its outcome.
    await tx.query('BEGIN ISOLATION LEVEL READ COMMITTED')
    const outcome = await work(tx)
    await tx.query('COMMIT')
    committed = true
    return outcome
  } finally {
    tx.off?.('error', ignore)
    // Closing the connection rolls back.
    tx.release(!committed)
  }
}

async function applyAndRecord<Tx extends Client>(tx: Tx, rules: Rules<Tx>, user: string, write: Write) {
  await tx.query('SAVEPOINT tabstep_write')
  let keys: AssignedKey[]
  try {
    keys = await applyWrite(tx, rules, user, write)
    // A deferred constraint must fail while its refusal can still be recorded.
    await tx.query('SET CONSTRAINTS ALL IMMEDIATE')
  } catch (error) {
    if (!isPermanent(error)) throw error
    const message = ownField(rules.constraintMessages ?? {}, brokenConstraint(error)) || error.message
    // Postgres cannot store a NUL, which an app's refusal may quote from the client.
    const reason = message.replaceAll('\0', '\uFFFD') || 'the server refused the write'
    await tx.query('ROLLBACK TO tabstep_write')
    await tx.query(`UPDATE tabstep_writes SET refusal = $3 ${THIS_WRITE}`, [user, write.id, reason])
    return
  }
  if (keys.length > 0 && hasTemporaryKey(write)) {
    const record = 'INSERT INTO tabstep_keys (user_id, id, keys) VALUES ($1, $2, $3)'
    await tx.query(record, [user, write.id, JSON.stringify(keys)])
  }
}

function isPermanent(error: unknown): error is Error {
  return error instanceof Refusal || PERMANENT_FAILURE.test(sqlState(error))
}

async function recordedOutcome(tx: Client, user: string, write: Write): Promise<Outcome> {
  const outcomes = await tx.query(`SELECT txid::text, refusal FROM tabstep_writes ${THIS_WRITE}`, [
    user,
    write.id,
  ])
  const outcome = outcomes.rows[0] as { txid: string; refusal: string | null }
  if (outcome.refusal !== null) return { rejected: outcome.refusal }
  const txid = Number(outcome.txid)
  // An app that has no temporary keys need not have their table.
  if (!hasTemporaryKey(write)) return { txid }
  const { rows } = await tx.query(`SELECT keys::text FROM tabstep_keys ${THIS_WRITE}`, [user, write.id])
  const [row] = rows as { keys: string }[]
  return row ? { txid, keys: JSON.parse(row.keys) } : { txid }
}
