// The server's side of the story: its tables, and the changes that other users make to them.

import type { Dice } from '../fixture/dice.js'
import type { Change, DevServer } from '../fixture/server.js'
import { COLUMNS } from './resident.js'

/** Enough that a snapshot takes several responses, and is staged. */
const OWN_TASKS = 1500

export class Backend {
  readonly #server: DevServer
  readonly #dice: Dice
  transactions = 0

  constructor(server: DevServer, dice: Dice) {
    this.#server = server
    this.#dice = dice
  }

  async create(): Promise<void> {
    const tasks = Array.from({ length: OWN_TASKS }, (_, n) => this.#task(n))
    await this.#server.table('tasks', ['id'], { ...COLUMNS.tasks, extra: 'text?' }, tasks)
    await this.#server.table('labels', ['id'], { ...COLUMNS.labels, name: 'text' })
    await this.#server.table('counters', ['id'], COLUMNS.counters)
    const threads = { name: 'threads', key: ['id'], columns: COLUMNS.threads, defaults: { id: 'serial' } }
    await this.#server.call('POST', 'tables', threads)
    await this.#server.call('POST', 'actions', { name: 'boost' })
  }

  /** Commits one transaction, which now and then is too large for a notice. */
  async change(): Promise<void> {
    const changes = [
      ...this.#changes('tasks', this.#dice.below(100) ? 3 : 300),
      ...this.#changes('labels', 1),
    ]
    await this.#server.call('POST', 'changes', { changes })
    this.transactions++
  }

  /** Expires a table's shapes, after changes that only a new snapshot shows. Counters and threads are left to the tabs. */
  expire(table: string): Promise<void> {
    const isShared = table === 'tasks' || table === 'labels'
    return this.#server.expire(table, ...this.#changes(table, isShared ? 5 : 0))
  }

  /** Tabs delete rows too, so a row is put in place before it is deleted. */
  #changes(table: string, count: number): (Change & { table: string })[] {
    return Array.from({ length: count }).flatMap(() => {
      const n = this.#dice.below(OWN_TASKS)
      const row = table === 'tasks' ? this.#task(n) : { id: `s${n % 20}`, task: `s${n}`, name: 'old' }
      const upsert = { table, op: 'upsert', row } as const
      return this.#dice.below(5) ? [upsert] : [upsert, { table, op: 'delete', row: { id: row.id } } as const]
    })
  }

  #task(n: number) {
    const dice = this.#dice
    return {
      id: `s${n}`,
      rank: dice.below(1e6),
      status: dice.pick(['open', 'open', 'closed']),
      title: `${dice.below(30) ? 'jade' : 'amber'} ${dice.below(1e6)}`,
      price: `${dice.below(2000)}.25`,
      origin: 'server',
    }
  }
}
