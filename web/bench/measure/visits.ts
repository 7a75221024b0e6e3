// A first and a second visit, over the slow link.

import { storesWholeTable } from '../field.js'
import { inTurn, rounds } from '../settings.js'
import { SlowLink } from '../slow-link.js'
import type { Trial } from '../trial.js'
import { letSave, timeToDisk } from './loading.js'

/** Both visits, and the rest between them, take a fraction of this. */
const LIMIT_MS = 90_000

async function visitTwice(trial: Trial, link: SlowLink) {
  const { newest, rows, server } = trial.backend
  const url = trial.url().replace(server.url, link.url)
  const browser = await trial.firstVisit()
  const first = await browser.visit(url)
  const firstVisit = {
    'first.rows': (await first.shown(newest)) - first.began,
    'first.complete': (await first.completed(newest)) - first.began,
  }
  // The rest of a progressive load would take minutes of the run.
  if (trial.contender.mode === 'progressive') return firstVisit
  if (storesWholeTable(trial.contender)) await timeToDisk(first, rows)
  await letSave(browser)

  const second = await (await trial.restart()).visit(url)
  return {
    ...firstVisit,
    'second.rows': (await second.shown(newest)) - second.began,
    'second.complete': (await second.completed(newest)) - second.began,
  }
}

export async function slowVisits(trials: Trial[]): Promise<void> {
  for (const round of rounds(3)) {
    for (const trial of inTurn(trials, round)) {
      const link = await SlowLink.start(trial.backend.server.url)
      const later =
        trial.contender.mode === 'progressive' ? [] : (['second.rows', 'second.complete'] as const)
      await trial.measure(['first.rows', 'first.complete', ...later], () => visitTwice(trial, link), LIMIT_MS)
      await trial.quit()
      link.stop()
    }
  }
}
