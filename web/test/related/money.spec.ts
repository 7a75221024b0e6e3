// Postgres's writers move money between two tables, and no tab may ever add it up wrongly. SEED=n plays others.

import type { Database } from 'tabstep'
import { whileWriting } from '../electric/judge/writers.js'
import { Dice } from '../fixture/dice.js'
import { eventually, expect } from '../fixture/index.js'
import { test } from '../fixture/postgres.js'
import type { Tab } from '../fixture/tab.js'

const SEED = Number(process.env.SEED ?? 1)
const TABLES = ['checking', 'savings'] as const
const ACCOUNTS = 300
const TOTAL = 2 * ACCOUNTS * 100

const ACCOUNT = { key: 'id', columns: { id: 'int4', balance: 'int4', memo: 'text' } } as const
const RELATIONS = { twin: { one: 'savings', on: { id: 'id' } } } as const

type Bank = Database<{ checking: typeof ACCOUNT & { relations: typeof RELATIONS }; savings: typeof ACCOUNT }>

const BANK = {
  ...ACCOUNT,
  relations: RELATIONS,
  collection: 'checking',
  source: { params: { table: 'checking' } },
  others: { savings: ACCOUNT },
  atomic: [[...TABLES]],
  upload: 'server' as const,
}

const CREATE = TABLES.map(
  (table) => `DROP TABLE IF EXISTS ${table};
    CREATE TABLE ${table} (id int4 PRIMARY KEY, balance int4 NOT NULL, memo text NOT NULL);
    INSERT INTO ${table} SELECT id, 100, repeat('.', 50) FROM generate_series(0, ${ACCOUNTS - 1}) id`,
).join(';')

// A load ends only when it has caught up with the log, so the writers must not outrun a busy machine's tab.
const MS_BETWEEN_WIDE_TRANSFERS = 400
let lastWideTransferAt = 0

/** Returns how many accounts of each table the next transfer changes. */
function nextWidth(): number {
  if (Date.now() - lastWideTransferAt < MS_BETWEEN_WIDE_TRANSFERS) return 1
  lastWideTransferAt = Date.now()
  return 120
}

/** The writers leave account 0 to the app. Some transactions span several responses, and some change one table only. */
function transfer(dice: Dice): string {
  const amount = 1 + dice.below(50)
  const width = nextWidth()
  const add = (table: string, sum: number) => {
    const first = 1 + dice.below(ACCOUNTS - width)
    return `UPDATE ${table} SET balance = balance + ${sum} WHERE id >= ${first} AND id < ${first + width}`
  }
  const [from, to] = dice.pick([TABLES, TABLES, ['savings', 'checking'], ['checking', 'checking']] as const)
  return [add(from, -amount), add(to, amount), `SELECT pg_sleep(${dice.pick([0, 0.02, 0.1])})`].join(';')
}

interface Sum {
  by: 'two queries' | 'include' | 'SQL'
  total: number
  /** It differs from one state to the next. */
  checking: number
}

/** Has a tab report every sum that it can see, in each of three ways. */
async function audit(tab: Tab, sums: Sum[]): Promise<Tab> {
  await tab.page.exposeFunction('reportSum', (sum: Sum) => void sums.push(sum))
  await tab.run(() => {
    const bank = db as unknown as Bank
    const report: (sum: Sum) => void = Reflect.get(globalThis, 'reportSum')
    const add = (rows: readonly ({ balance: number } | null)[]) =>
      rows.reduce((sum, row) => sum + (row?.balance ?? 0), 0)
    const note = (by: Sum['by'], checking: number, savings: number) =>
      report({ by, checking, total: checking + savings })

    const [checking, savings] = [bank.collections.checking.query(), bank.collections.savings.query()]
    const noteBoth = () => {
      // A query has no rows until its own first result.
      const [ours, theirs] = [checking.current.rows, savings.current.rows]
      if (ours.length > 0 && theirs.length > 0) note('two queries', add(ours), add(theirs))
    }
    checking.subscribe(noteBoth)
    savings.subscribe(noteBoth)
    bank.collections.checking.query({ include: { twin: true } }).subscribe(({ rows }) => {
      if (rows.length > 0) note('include', add(rows), add(rows.map(({ twin }) => twin)))
    })
    const totals = bank.sql<{
      a: number
      b: number
    }>`select total(balance) a, (select total(balance) from savings) b from checking`
    totals.subscribe(({ rows: [row] }) => {
      if (row?.a || row?.b) note('SQL', row.a, row.b)
    })
  })
  return tab
}

test(`money that moves between two tables always adds up, through kills and refetches (seed ${SEED})`, async ({
  postgres,
  client,
  server,
  open,
}) => {
  await client.query(CREATE)
  const dice = new Dice(SEED)
  const sums: Sum[] = []
  const tabs: Tab[] = []
  const addTab = async () => void tabs.push(await audit(await open(BANK), sums))
  const killOldest = async () => {
    await tabs.shift()?.crash()
    await addTab()
  }
  const expire = (table: string) => server.call<void>('POST', 'expire', { table })
  const moveOwnMoney = async () => {
    const balance = dice.below(200)
    await dice.pick(tabs).run(async (balance) => {
      const write = await (db as unknown as Bank).write((tx) => {
        tx.checking.update(0, { balance })
        tx.savings.update(0, { balance: 200 - balance })
      })
      await write.confirmed
    }, balance)
  }
  const upsets: Record<string, () => Promise<unknown>> = {
    'the first load': () => addTab().then(addTab),
    'a kill of the leader and owner': killOldest,
    'a refetch of one shape': () => expire('savings'),
    'a write of the app': moveOwnMoney,
    'a kill during a refetch': () => expire('checking').then(killOldest),
    'a refetch of both': () => Promise.all(TABLES.map(expire)),
    'a slow shape, whose changes are not marked as last': async () => {
      await server.fault('savings', 'no-last', { times: 5 })
      await server.fault('checking', 'delay', { ms: 300, times: 3 })
    },
    'a cache, and a response that is cut': async () => {
      await server.fault('savings', 'cut')
      await server.fault('savings', 'cached')
    },
  }

  for (const [name, upset] of Object.entries(upsets)) {
    await test.step(name, async () => {
      const seesMoves = async () => {
        const before = sums.length
        await upset()
        await eventually(
          () => new Set(sums.slice(before).map(({ checking }) => checking)).size,
        ).toBeGreaterThan(5)
      }
      await whileWriting(postgres, dice.below(2 ** 30), seesMoves, transfer)
      expect(sums.filter(({ total }) => total !== TOTAL)).toEqual([])
    })
  }

  const { rows } = await client.query('SELECT balance FROM checking ORDER BY id')
  for (const tab of tabs) {
    const balances = async () => (await tab.once()).map(({ balance }) => ({ balance: `${balance}` }))
    await eventually(balances).toEqual(rows)
  }
  expect(sums.filter(({ total }) => total !== TOTAL)).toEqual([])
  expect(new Set(sums.map(({ by }) => by)).size).toBe(3)
})
