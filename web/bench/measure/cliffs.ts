// Long work, and how long it keeps a write waiting. Each is measured at one size and at ten times that.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Page } from '@playwright/test'
import type { Backend } from '../backend.js'
import type { Browser } from '../browser.js'
import type { Metric } from '../report/metrics.js'
import { rounds, wanted } from '../settings.js'
import { type Run, Trial } from '../trial.js'

const LIMIT_MS = 600_000
const WRITING_MS = 3000
const TRAFFIC_PACE_MS = 50
/** The commonest word in the issues, as it is typed. */
const TYPED = ['t', 'th', 'the']

async function timed(work: Promise<unknown>): Promise<number> {
  const began = performance.now()
  await work
  return performance.now() - began
}

async function repeated(times: number, take: (turn: number) => Promise<number>): Promise<number[]> {
  const samples = []
  for (let turn = 0; turn < times; turn++) samples.push(await take(turn))
  return samples
}

/** The time of each write that a page makes during some work. */
async function writesDuring(page: Page, work: () => Promise<unknown>): Promise<number[]> {
  await page.evaluate(() => (globalThis.issuesApp ?? notesApp).typist.start())
  await work()
  return page.evaluate(() => (globalThis.issuesApp ?? notesApp).typist.stop())
}

async function visit(trial: Trial, browser: Browser, app: keyof typeof cliffs, query = ''): Promise<Page> {
  const { page } = await browser.visit(trial.url(query, 'cliffs'))
  await page.evaluate((app) => cliffs[app](), app)
  return page
}

/** Retitles every second issue in one transaction, and resolves when the page shows that. */
async function prepareTransaction(page: Page, { server }: Backend): Promise<() => Promise<unknown>> {
  const all = await server.call<{ id: string }[]>('GET', 'rows?table=issues')
  const ids = all.filter((_, i) => i % 2 === 0).map(({ id }) => id)
  const title = `Retitled at ${Date.now()}`
  const changes = ids.map((id) => ({ op: 'update' as const, table: 'issues', row: { id, title } }))
  const ends = [...ids.slice(0, 1), ...ids.slice(-1)]
  return () =>
    Promise.all([
      page.evaluate(({ ends, title }) => issuesApp.retitled(ends, title), { ends, title }),
      server.call('POST', 'changes', { changes }),
    ])
}

async function makeTraffic(backend: Backend): Promise<void> {
  for (const end = performance.now() + WRITING_MS; performance.now() < end; ) {
    await Promise.all([backend.retitle(), sleep(TRAFFIC_PACE_MS)])
  }
}

const BESIDE_SYNC = [
  'cliff.idle',
  'cliff.sync',
  'cliff.transaction',
  'cliff.transaction.write',
  'cliff.sql10',
  'cliff.sql100',
] as const

async function besideSync(trial: Trial) {
  const { backend } = trial
  const browser = await trial.firstVisit()
  const page = await visit(trial, browser, 'openIssues')
  // The first write waits for the store to start.
  await writesDuring(page, async () => {})
  const inSync = await writesDuring(page, () => page.evaluate(() => issuesApp.ready))
  await browser.rest(10_000)
  const idle = await writesDuring(page, () => sleep(WRITING_MS))

  const transact = await prepareTransaction(page, backend)
  const began = performance.now()
  const inTransaction = await writesDuring(page, transact)
  const transaction = performance.now() - began
  await browser.rest(10_000)

  await page.evaluate(() => issuesApp.watchStatements(10))
  const besideTen = await writesDuring(page, () => makeTraffic(backend))
  await page.evaluate(() => issuesApp.watchStatements(100))
  const besideHundred = await writesDuring(page, () => makeTraffic(backend))
  return {
    'cliff.idle': idle,
    'cliff.sync': inSync,
    'cliff.transaction': transaction,
    'cliff.transaction.write': inTransaction,
    'cliff.sql10': besideTen,
    'cliff.sql100': besideHundred,
  }
}

const SEARCHES = ['cliff.search', 'cliff.search.ordered'] as const

