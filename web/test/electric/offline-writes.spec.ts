// The whole promise of writes, with Postgres's own audit as the judge.

import { eventually, expect, item } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import type { Tab } from '../fixture/tab.js'

const WRITES = 1000
const SETUP = { upload: 'server' } as const

const SCHEMA = `
  CREATE TABLE items (id int4 PRIMARY KEY, rank int4 NOT NULL, status text NOT NULL, title text NOT NULL, note text);
  INSERT INTO items VALUES (0, 0, 'open', 'item 0');
  CREATE TABLE audit (n serial, txid xid8 DEFAULT pg_current_xact_id(), change text);
  CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO audit (change) VALUES (concat_ws(' ', lower(TG_OP), coalesce(NEW.id, OLD.id), NEW.rank));
    RETURN NULL;
  END $$;
  CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON items FOR EACH ROW EXECUTE FUNCTION audit()`

type Op = [op: 'insert' | 'update' | 'delete', id: number, rank?: number]

/**
 * The ops of the write with this number. A run of five makes a row, edits it, and mostly deletes
 * it, which only works in order. One in five also changes the row that all tabs share.
 */
function opsOf(n: number): Op[] {
  const id = n - (n % 5) + 1
  if (n % 5 === 0) return [['insert', id, n]]
  if (n % 5 === 2)
    return [
      ['update', id, n],
      ['update', 0, n],
    ]
  return n % 5 === 4 && n % 25 !== 4 ? [['delete', id]] : [['update', id, n]]
}

/** The table before these writes and after each, as `record` writes it. */
function states(order: number[]): string[] {
  const ranks = new Map([[0, 0]])
  const state = () => [...ranks].sort(([a], [b]) => a - b).join(' ')
  const first = state()
  const later = order.map((n) => {
    for (const [, id, rank] of opsOf(n)) {
      if (rank === undefined) ranks.delete(id)
      else ranks.set(id, rank)
    }
    return state()
  })
  return [first, ...later]
}

/** Returns a list that gains each state of the table that the tab shows, and outlives the tab. */
async function record(tab: Tab): Promise<string[]> {
  const seen: string[] = []
  await tab.page.exposeFunction('shown', (state: string) => void seen.push(state))
  await tab.run(async () => {
    const query = items.query()
    let last: string | undefined
    await query.once()
    query.subscribe(({ rows, complete, error }) => {
      const state =
        error || !complete ? `incomplete: ${error}` : rows.map(({ id, rank }) => [id, rank]).join(' ')
      if (state !== last) Reflect.get(globalThis, 'shown')(state)
      last = state
    })
  })
  await eventually(() => seen.length).toBeGreaterThan(0)
  return seen
}

/** Makes these writes, five at a time, and returns their ids. */
function write(tab: Tab, numbers: number[]): Promise<string[]> {
  return tab.run(
    async (json) => {
      const [row, writes] = JSON.parse(json) as [ReturnType<typeof item>, [number, Op[]][]]
      const ids: string[] = []
      while (writes.length > 0) {
        const made = writes.splice(0, 5).map(([meta, ops]) =>
          db.write(
            (tx) => {
              for (const [op, id, rank = 0] of ops) {
                if (op === 'insert') tx.items.insert({ ...row, id, rank })
                else if (op === 'update') tx.items.update(id, { rank })
                else tx.items.delete(id)
              }
            },
            { meta },
          ),
        )
        for (const { id } of await Promise.all(made)) ids.push(id)
      }
      return ids
    },
    JSON.stringify([item(0), numbers.map((n) => [n, opsOf(n)])]),
  )
}

