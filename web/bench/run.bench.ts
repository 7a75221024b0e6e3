// `make bench`. docs/reference/performance.md has the method and the settings.

import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { test } from '@playwright/test'
import { REPOSITORY } from '../test/fixture/project.js'
import { Backend } from './backend.js'
import { FIELD } from './field.js'
import { hardware, versions } from './machine.js'
import { cliffCosts } from './measure/cliffs.js'
import { downloads } from './measure/download.js'
import { busyWrites, firstSyncs, searchCosts, warmStarts } from './measure/loading.js'
import { partitionCosts } from './measure/partitions.js'
import { groupDelay, relatedRows } from './measure/related.js'
import { severalTabs } from './measure/tabs.js'
import { uploadCosts } from './measure/uploads.js'
import { demoViews } from './measure/views.js'
import { slowVisits } from './measure/visits.js'
import { report } from './report/index.js'
import type { Results } from './results.js'
import { CLIFF_PARTS, CONTENDERS, entrants, MAIN, SIZES, wanted } from './settings.js'
import { type App, buildSite } from './site.js'
import { type Run, save, Trial } from './trial.js'

async function measure(run: Run, backends: Backend[]): Promise<void> {
  const site = join(run.folder, 'site')
  const serve = async (rows: number, related = false) => {
    const backend = await Backend.start(site, rows, related)
    backends.push(backend)
    return backend
  }
  const withViews = wanted('views') && CONTENDERS.includes('tabstep')
  const withPartitions = wanted('partitions') && CONTENDERS.includes('tabstep')
  const withUploads = wanted('uploads') && CONTENDERS.includes('tabstep')
  const withCliffs = wanted('cliffs', ...CLIFF_PARTS) && CONTENDERS.includes('tabstep')
  const apps: App[] = CONTENDERS.map((name) => FIELD[name].app)
  if (withViews) apps.push('views')
  const nesting = (['tabstep', 'tanstack'] as const).filter(
    (name) => wanted('related') && CONTENDERS.includes(name),
  )
  apps.push(...nesting.map((name): App => (name === 'tabstep' ? 'related' : 'tanstack-related')))
  if (withPartitions) apps.push('partitions')
  if (withUploads) apps.push('uploads')
  if (withCliffs) apps.push('cliffs')
  await buildSite(site, new Set(apps))

  const trials: Trial[] = []
  const atMain = wanted('memory', 'change', 'write', 'burst', 'handover', 'requests', 'busy-write', 'search')
  const seed = async () => {
    for (const rows of SIZES.filter(
      (rows) => wanted('sync', 'start', 'visits', 'tab') || (atMain && rows === MAIN),
    )) {
      if (entrants(rows).length === 0) continue
      const backend = await serve(rows)
      trials.push(...entrants(rows).map((name) => new Trial(run, name, backend)))
    }
  }
  // Neither is timed, so they can share the machine.
  await Promise.all([seed(), wanted('download') && downloads(run, site)])

  // Once loaded, a progressive collection is an eager one.
  const keeping = trials.filter(({ contender }) => contender.mode !== 'progressive')
  const syncing = keeping.filter(({ name }) => name !== 'wa-sqlite')
  const eager = trials.filter(
    ({ name, backend }) => ['tabstep', 'tanstack'].includes(name) && backend.rows === MAIN,
  )
  const ours = eager.find(({ name }) => name === 'tabstep')

  // Those that leave the server's rows as they were come first.
  if (wanted('sync')) await firstSyncs(trials.filter(({ name }) => name !== 'indexeddb'))
  if (wanted('search') && ours) await searchCosts(new Trial(run, 'tabstep', ours.backend, 'search'))
  if (wanted('start')) await warmStarts(keeping)
  if (wanted('visits')) await slowVisits(onSlowLink(run, trials))
  await severalTabs(syncing)
  if (wanted('busy-write')) await busyWrites(eager)
  if (withViews || nesting.length > 0) {
    const demo = await serve(MAIN, true)
    if (withViews) await demoViews(new Trial(run, 'tabstep', demo, 'views'))
    for (const name of nesting) await relatedRows(new Trial(run, name, demo, 'related'))
  }
  if (nesting.includes('tabstep'))
    await groupDelay(new Trial(run, 'tabstep', await serve(1000, true), 'group'))
  if (withPartitions) await partitionCosts(run, await serve(1000))
  if (withUploads) await uploadCosts(run, await serve(1000))
  if (withCliffs) await cliffCosts(run, serve)
}

/** An eager load of any but the smallest table would only time the link. Each gets a profile of its own. */
function onSlowLink(run: Run, trials: Trial[]): Trial[] {
  return trials
    .filter(({ contender, backend }) => contender.mode !== 'eager' || backend.rows === SIZES[0])
    .map(({ name, backend }) => new Trial(run, name, backend, 'slow-link'))
}

async function newResults(): Promise<Results> {
  const date = new Date().toISOString()
  const run: Run = {
    results: { date, minutes: 0, hardware: hardware(), versions: versions(), main: MAIN, cells: [] },
    file: join(REPOSITORY, 'test-results/bench', `${date.slice(0, 19).replaceAll(':', '-')}.json`),
    folder: mkdtempSync(join(REPOSITORY, 'build/bench-')),
  }
  console.log(`The samples go to ${relative(REPOSITORY, run.file)}`)
  const backends: Backend[] = []
  try {
    await measure(run, backends)
  } finally {
    save(run)
    await Promise.all(backends.map(({ server }) => server.stop()))
    rmSync(run.folder, { recursive: true, force: true })
  }
  return run.results
}

test('benchmark', async () => {
  const { FROM, DOCS } = process.env
  const results = FROM ? JSON.parse(readFileSync(resolve(REPOSITORY, FROM), 'utf8')) : await newResults()
  report(results, DOCS === '1')
})
