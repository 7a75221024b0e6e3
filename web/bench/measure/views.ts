// The demo's five views, on the demo's tables. Only tabstep runs them.

import { setTimeout as sleep } from 'node:timers/promises'
import type { Tab } from '../browser.js'
import { VIEWS } from '../report/metrics.js'
import { inTurn, rounds } from '../settings.js'
import type { Trial } from '../trial.js'
import { timeToDisk } from './loading.js'

export type View = keyof typeof VIEWS

const UPDATES = 3

export async function demoViews(trial: Trial): Promise<void> {
  const { backend } = trial
  const url = trial.url('', 'views')
  const load = async () => {
    const browser = await trial.firstVisit()
    const ms = await timeToDisk(await browser.visit(url), backend.rows)
    await browser.rest()
    return { 'views.sync': ms }
  }
  if (!(await trial.measure(['views.sync'], load, trial.syncMs))) return

  for (const round of rounds(3)) {
    let tab: Tab | undefined
    for (const view of inTurn(Object.keys(VIEWS) as View[], round)) {
      const expected = () => backend.newest.slice(0, view === 'oneIssue' ? 1 : undefined)
      const take = async () => {
        if (!tab) {
          const browser = await trial.restart()
          tab = await browser.visit(url)
          await tab.whole()
          await browser.rest()
        }
        const id = backend.newest[0]?.id ?? ''
        const asked = await tab.page.evaluate(({ view, id }) => showView(view, id), { view, id })
        const first = (await tab.shown(expected(), asked)) - asked
        const updates: number[] = []
        while (updates.length < UPDATES) {
          const sent = await backend.retitle()
          await sleep(50)
          updates.push((await tab.shown(expected())) - sent)
        }
        return { [`${view}.load`]: first, [`${view}.update`]: updates }
      }
      if (!(await trial.measure([`${view}.load`, `${view}.update`], take))) tab = undefined
    }
  }
  await trial.quit()
}