test('1,000 offline writes from three tabs reach Postgres once each and in order, through crashes and a restart', {
  tag: '@long',
}, async ({ client, server, profile, open }) => {
  test.slow()
  await client.query(SCHEMA)
  const tabs: Tab[] = []
  /** What each tab has shown, and how many writes had been made when it opened. */
  const records: { seen: string[]; from: number }[] = []
  /** Lists of writes that must keep their order, and the id that each write was given. */
  const [runs, ids]: [number[][], Map<number, string | undefined>] = [[], new Map()]
  let next = 0

  const fill = async () => {
    while (tabs.length < 3) {
      const [from, tab] = [ids.size, await open(SETUP)]
      records.push({ from, seen: await record(tab) })
      tabs.push(tab)
    }
  }
  const writeIn = (writers: Tab[], each: number) =>
    Promise.all(
      writers.map(async (tab) => {
        const numbers = Array.from({ length: each }, () => next++)
        runs.push(numbers)
        const made = await write(tab, numbers)
        for (const [i, n] of numbers.entries()) ids.set(n, made[i])
      }),
    )
  // Locks are granted in the order of asking, so the oldest tab has every role.
  const crashLeader = async () => {
    const leader = tabs.shift()
    await eventually(() => leader?.database()).toMatchObject({ leader: true })
    await leader?.crash()
  }
  const unsent = async () => (await tabs.at(-1)?.database())?.pendingWrites

  await test.step('offline', async () => {
    await fill()
    await server.fault('items', 'drop', { times: 0 })
    await server.faultUploads('drop', { times: 0 })
    for (const restart of [true, false]) {
      await writeIn(tabs, 100)
      const writing = writeIn(tabs.slice(1), 100)
      await eventually(unsent).toBeGreaterThan(next - 200)
      await crashLeader()
      await writing
      if (restart) {
        await profile.quit()
        tabs.length = 0
      }
      await fill()
    }
  })

  expect(await unsent()).toBe(WRITES)
  const outbox: [number, string][] = JSON.parse(
    `${await tabs[0]?.run(async () => JSON.stringify((await db.writes.once()).map(({ meta, id }) => [meta, id])))}`,
  )
  const order = outbox.map(([n]) => n)
  expect(outbox.toSorted(([a], [b]) => a - b)).toEqual([...ids].sort(([a], [b]) => a - b))
  for (const run of runs) expect(order.filter((n) => run.includes(n))).toEqual(run)
  // A round's writes were all on disk before the next began.
  const rounds = order.map((n) => [300, 500, 800, 1000].findIndex((end) => n < end))
  expect(rounds).toEqual(rounds.toSorted())
  const audited = async () =>
    Number((await client.query('SELECT count(DISTINCT txid) FROM audit')).rows[0].count)
  expect(await audited()).toBe(0)

  await test.step('online', async () => {
    // The uploader dies after one commit, before another, and then wherever it happens to be.
    await server.release()
    await server.faultUploads('hold-response', { skip: 200 })
    await server.faultUploads('hold', { skip: 400 })
    await tabs[1]?.run(() => db.retry())
    for (const outcome of ['applied', '']) {
      await expect
        .poll(async () => (await server.uploads()).at(-1), { intervals: [200] })
        .toMatchObject({ held: true, outcome })
      await crashLeader()
      await fill()
    }
    await eventually(audited).toBeGreaterThan(700)
    await crashLeader()
    await fill()
    await eventually(unsent).toBe(0)
    for (const tab of tabs)
      await eventually(() => tab.run(async () => (await db.writes.once()).length)).toBe(0)
  })

  const audit = await client.query(
    `SELECT string_agg(change, '; ' ORDER BY n) AS write FROM audit GROUP BY txid ORDER BY min(n)`,
  )
  expect(audit.rows.map((row) => row.write)).toEqual(
    order.map((n) =>
      opsOf(n)
        .map((op) => op.join(' '))
        .join('; '),
    ),
  )
  expect((await server.uploads()).filter(({ outcome }) => outcome === 'repeated').length).toBeGreaterThan(0)

  const { rows } = await client.query('SELECT * FROM items ORDER BY id')
  const held = rows.map((row) => ({ ...row, id: Number(row.id), rank: Number(row.rank) }))
  for (const tab of tabs) await (await tab.watch({}, { marks: true })).shows(held)

  // No row blinked if each tab only ever moved forward through the states that the writes make.
  const history = states(order)
  for (const [n, { seen, from }] of records.entries()) {
    let at = from
    for (const state of seen) {
      at = history.indexOf(state, at)
      if (at < 0) throw new Error(`tab ${n} went back, or showed what no writes made: ${state}`)
    }
    if (n >= records.length - 3) expect(at).toBe(WRITES)
  }
})
