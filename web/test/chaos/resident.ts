// The app that runs in each tab. `reside` is sent to the page as text, so it can use nothing around it.

import type { Result, TabstepError, Write, WriteOptions, WriteTransaction } from 'tabstep'
import type {} from '../app/globals.js'

export const COLUMNS = {
  tasks: { id: 'text', rank: 'int4', status: 'text', title: 'text', price: 'numeric', origin: 'text' },
  // The server's `name` cannot be null, which is how a tab gets a write rejected.
  labels: { id: 'text', task: 'text', name: 'text?' },
  // Each writer has one counter, which it alone changes.
  counters: { id: 'text', votes: 'int4', tags: 'text[]', look: 'jsonb', step: 'int4' },
  // The server sets a thread's key. Its parent is its writer's thread before it.
  threads: { id: 'int4', name: 'text', parent: 'int4?', parent_name: 'text?' },
  drafts: { writer: 'text', n: 'int4', edited: 'bool' },
} as const

type Schema = {
  tasks: { key: 'id'; columns: typeof COLUMNS.tasks }
  labels: { key: 'id'; columns: typeof COLUMNS.labels }
  counters: { key: 'id'; columns: typeof COLUMNS.counters }
  threads: { key: 'id'; columns: typeof COLUMNS.threads; serverSet: readonly ['id'] }
  drafts: { key: readonly ['writer', 'n']; columns: typeof COLUMNS.drafts }
}

/** The kinds of write that do more than set values. */
export const CHANGE_KINDS = [
  'upsert',
  'increment',
  'temporary key',
  'add',
  'coalesce',
  'merge',
  'expect',
  'action',
  'remove',
  'bare action',
] as const

type ChangeKind = (typeof CHANGE_KINDS)[number]

/** A write's `meta`. A writer is one page load, and `n` counts its writes to the server. */
export interface Mark {
  writer: string
  n: number
  kind: ChangeKind | 'plain'
  doomed: boolean
}

export type News =
  | { type: 'wrote'; id: string; mark: Mark; ops: string[] }
  | { type: 'drafted'; writer: string; count: number }
  | { type: 'error'; where: string; code: string; message: string }
  | { type: 'opened' }
  | { type: 'leader'; on: boolean }
  | { type: 'outdated' }

type Rows = readonly Record<string, unknown>[]

export interface Resident {
  /** What the live queries last showed, and what has yet to settle. */
  view(): { version: number; unsettled: string[]; live: Record<string, Rows> }
  read(collection: keyof Schema): Promise<Rows>
}

declare global {
  var resident: Resident | undefined
  /** Once it is set, the tab makes no more writes. */
  var resting: boolean | undefined
  var tell: (writer: string, news: News) => void
}

export interface Arrival {
  writer: string
  seed: number
  version: number
  columns: typeof COLUMNS
  changeKinds: typeof CHANGE_KINDS
}

