// Keeps, outside the browser, what the tabs were promised and what the server did, and compares them.

import { isDeepStrictEqual } from 'node:util'
import type { UploadBody } from 'tabstep'
import type { DevServer } from '../fixture/server.js'
import {
  type Counter,
  countersAfter,
  readChangedTables,
  type Thread,
  threadProblems,
  votesIn,
} from './changes.js'
import { CHANGE_KINDS, type Mark, type News } from './resident.js'

type Rows = readonly Record<string, unknown>[]

/** A write that reached the server's database. */
interface Arrived {
  id: string
  mark: Mark
  ops: string[]
  body: UploadBody
  refused: boolean
  /** The transactions that applied it. */
  txids: Set<number>
}

/** The errors that the blows may cause, by where they show. Any other fails the run. */
function isExpected(where: string, code: string): boolean {
  if (where === 'a write') return code === 'missing-row'
  if (where === 'db.status') return code === 'leader-stalled'
  const ofSource = where.endsWith('.status') || where.startsWith('the query')
  return ofSource && ['network', 'server-error', 'bad-response'].includes(code)
}

const name = ({ writer, n }: Mark) => `write ${n} of ${writer}`

/** A writer's local rows after so many of its local writes. */
function draftsAfter(writer: string, count: number): Rows {
  return Array.from({ length: count }, (_, n) => ({ writer, n, edited: n < count - 1 })).filter(
    ({ n }) => n % 3 !== 0 || n + 2 >= count,
  )
}

export class Judge {
  readonly problems: string[] = []
  readonly #server: DevServer
  readonly #resolved = new Map<string, { mark: Mark; ops: string[] }>()
  /** For each pair of votes that may be coalesced, how many of the two have resolved. */
  readonly #pairedVotes = new Map<string, number>()
  readonly #batched = new Set<string>()
  readonly #drafted = new Map<string, number>()
  readonly #arrived = new Map<string, Arrived>()
  readonly #repeated = new Set<string>()
  readonly #errors: Record<string, number> = {}
  #opens = 0
  #terms = 0

  constructor(server: DevServer) {
    this.#server = server
  }

  hear(writer: string, news: News): void {
    if (news.type === 'wrote') this.#resolved.set(news.id, news)
    if (news.type === 'wrote' && news.mark.kind === 'coalesce') {
      this.#pairedVotes.set(name(news.mark), (this.#pairedVotes.get(name(news.mark)) ?? 0) + 1)
    }
    if (news.type === 'drafted')
      this.#drafted.set(writer, Math.max(news.count, this.#drafted.get(writer) ?? 0))
    if (news.type === 'opened') this.#opens++
    if (news.type === 'leader' && news.on) this.#terms++
    if (news.type !== 'error') return
    this.#errors[news.code] = (this.#errors[news.code] ?? 0) + 1
    if (!isExpected(news.where, news.code)) this.problems.push(`${writer}, in ${news.where}: ${news.message}`)
  }

  /** The server lists only its latest uploads, so this is called all along. Reading one twice changes nothing. */
  async readUploads(): Promise<void> {
    for (const { v, id, meta, ops, action, args, outcome, txid, batch = 0 } of await this.#server.uploads()) {
      if (!outcome) continue
      const sent = {
        mark: meta as unknown as Mark,
        ops: ops.map((o) => `${o.op} ${o.collection} ${o.key.id}`),
        body: { v, id, meta, ops, ...(action && { action, args: args ?? null }) },
      }
      const first = this.#arrived.get(id) ?? { id, ...sent, refused: outcome === 'refused', txids: new Set() }
      this.#arrived.set(id, first)
      if (!isDeepStrictEqual(first.body, sent.body)) {
        this.problems.push(`the uploads of ${id} differ`)
      }
      if (outcome === 'applied') first.txids.add(txid)
      if (outcome === 'repeated') this.#repeated.add(id)
      if (batch > 1) this.#batched.add(id)
    }
  }