async function searching(trial: Trial) {
  const browser = await trial.firstVisit()
  const page = await visit(trial, browser, 'openIssues', 'search')
  await page.evaluate(() => issuesApp.ready)
  await browser.rest(10_000)
  const search = (newestFirst: boolean) => (turn: number) =>
    page.evaluate(({ typed, newestFirst }) => issuesApp.search(typed, newestFirst), {
      typed: TYPED[turn % TYPED.length] ?? '',
      newestFirst,
    })
  return {
    'cliff.search': await repeated(9, search(false)),
    'cliff.search.ordered': await repeated(9, search(true)),
  }
}

/** Queries every note in one page, while another writes. */
async function readAll(trial: Trial, browser: Browser, page: Page) {
  const other = await visit(trial, browser, 'openNotes')
  const began = performance.now()
  const writes = await writesDuring(other, () => page.evaluate((rows) => notesApp.watchAll(rows), trial.size))
  const read = performance.now() - began
  await browser.rest(10_000)
  return { read, writes }
}

const MANY_NOTES = [
  'cliff.load',
  'cliff.load.watched',
  'cliff.all',
  'cliff.all.write',
  'cliff.all.commit',
] as const

async function manyNotes(trial: Trial) {
  const load = async (queries: number) => {
    const browser = await trial.firstVisit()
    const page = await visit(trial, browser, 'openNotes')
    await page.evaluate((queries) => notesApp.watchOthers(queries), queries)
    const took = await timed(page.evaluate((rows) => notesApp.add(0, rows, 100), trial.size))
    return { browser, page, took }
  }
  const watched = await load(100)
  const { browser, page, took } = await load(0)
  const { read, writes } = await readAll(trial, browser, page)
  return {
    'cliff.load': took,
    'cliff.load.watched': watched.took,
    'cliff.all': read,
    'cliff.all.write': writes,
    'cliff.all.commit': await repeated(9, () => page.evaluate(() => notesApp.retitle(300))),
  }
}

const LARGE_NOTES = ['cliff.large', 'cliff.large.write', 'cliff.large.retitle'] as const

async function largeNotes(trial: Trial) {
  const browser = await trial.firstVisit()
  const page = await visit(trial, browser, 'openNotes')
  await page.evaluate((rows) => notesApp.addLarge(0, rows), trial.size)
  const { read, writes } = await readAll(trial, browser, page)
  return {
    'cliff.large': read,
    'cliff.large.write': writes,
    'cliff.large.retitle': await repeated(9, () => page.evaluate(() => notesApp.retitle(1))),
  }
}

async function tooLargeNotes(trial: Trial) {
  const page = await visit(trial, await trial.firstVisit(), 'openNotes')
  await page.evaluate((rows) => notesApp.addLarge(0, rows), trial.size)
  return { 'cliff.refusal': await page.evaluate(() => notesApp.refusal()) }
}

async function measureEach<M extends Metric>(
  trials: Trial[],
  metrics: readonly M[],
  take: (trial: Trial) => Promise<Record<M, number | number[]>>,
): Promise<void> {
  for (const trial of trials) {
    await trial.measure([...metrics], () => take(trial), LIMIT_MS)
    await trial.quit()
  }
}

/** `serve` starts a server with so many issues. */
export async function cliffCosts(run: Run, serve: (rows: number) => Promise<Backend>): Promise<void> {
  const [small, large] = [await serve(10_000), await serve(100_000)]
  const trial = (backend: Backend, size = backend.rows) => new Trial(run, 'tabstep', backend, 'cliffs', size)
  const issues = [trial(small), trial(large)]
  const notes = (...sizes: number[]) => sizes.map((size) => trial(small, size))
  for (const _ of rounds(1)) {
    if (wanted('cliffs', 'cliffs-search')) await measureEach(issues, SEARCHES, searching)
    if (wanted('cliffs', 'cliffs-sync')) await measureEach(issues, BESIDE_SYNC, besideSync)
    if (wanted('cliffs', 'cliffs-many')) await measureEach(notes(30_000, 300_000), MANY_NOTES, manyNotes)
    if (wanted('cliffs', 'cliffs-large')) {
      await measureEach(notes(20, 200), LARGE_NOTES, largeNotes)
      await measureEach(notes(540), ['cliff.refusal'], tooLargeNotes)
    }
  }
}
