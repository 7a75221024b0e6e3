// 20 tabs and 200 live queries, on ROWS rows and on a tenth of that. docs/reference/performance.md has the method.

import { join } from 'node:path'
import { Profile } from '../fixture/browser.js'
import { eventually, expect, test } from '../fixture/index.js'
import { ISSUES, seedIssues } from '../fixture/issues.js'
import { DevServer } from '../fixture/server.js'
import type { Tab } from '../fixture/tab.js'
import { Answers, type Issue, questions } from './answers.js'
import { weigh } from './memory.js'
import { setting } from './settings.js'

const ROWS = setting(
  'ROWS',
  1_000_000,
  (n) => Number.isSafeInteger(n) && n >= 1000,
  'a whole number from 1000 up',
)
const TABS = 20
const SYNC_MS = 20 * 60_000

/** Ten times the rows may take this much more of any one memory. At full size the slack is 9 bytes for each added row. */
const [GROWTH, SLACK] = [1.25, 8 * 2 ** 20]

/** Fewer rows do not fill the store's cache or a response, so memory grows up to here and is only printed. */
const FILLING_ROWS = 100_000

/** Opens the database and a tab's queries, and keeps every error that either reports. */
async function enter(tab: Tab, n: number, rows: number) {
  await tab.open({ ...ISSUES, indexes: [...ISSUES.indexes, ['number']], upload: 'server' })
  const asked = questions(n, rows)
  const page = await tab.page.evaluateHandle((asked) => {
    const errors = new Set<string>()
    const note = ({ error }: { error?: Error | undefined }) => error && errors.add(error.message)
    db.onStatus(note)
    items.onStatus(note)
    const queries = asked.map((question) => items.query(question as never))
    for (const query of queries) query.subscribe(note)
    return { errors, queries }
  }, asked)
  const shown = () =>
    page.evaluate(({ queries }) =>
      queries.map(({ current }) =>
        current.complete
          ? (current.rows as unknown as Issue[]).map(({ id, number, status, priority, title }) => ({
              id,
              number,
              status,
              priority,
              title,
            }))
          : 'incomplete',
      ),
    )
  const first = () => page.evaluate(({ queries }) => queries[0]?.current.rows[0]?.title)
  return { tab, asked, shown, first, errors: () => page.evaluate(({ errors }) => [...errors]) }
}

async function timed(what: string, work: () => Promise<unknown>): Promise<void> {
  const began = Date.now()
  await work()
  console.log(`  ${what}: ${Date.now() - began} ms`)
}

/** Returns the bytes of each memory, by its name. */
async function play(rows: number, server: DevServer, profile: Profile): Promise<Record<string, number>> {
  console.log(`${rows} rows`)
  await seedIssues(server, rows)
  const answers = new Answers(server)
  await answers.catchUp()
  expect(answers.count).toBe(rows)

  // All tabs and queries are there through the first sync.
  await server.fault('issues', 'hold', { times: 0 })
  const readers: Awaited<ReturnType<typeof enter>>[] = []
  for (let n = 0; n < TABS; n++) readers.push(await enter(await profile.visit(server.url), n, rows))
  const [leader, follower] = [readers[0]?.tab as Tab, readers.at(-1)?.tab as Tab]
  const allRight = async () => {
    await answers.catchUp()
    for (const { asked, shown } of readers) await eventually(shown).toEqual(asked.map((q) => answers.to(q)))
  }
  const allLeadWith = (title: string) =>
    Promise.all(readers.map(({ first }) => eventually(first).toBe(title)))

  await timed('first sync, until all queries are complete', async () => {
    await server.release()
    for (const { shown } of readers) {
      await expect.poll(shown, { timeout: SYNC_MS, intervals: [250] }).not.toContain('incomplete')
    }
  })
  await allRight()
  await timed('a count', async () => expect(await follower.run(() => items.count().once())).toBe(rows))

  const [changed, written] = answers.to({
    where: { number: { gte: rows / 2 } },
    orderBy: { number: 'asc' },
    limit: 2,
  })
  await timed('a change on the server, until all tabs show it', async () => {
    const row = { id: changed?.id, title: 'changed', status: 'open', updated_at: '2100-01-01T00:00:00Z' }
    await server.change('issues', { op: 'update', row })
    await allLeadWith('changed')
  })
  await timed("a follower's write, until it is confirmed and all tabs show it", async () => {
    await follower.run(async (id) => {
      const patch = { title: 'written', status: 'open', updated_at: new Date('2101-01-01T00:00:00Z') }
      await (await items.update(id as never, patch)).confirmed
    }, written?.id)
    await allLeadWith('written')
  })
  await server.call('POST', 'demo/traffic', { table: 'issues', changes: 200 })
  await allRight()

  const errors = (await Promise.all(readers.map(({ errors }) => errors()))).flat()
  for (const error of new Set(errors))
    console.log(`  ${errors.filter((e) => e === error).length} tabs reported ${error}`)
  expect.soft([...new Set(errors), ...profile.errors], `errors at ${rows} rows`).toEqual([])

  expect(await leader.database()).toMatchObject({ leader: true })
  await leader.reaches({ owner: true })
  const bytes: Record<string, number> = {}
  for (const [who, tab] of Object.entries({ leader, follower })) {
    for (const [name, size] of Object.entries(await weigh(tab))) bytes[`the ${who}'s ${name}`] = size
  }
  return bytes
}

test(`${TABS} tabs are right on ${ROWS} rows and on a tenth of that`, async ({ project, launchOptions }) => {
  test.setTimeout(3 * SYNC_MS)
  await project.build('/')
  const sizes: Record<string, number>[] = []
  for (const rows of [Math.floor(ROWS / 10), ROWS]) {
    const server = await DevServer.start('--static', project.site)
    const profile = new Profile(join(project.folder, `profile-${rows}`), launchOptions)
    try {
      sizes.push(await play(rows, server, profile))
    } finally {
      await profile.quit()
      await server.stop()
    }
  }
  const [small = {}, large = {}] = sizes
  expect(Object.keys(large)).toHaveLength(5)
  for (const [name, bytes] of Object.entries(large)) {
    const before = small[name] ?? 0
    console.log(`${name}: ${[before, bytes].map((n) => (n / 2 ** 20).toFixed(1)).join(' MiB, then ')} MiB`)
    expect(before, name).toBeGreaterThan(0)
    if (ROWS / 10 >= FILLING_ROWS) expect.soft(bytes, name).toBeLessThan(before * GROWTH + SLACK)
  }
})
