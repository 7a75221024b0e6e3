// One tab: the first sync, the warm start, and writes during a first sync.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Browser, Tab } from '../browser.js'
import { MOST_COMPARED, storesWholeTable } from '../field.js'
import type { Metric } from '../report/metrics.js'
import { inTurn, rounds } from '../settings.js'
import type { Trial } from '../trial.js'

const WRITE_PACE_MS = 500

/** tabstep saves a changed result within about a second. */
const SAVE_MS = 1500

const SEARCHES = {
  'search.none': '',
  'search.title': 'search=title',
  'search.both': 'search=title&search=description',
} as const

/** The time until the whole table was on disk, which a count then confirms. */
export async function timeToDisk(tab: Tab, rows: number): Promise<number> {
  const at = await tab.whole()
  const count = await tab.page.evaluate(() => probe.count())
  if (count !== rows) throw new Error(`${count} rows are on disk, not ${rows}`)
  return at - tab.began
}

/** Lets all that a page keeps for its next start reach the disk, and the browser's caches too. */
export async function letSave(browser: Browser): Promise<void> {
  await browser.rest(10_000)
  await sleep(SAVE_MS)
}

async function sync(trial: Trial, query = '') {
  const { newest, rows } = trial.backend
  const { mode } = trial.contender
  const browser = await trial.firstVisit()
  const tab = await browser.visit(trial.url(`stalls&${query}`))
  const shown = (await tab.shown(newest)) - tab.began
  // Progressive loads end as eager ones do, and the peer's would take minutes of the run.
  if (mode === 'progressive') {
    await trial.quit()
    return { 'sync.rows': shown }
  }
  const disk = storesWholeTable(trial.contender) ? await timeToDisk(tab, rows) : []
  await letSave(browser)
  const stall = await tab.stall()
  await trial.quit()
  trial.synced = true
  return { 'sync.rows': shown, 'sync.disk': disk, 'sync.stall': stall }
}

export async function firstSyncs(trials: Trial[]): Promise<void> {
  for (const round of rounds(3)) {
    for (const trial of inTurn(trials, round)) {
      if (round > 0 && trial.backend.rows > MOST_COMPARED) continue
      const metrics = {
        eager: ['sync.rows', 'sync.disk', 'sync.stall'] as const,
        'on-demand': ['sync.rows', 'sync.stall'] as const,
        progressive: ['sync.rows'] as const,
      }[trial.contender.mode]
      await trial.measure([...metrics], () => sync(trial), trial.syncMs)
    }
  }
}

/** Makes a sync that is not counted, if these metrics need one. */
export async function ensureSynced(trial: Trial, metrics: Metric[]): Promise<boolean> {
  return trial.synced || trial.measure(metrics, () => sync(trial).then(() => ({})), trial.syncMs)
}

export async function warmStarts(trials: Trial[]): Promise<void> {
  const metrics: Metric[] = ['start.rows', 'start.complete', 'start.stall']
  for (const round of rounds(5)) {
    for (const trial of inTurn(trials, round)) {
      if (!(await ensureSynced(trial, metrics))) continue
      const { server, newest } = trial.backend
      await server.fault('issues', 'drop', { times: 0 })
      await trial.measure(metrics, async () => {
        const browser = await trial.restart()
        const tab = await browser.visit(trial.url('stalls'))
        const completed = await tab.completed(newest)
        const shown = await tab.shown(newest)
        await browser.rest(1000)
        return {
          'start.rows': shown - tab.began,
          'start.complete': completed - tab.began,
          'start.stall': await tab.stall(),
        }
      })
      await trial.quit()
      await server.release()
    }
  }
}

export async function busyWrites(trials: Trial[]): Promise<void> {
  for (const round of rounds(1)) {
    for (const trial of inTurn(trials, round)) {
      const take = async () => {
        const tab = await (await trial.firstVisit()).visit(trial.url(`pace=${WRITE_PACE_MS}`))
        const times = await tab.page.evaluate(() => probe.writesWhileLoading())
        await trial.backend.reread()
        await tab.shown(trial.backend.newest)
        return { 'write.busy': times }
      }
      await trial.measure(['write.busy'], take, trial.syncMs)
      await trial.quit()
    }
  }
}

export async function searchCosts(trial: Trial): Promise<void> {
  for (const round of rounds(3)) {
    for (const [metric, query] of inTurn(Object.entries(SEARCHES), round)) {
      const take = async () => ({ [metric]: (await sync(trial, query))['sync.disk'] })
      await trial.measure([metric as Metric], take, trial.syncMs)
    }
  }
}
