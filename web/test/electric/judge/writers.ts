import type { Client } from 'pg'
import { Dice } from '../../fixture/dice.js'
import { connect } from '../../fixture/postgres.js'
import { ALL, type Column, KEY, NUMBER, TEAM, VALUES } from './columns.js'

const WRITERS = 4
/** Each writer commits this many more transactions after the action. */
const AFTERWARDS = 4
/** Writers are meant to collide: on a key that is taken, and in a deadlock. */
const COLLISIONS = ['23505', '40P01']

const value = (dice: Dice, c: Column) => (c.nullable && !dice.below(5) ? 'NULL' : dice.pick(c.samples).sql)
const assign = (dice: Dice, c: Column) => `${c.name} = ${value(dice, c)}`

export function insert(dice: Dice, count: number): string {
  const rows = Array.from({ length: count }, () => `(${ALL.map((column) => value(dice, column))})`)
  return `INSERT INTO things VALUES ${rows} ON CONFLICT DO NOTHING`
}

function statement(dice: Dice): string {
  const key = KEY.map((column) => assign(dice, column)).join(' AND ')
  const changes = [...new Set(Array.from({ length: 1 + dice.below(20) }, () => dice.pick(VALUES)))]
  const update = `UPDATE things SET ${changes.map((column) => assign(dice, column))}`
  return dice.pick([
    insert(dice, 2),
    `DELETE FROM things WHERE ${key}`,
    `DELETE FROM things WHERE ${key}`,
    `${update} WHERE ${key}`,
    `${update} WHERE ${assign(dice, NUMBER)}`,
    `${update}, ${assign(dice, dice.pick([TEAM, NUMBER]))} WHERE ${key}`,
  ])
}

/** Some transactions linger, so that ids commit out of order and snapshots list running ones. */
function transaction(dice: Dice): string {
  const statements = Array.from({ length: dice.pick([1, 1, 2, 5]) }, () => statement(dice))
  return [...statements, `SELECT pg_sleep(${dice.pick([0, 0.02, 0.1, 0.1, 0.3])})`].join(';')
}

/** Runs `action` while several connections write, and returns when all have stopped. */
export async function whileWriting(
  url: string,
  seed: number,
  action: () => Promise<void>,
  nextTransaction = transaction,
): Promise<void> {
  let acting = true
  const write = async (client: Client, dice: Dice) => {
    for (let left = AFTERWARDS; acting || left > 0; ) {
      try {
        // Statements that are sent together are one transaction.
        await client.query(nextTransaction(dice))
        if (!acting) left--
      } catch (error) {
        if (!COLLISIONS.includes((error as { code: string }).code)) throw error
      }
    }
  }
  const clients = await Promise.all(Array.from({ length: WRITERS }, () => connect(url)))
  const writing = clients.map((client, i) => write(client, new Dice(seed + i)).finally(() => client.end()))
  const acted = action().finally(() => {
    acting = false
  })
  await Promise.all([acted, ...writing]).finally(() => Promise.allSettled(writing))
}
