// Measures the first sync, the warm start and the cost of search. docs/performance.md has the method.

import { readFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { brotliCompressSync } from 'node:zlib'
import { Profile } from '../test/fixture/browser.js'
import { expect, test } from '../test/fixture/index.js'
import { ISSUES, NEWEST } from '../test/fixture/issues.js'
import { REPOSITORY } from '../test/fixture/project.js'
import { DevServer } from '../test/fixture/server.js'

const SIZES = [1_000, 100_000]
const SEARCHES = [[], ['title'], ['title', 'description']]
const SYNCS = 3
const STARTS = 7

/** Starts the browser, and returns the milliseconds from `open` to 50 complete rows. */
async function timeToRows(
  profile: Profile,
  url: string,
  table: string,
  copy: number | string,
  search: string[] = [],
): Promise<number> {
  const tab = await profile.visit(url)
  const { ms, rows } = await tab.run(
    async ({ name, table, columns, indexes, search, query }) => {
      const began = performance.now()
      const source = tabstep.electric({ url: '/v1/shape', params: { table } })
      const issues = tabstep.collection({ key: 'id', columns, indexes, search, source } as never)
      const opened = await tabstep.open({ name, collections: { issues } })
      const rows = await opened.collections.issues.query(query as never).once()
      return { ms: performance.now() - began, rows: rows.length }
    },
    {
      name: `${table}-${copy}`,
      table,
      columns: ISSUES.columns,
      indexes: ISSUES.indexes,
      search,
      query: NEWEST,
    },
  )
  expect(rows).toBe(NEWEST.limit)
  await profile.quit()
  return ms
}

function median(times: number[]): number {
  return times.toSorted((a, b) => a - b)[times.length >> 1] ?? Number.NaN
}

function summary(times: number[]): string {
  return `${median(times).toFixed(0)} ms (${Math.min(...times).toFixed(0)} to ${Math.max(...times).toFixed(0)})`
}

test('first sync and warm start', async ({ project, launchOptions }) => {
  test.setTimeout(0)
  await project.build('/')
  // One origin and one profile, so that both sizes have the same cache of compiled code.
  const server = await DevServer.start('--static', project.site)
  const profile = new Profile(join(project.folder, 'profile'), launchOptions)
  const runs = SIZES.map((rows) => ({
    rows,
    table: `issues_${rows}`,
    syncs: [] as number[],
    starts: [] as number[],
  }))
  try {
    for (const { table, rows } of runs) await server.call('POST', 'demo/seed', { table, rows })
    // The sizes take turns, so that a slow spell on the machine falls on both.
    for (let i = 0; i < SYNCS; i++) {
      for (const { table, syncs } of runs) syncs.push(await timeToRows(profile, server.url, table, i))
    }
    for (const { table } of runs) await server.fault(table, 'drop', { times: 0 })
    for (let i = 0; i < STARTS; i++) {
      for (const { table, starts } of runs) starts.push(await timeToRows(profile, server.url, table, 0))
    }
  } finally {
    await server.stop()
  }

  console.log(`${cpus().length} cores of ${cpus()[0]?.model}`)
  for (const { rows, syncs, starts } of runs) {
    console.log(`${rows} rows: first sync ${summary(syncs)}, warm start ${summary(starts)}`)
  }
  const [small = 0, large = 0] = runs.map(({ starts }) => median(starts))
  console.log(`warm start, large to small: ${(large / small).toFixed(2)}`)
  for (const name of ['runtime.wasm', 'store.wasm']) {
    const bytes = readFileSync(join(REPOSITORY, 'dist', name))
    const megabytes = (data: Uint8Array) => `${(data.length / 1e6).toFixed(2)} MB`
    console.log(`${name}: ${megabytes(bytes)}, ${megabytes(brotliCompressSync(bytes))} with brotli`)
  }
})

test('first sync with search', async ({ project, launchOptions }) => {
  test.setTimeout(0)
  await project.build('/')
  const server = await DevServer.start('--static', project.site)
  const profile = new Profile(join(project.folder, 'searching'), launchOptions)
  const runs = SEARCHES.map((search) => ({ search, syncs: [] as number[] }))
  try {
    await server.call('POST', 'demo/seed', { table: 'issues', rows: Math.max(...SIZES) })
    // This one is not counted: it has the server make its log, and Chromium cache its code.
    await timeToRows(profile, server.url, 'issues', 'first', SEARCHES.at(-1))
    for (let i = 0; i < SYNCS; i++) {
      for (const [n, { search, syncs }] of runs.entries()) {
        syncs.push(await timeToRows(profile, server.url, 'issues', `${n}-${i}`, search))
      }
    }
  } finally {
    await server.stop()
  }
  for (const { search, syncs } of runs) {
    const ratio = median(syncs) / median(runs[0]?.syncs ?? [])
    console.log(`search [${search}]: first sync ${summary(syncs)}, ${ratio.toFixed(2)} times that without`)
  }
})