/** Returns at once, so that a blow can fall on a tab that is still opening. */
export function reside({ writer, seed, version, columns, changeKinds }: Arrival): void {
  const say = (news: News) => tell(writer, news)
  const complain = (where: string, error: unknown) => {
    if (!error) return
    const { code = 'unexpected', message } = error as TabstepError
    say(code === 'outdated' ? { type: 'outdated' } : { type: 'error', where, code, message })
  }
  let state = seed
  const below = (n: number) => {
    state = (Math.imul(state, 48271) + 11) >>> 0
    return Math.floor((state / 2 ** 32) * n)
  }

  async function run() {
    const source = (table: string) => tabstep.electric({ url: '/v1/shape', params: { table } })
    // Versions differ in a synced collection's columns, its indexes and search, a local one's columns, and how they upload.
    const collections = {
      tasks: tabstep.collection({
        key: 'id',
        columns: { ...columns.tasks, ...(version % 4 >= 2 && { extra: 'text?' }) },
        indexes: version % 2 ? [['price']] : [['status', 'rank'], ['price']],
        search: version % 3 ? ['title'] : ['title', 'status'],
        source: source('tasks'),
      } as never),
      labels: tabstep.collection({ key: 'id', columns: columns.labels, source: source('labels') }),
      counters: tabstep.collection({ key: 'id', columns: columns.counters, source: source('counters') }),
      threads: tabstep.collection({
        key: 'id',
        columns: columns.threads,
        relations: { above: { one: 'threads', on: { parent: 'id' } } },
        serverSet: ['id'],
        source: source('threads'),
      }),
      drafts: tabstep.collection({
        key: ['writer', 'n'],
        columns: { ...columns.drafts, ...(version % 2 === 0 && { extra: 'text?' }) },
        migrate: ({ extra: _, ...row }: Record<string, unknown>) => row,
      } as never),
    } as unknown as Schema
    const uploader = version % 3 === 1 ? { upload: uploaders.server } : { uploadBatch: batchToServer }
    const db = await tabstep.open({ name: 'chaos', version, collections, ...uploader })
    const { tasks, labels, counters, threads, drafts } = db.collections
    say({ type: 'opened' })

    const heard = new Map<string, unknown>()
    const changed = (what: string, value: unknown) => heard.get(what) !== value && heard.set(what, value)
    const look = () => {
      if (changed('leader', db.status.leader)) say({ type: 'leader', on: db.status.leader })
      for (const [where, { status }] of Object.entries({ db, tasks, labels, counters, threads, drafts })) {
        if (changed(where, status.error?.message)) complain(`${where}.status`, status.error)
      }
    }
    db.onStatus(look)
    look()

    const lives = {
      top: tasks.query({ where: { status: 'open' }, orderBy: { rank: 'desc' }, limit: 20 }),
      cheap: tasks.query({ where: { origin: 'tab' }, orderBy: { price: 'asc' }, limit: 30 }),
      found: tasks.query({ search: 'amber', orderBy: { rank: 'asc' }, limit: 10 }),
      labels: labels.query({ limit: 30 }),
      counters: counters.query(),
      threads: threads.query({ orderBy: { id: 'desc' }, limit: 20 }),
      drafts: drafts.query({ where: { writer }, orderBy: { n: 'desc' }, limit: 1 }),
      totals: db.sql`
        select status, (select count(*) from tasks) as tasks, count(*) as labels
        from labels cross join tasks on task = tasks.id group by status order by status`,
      writes: db.writes,
    }
    for (const [name, live] of Object.entries(lives)) {
      live.subscribe(({ error }: Result<unknown>) => complain(`the query ${name}`, error))
    }
    const dismissed = new Set<string>()
    db.writes.subscribe(({ rows, error }) => {
      for (const { id, state } of error ? [] : rows) {
        if (state !== 'rejected' || dismissed.has(id)) continue
        dismissed.add(id)
        db.writes.dismiss(id).catch((error) => complain('dismiss', error))
      }
    })

    let [written, drafted, flying] = [0, 0, 0]

    // `draftsAfter` in judge.ts is the model of this.
    async function draft() {
      const n = drafted++
      await db.write((tx) => {
        tx.drafts.insert({ writer, n, edited: false })
        if (n > 0) tx.drafts.update({ writer, n: n - 1 }, { edited: true })
        if (n % 3 === 2) tx.drafts.delete({ writer, n: n - 2 })
      })
      say({ type: 'drafted', writer, count: n + 1 })
      const { rows, complete } = lives.drafts.current
      if (complete && (rows[0]?.n ?? -1) < n) throw new Error(`draft ${n} of ${writer} resolved unseen`)
    }

    async function write() {
      const [kind, n] = [below(20), written++]
      const mark = { writer, n, kind: 'plain' as const, doomed: kind === 0 }
      const [id, ops] = [`${writer}-${n}${mark.doomed ? '!' : ''}`, [] as string[]]
      // A write to a row whose insert is rejected goes with it, unsent, and every write here must arrive.
      const any = ({ rows }: Result<{ id: string }>) =>
        rows.filter(({ id }) => !id.endsWith('!')).at(below(rows.length))?.id
      const noted = (op: string, key: string) => {
        ops.push(`${op} ${key}`)
        return key
      }
      const insert = (tx: WriteTransaction<Schema>) => {
        const [rank, price, title] = [below(1e6), `${below(2000)}.5`, `${below(2) ? 'amber' : 'jade'} ${id}`]
        tx.tasks.insert({ id: noted('insert tasks', id), rank, status: 'open', title, price, origin: 'tab' })
      }
      const [top, cheap, label] = [
        any(lives.top.current),
        any(lives.cheap.current),
        any(lives.labels.current),
      ]
      const made = await db.write(
        (tx) => {
          if (kind < 4) {
            insert(tx)
            tx.labels.insert({ id: noted('insert labels', id), task: id, name: mark.doomed ? null : 'new' })
            if (label && lives.labels.current.hasMore) tx.labels.delete(noted('delete labels', label))
          } else if (kind < 11 && top) {
            const patch = below(4)
              ? { title: `${below(8) ? 'jade' : 'amber'} ${id}`, rank: below(1e6) }
              : { status: 'closed' }
            tx.tasks.update(noted('update tasks', top), patch)
          } else if (kind < 18 && cheap && lives.cheap.current.hasMore) {
            tx.tasks.delete(noted('delete tasks', cheap))
          } else insert(tx)
        },
        { meta: mark },
      )
      say({ type: 'wrote', id: made.id, mark, ops })
    }

    let [changesMade, votes, step] = [0, 0, 0]
    let lastThread: { key: number; name: string } | undefined
    const { increment, add, remove, merge } = tabstep
    const vote = (options: WriteOptions & { coalesce?: boolean }) => {
      votes++
      return counters.update(writer, { votes: increment(1) }, options)
    }
    lives.counters.subscribe(({ rows }) => {
      const shown = rows.find(({ id }) => id === writer)?.votes ?? 0
      if (shown > votes) complain('its counter', new Error(`${shown} votes show, of ${votes}`))
    })

    // `countersAfter` in changes.ts is the model of these.
    const changes: Record<ChangeKind, (mark: Mark, options: WriteOptions) => Promise<Write>[]> = {
      upsert(_, options) {
        step = 0
        return [counters.upsert({ id: writer, votes, tags: [], look: {}, step }, options)]
      },
      increment: (_, options) => [vote(options)],
      coalesce: (_, options) => [vote(options), vote({ ...options, coalesce: true })],
      add: ({ n }, options) => [counters.update(writer, { tags: add(`t${n % 3}`) }, options)],
      remove: ({ n }, options) => [counters.update(writer, { tags: remove(`t${n % 3}`) }, options)],
      merge: ({ n }, options) => [counters.update(writer, { look: merge({ [`t${n % 3}`]: n }) }, options)],
      expect(_, options) {
        step++
        return [counters.update(writer, { step }, { ...options, expect: { step: step - 1 } })]
      },
      action: ({ n }, options) => [vote({ ...options, action: 'boost', args: n })],
      'bare action': ({ n }, options) => [db.write(() => {}, { ...options, action: 'boost', args: n })],
      'temporary key'({ n }, options) {
        const row = {
          name: `${writer}-${n}`,
          parent: lastThread?.key ?? null,
          parent_name: lastThread?.name ?? null,
        }
        const insert = (tx: WriteTransaction<Schema>) => {
          lastThread = { key: tx.threads.insert(row), name: row.name }
        }
        return [db.write(insert, options)]
      },
    }

    /** The first is an upsert, which makes the writer's counter. */
    async function change() {
      const kind = changeKinds[changesMade++ === 0 ? 0 : below(changeKinds.length)] as ChangeKind
      const mark = { writer, n: written++, kind, doomed: false }
      const calls = changes[kind](mark, { meta: mark })
      const isInsert = kind === 'temporary key'
      const op = isInsert
        ? `insert threads ${lastThread?.key}`
        : `${kind === 'upsert' ? kind : 'update'} counters ${writer}`
      const ops = kind === 'bare action' ? [] : [op]
      await Promise.all(calls.map(async (call) => say({ type: 'wrote', id: (await call).id, mark, ops })))
    }

    globalThis.resident = {
      read: (name) => db.collections[name].query().once(),
      view: () => ({
        version,
        unsettled: [
          flying > 0 && `${flying} writes have not resolved`,
          db.status.pendingWrites > 0 && `${db.status.pendingWrites} writes are unsent`,
          ...[db, tasks, labels, counters, threads].map(({ status }) => status.error?.message),
          ...Object.entries(lives).map(([name, live]) => !live.current.complete && `${name} is incomplete`),
          [lives.top, lives.cheap, lives.labels, lives.counters, lives.threads].some((l) =>
            l.current.rows.some(tabstep.isPending),
          ) && 'a row is pending',
        ].filter((text) => typeof text === 'string'),
        live: Object.fromEntries(
          Object.entries(lives).map(([name, live]) => [name, live.current.rows as Rows]),
        ),
      }),
    }

    while (!globalThis.resting && db.status.state === 'open') {
      // Writes overlap, since their order is judged.
      for (let burst = 1 + below(2); burst > 0; burst--) {
        const turn = below(5)
        const [what, make] =
          turn === 0 ? ['a local write', draft] : turn < 3 ? ['a change', change] : ['a write', write]
        flying++
        make()
          .catch((error) => complain(what, error))
          .finally(() => flying--)
      }
      // A slow machine gets fewer writes, not a backlog that grows for ever.
      const pause = (100 + below(500)) * (1 + (db.status.pendingWrites + flying) / 100)
      await new Promise((resolve) => setTimeout(resolve, pause))
    }
  }
  run().catch((error) => complain('open', error))
}
