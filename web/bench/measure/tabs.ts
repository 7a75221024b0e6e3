// Several tabs on a synced profile, online.

import { setTimeout as sleep } from 'node:timers/promises'
import { type Backend, now } from '../backend.js'
import type { Browser, Tab } from '../browser.js'
import type { Metric } from '../report/metrics.js'
import { inTurn, MAIN, type Measurement, rounds, wanted } from '../settings.js'
import type { Trial } from '../trial.js'
import { ensureSynced, letSave } from './loading.js'

const CHANGES = 10
const WRITES = 7
const BURST = { changes: 200, apartMs: 10 }

/** Time for every tab to ask for the next change, so that each sample finds the contender idle. */
const PAUSE_MS = 50

/** How long a tab took to show its rows. */
type Opening = Record<'tab.rows' | 'tab.complete', number>

interface Pair {
  trial: Trial
  backend: Backend
  browser: Browser
  leader: Tab
  second: Tab
  /** The second tab's. */
  opening: Opening
  others: Tab[]
}

async function openTab(trial: Trial, browser: Browser): Promise<[Tab, Opening]> {
  const tab = await browser.visit(trial.url())
  const completed = await tab.completed(trial.backend.newest)
  const shown = await tab.shown(trial.backend.newest)
  // Its request keeps the server busy, which would slow the next tab.
  if (trial.contender.app === 'indexeddb') await tab.whole()
  await browser.rest(10_000)
  if (trial.contender.mode === 'eager' && browser.snapshots > 0) {
    throw new Error('it loaded the shape again, and did not resume')
  }
  return [tab, { 'tab.rows': shown - tab.began, 'tab.complete': completed - tab.began }]
}

/** A tab of tabstep's that may lead next gets ready for that after a second. Its work and memory are to be counted. */
async function letSettle(browser: Browser): Promise<void> {
  await letSave(browser)
  await browser.rest(10_000)
}

async function openPair(trial: Trial): Promise<Pair> {
  const browser = await trial.restart()
  const [leader] = await openTab(trial, browser)
  await letSave(browser)
  const [second, opening] = await openTab(trial, browser)
  await letSettle(browser)
  return { trial, backend: trial.backend, browser, leader, second, opening, others: [] }
}

async function fiveTabs({ trial, browser, leader, second, others }: Pair): Promise<Tab[]> {
  while (others.length < 3) others.push((await openTab(trial, browser))[0])
  return [leader, second, ...others]
}

/** Makes a change. Returns the times until the last tab showed it, and until any had also stored it. */
async function arrival(backend: Backend, tabs: Tab[]): Promise<[number, number]> {
  const { title, sent } = await backend.change()
  // To ask sooner would put the benchmark's own work in the change's way.
  await sleep(PAUSE_MS)
  const shown = await Promise.all(tabs.map((tab) => tab.shown(backend.newest)))
  const stored = await Promise.any(tabs.toReversed().map((tab) => tab.stored(title)))
  const screen = shown.at(-1) as number
  return [screen - sent, Math.max(screen, stored) - sent]
}

interface Step {
  measurement: Measurement
  metrics: Metric[]
  take(pair: Pair): Promise<Partial<Record<Metric, number | number[]>>>
}

/** In the order in which one pair of tabs can serve them all. */
const STEPS: Step[] = [
  { measurement: 'tab', metrics: ['tab.rows', 'tab.complete'], take: async ({ opening }) => opening },
  {
    measurement: 'memory',
    metrics: ['memory.leader', 'memory.second'],
    async take({ browser, leader, second }) {
      const sizes = await browser.memory([leader, second])
      return { 'memory.leader': sizes.slice(0, 1), 'memory.second': sizes.slice(1) }
    },
  },
  {
    measurement: 'change',
    metrics: ['change.screen', 'change.disk'],
    async take({ backend, leader, second }) {
      const times: [number, number][] = []
      while (times.length < CHANGES) {
        times.push(await arrival(backend, [leader, second]))
        await sleep(PAUSE_MS)
      }
      return { 'change.screen': times.map(([ms]) => ms), 'change.disk': times.map(([, ms]) => ms) }
    },
  },
  {
    measurement: 'write',
    metrics: ['write.idle'],
    async take({ backend, leader, second }) {
      const times: number[] = []
      try {
        while (times.length < WRITES) {
          times.push(await second.page.evaluate(() => probe.write()))
          await sleep(PAUSE_MS)
        }
      } finally {
        await backend.reread()
      }
      for (const tab of [leader, second]) await tab.shown(backend.newest)
      return { 'write.idle': times }
    },
  },
  {
    measurement: 'burst',
    metrics: ['burst.screen', 'burst.disk'],
    async take({ backend, leader, second }) {
      const began = now()
      for (let sent = 1; sent < BURST.changes; sent++) {
        await backend.change()
        await sleep(Math.max(0, began + sent * BURST.apartMs - now()))
      }
      const [screen, disk] = await arrival(backend, [leader, second])
      return { 'burst.screen': screen, 'burst.disk': disk }
    },
  },
  {
    measurement: 'requests',
    metrics: ['requests'],
    async take(pair) {
      const { backend, browser } = pair
      const tabs = await fiveTabs(pair)
      const counts: number[] = []
      while (counts.length < CHANGES) {
        await backend.server.forgetRequests()
        await arrival(backend, tabs)
        await browser.rest()
        counts.push((await backend.server.requests()).length)
      }
      return { requests: counts }
    },
  },
  {
    measurement: 'handover',
    metrics: ['handover.screen'],
    async take(pair) {
      const { backend, browser } = pair
      const tabs = await fiveTabs(pair)
      const times: number[] = []
      // Locks are granted in order, so the oldest tab leads.
      while (tabs.length > 1) {
        const began = now()
        await tabs.shift()?.page.close()
        await backend.change()
        times.push((await (tabs.at(-1) as Tab).shown(backend.newest)) - began)
        await letSettle(browser)
      }
      return { 'handover.screen': times }
    },
  },
]

function stepsOf({ contender, backend }: Trial, lastRound: boolean): Step[] {
  return STEPS.filter(({ measurement }) => {
    if (!wanted(measurement)) return false
    if (backend.rows !== MAIN || contender.app === 'indexeddb') return measurement === 'tab'
    if (contender.mode !== 'eager') return ['tab', 'memory', 'change'].includes(measurement)
    // Five tabs are slow to open, and the peer's profile may not serve again after a handover.
    return lastRound || !['requests', 'handover'].includes(measurement)
  })
}

export async function severalTabs(trials: Trial[]): Promise<void> {
  for (const round of rounds(3)) {
    for (const trial of inTurn(trials, round)) {
      let pair: Pair | undefined
      for (const { metrics, take } of stepsOf(trial, round === rounds(3).at(-1))) {
        if (!(await ensureSynced(trial, metrics))) continue
        const step = async () => {
          pair ??= await openPair(trial)
          await pair.browser.rest()
          return take(pair)
        }
        if (!(await trial.measure(metrics, step))) pair = undefined
      }
      await trial.quit()
    }
  }
}