  judgeWrites(): void {
    for (const [id, { mark, ops }] of this.#resolved) {
      const arrived = this.#arrived.get(id)
      if (!arrived) this.problems.push(`${name(mark)} (${id}) resolved, and never reached the server`)
      else if (!isDeepStrictEqual([arrived.mark, arrived.ops], [mark, ops])) {
        this.problems.push(`${name(mark)} was made as ${ops}, and arrived as ${arrived.ops}`)
      }
    }
    // Both maps hold the latest write so far: of each page load, and of those that resolved in each seat.
    const [ofWriter, ofSeat] = [new Map<string, Mark>(), new Map<string, number>()]
    for (const { id, mark, refused, txids } of this.#arrived.values()) {
      if (refused !== mark.doomed) this.problems.push(`${name(mark)} was ${refused ? '' : 'not '}refused`)
      if (txids.size !== (refused ? 0 : 1))
        this.problems.push(`${name(mark)} was applied ${txids.size} times`)
      const before = ofWriter.get(mark.writer)
      // Two votes that were not coalesced after all have the same mark.
      const earliest = before ? before.n + (mark.kind === 'coalesce' ? 0 : 1) : 0
      if (before && mark.n < earliest) this.problems.push(`${name(mark)} arrived after ${name(before)}`)
      ofWriter.set(mark.writer, mark)
      if (!this.#resolved.has(id)) continue
      const [seat = '', load] = mark.writer.split('.')
      if (Number(load) < (ofSeat.get(seat) ?? 0)) {
        this.problems.push(`${name(mark)} arrived after a write from a later load of its tab`)
      }
      ofSeat.set(seat, Number(load))
    }
  }

  /** Checks that the server's rows are what the writers meant by the writes that have arrived. */
  judgeChanges({ counters, threads }: { counters: Counter[]; threads: Thread[] }): void {
    const applied = [...this.#arrived.values()].filter(({ refused }) => !refused)
    const ofKind = (kind: Mark['kind']) => applied.filter(({ mark }) => mark.kind === kind)
    for (const { mark, body } of applied) {
      const isPlain = mark.kind === 'plain'
      const hasAction = mark.kind.endsWith('action')
      const wanted = [isPlain ? 1 : 2, hasAction ? mark.n : undefined, mark.kind === 'expect']
      if (!isDeepStrictEqual([body.v, body.args, !!body.ops[0]?.expect], wanted)) {
        this.problems.push(`${name(mark)}, of the kind ${mark.kind}, arrived as ${JSON.stringify(body)}`)
      }
    }
    const arrivedVotes = new Map<string, number>()
    for (const { mark, body } of ofKind('coalesce')) {
      arrivedVotes.set(name(mark), (arrivedVotes.get(name(mark)) ?? 0) + votesIn(body))
    }
    for (const [pair, votes] of arrivedVotes) {
      const resolved = this.#pairedVotes.get(pair) ?? 0
      if (votes < resolved || votes > 2)
        this.problems.push(`${pair} arrived with ${votes} votes, and ${resolved} resolved`)
    }
    this.problems.push(
      ...differences("the server's counters", counters, countersAfter(applied)),
      ...threadProblems(
        threads,
        ofKind('temporary key').map(({ mark }) => mark),
      ),
    )
  }

  /** How many writes of each kind have arrived, how many were joined, and how many came in a batch. */
  get kinds(): Record<string, number> {
    const arrived = [...this.#arrived.values()]
    const counts = CHANGE_KINDS.map((kind) => [kind, arrived.filter(({ mark }) => mark.kind === kind).length])
    const joined = arrived.filter(({ body }) => votesIn(body) === 2).length
    return { ...Object.fromEntries(counts), joined, batched: this.#batched.size }
  }

  /** Each writer's rows are those after some number of its writes, and no fewer than resolved. */
  judgeDrafts(rows: Rows): void {
    for (const writer of new Set([...this.#drafted.keys(), ...rows.map((row) => `${row.writer}`)])) {
      const own = rows.filter((row) => row.writer === writer)
      const [stored, resolved] = [Number(own.at(-1)?.n ?? -1) + 1, this.#drafted.get(writer) ?? 0]
      if (stored < resolved)
        this.problems.push(`${resolved} local writes of ${writer} resolved, and ${stored} are stored`)
      this.problems.push(...differences(`the drafts of ${writer}`, own, draftsAfter(writer, stored)))
    }
  }

  get counts() {
    const arrived = [...this.#arrived.values()]
    return {
      opens: this.#opens,
      leaders: this.#terms,
      resolved: this.#resolved.size,
      applied: arrived.filter(({ txids }) => txids.size > 0).length,
      rejected: arrived.filter(({ refused }) => refused).length,
      repeated: this.#repeated.size,
      local: [...this.#drafted.values()].reduce((sum, count) => sum + count, 0),
      errors: this.#errors,
    }
  }
}

/** Names the first row that differs, if any. `extra` is a column of some versions, and always null. */
export function differences(what: string, got: Rows = [], want: Rows): string[] {
  const rows = got.map(({ extra: _, ...row }) => row)
  const at = (rows.length > want.length ? rows : want).findIndex(
    (_, i) => !isDeepStrictEqual(rows[i], want[i]),
  )
  if (at < 0) return []
  const [has, should] = [rows[at], want[at]].map((row) => JSON.stringify(row))
  return [`${what}: ${rows.length} rows for ${want.length}, and row ${at} is ${has}, not ${should}`]
}

/** What each tab should hold and show, worked out from the server's rows. */
export async function truth(server: DevServer) {
  const read = async <K extends string>(table: string) =>
    (await server.call<Record<K | 'id' | 'extra', string>[]>('GET', `rows?table=${table}`))
      .map(({ extra: _, ...row }) => row as Record<K | 'id', string>)
      .sort((a, b) => (a.id < b.id ? -1 : 1))
  const labels = await read<'task'>('labels')
  const tasks = (await read<'rank' | 'status' | 'title' | 'price' | 'origin'>('tasks')).map((row) => ({
    ...row,
    rank: Number(row.rank),
  }))
  const first = (limit: number, fits: (task: Task) => boolean, by: (task: Task) => number) =>
    tasks
      .filter(fits)
      .sort((a, b) => by(a) - by(b))
      .slice(0, limit)
  type Task = (typeof tasks)[number]
  const totals = [...new Set(tasks.map((task) => task.status))].sort().map((status) => {
    const ids = new Set(tasks.filter((task) => task.status === status).map((task) => task.id))
    return { status, tasks: tasks.length, labels: labels.filter((label) => ids.has(label.task)).length }
  })
  const { counters, threads } = await readChangedTables(server)
  const live = {
    top: first(
      20,
      (t) => t.status === 'open',
      (t) => -t.rank,
    ),
    cheap: first(
      30,
      (t) => t.origin === 'tab',
      (t) => Number(t.price),
    ),
    found: first(
      10,
      (t) => t.title.startsWith('amber'),
      (t) => t.rank,
    ),
    labels: labels.slice(0, 30),
    counters,
    threads: threads.toReversed().slice(0, 20),
    totals: totals.filter(({ labels }) => labels > 0),
    writes: [],
  }
  return { tasks, labels, counters, threads, live }
}
