// How long an outbox that has filled offline takes to drain, singly and in batches.

import type { Backend } from '../backend.js'
import { FIRST_TASKS, newTask, TASK_COLUMNS, VOTES_IN_TEN } from '../pages/uploads/tasks.js'
import { OFFLINE_WRITES, UPLOAD_ROUND_TRIP_MS, type UploadWay } from '../report/uploads.js'
import { rounds } from '../settings.js'
import { SlowLink } from '../slow-link.js'
import { type Run, Trial } from '../trial.js'

const LIMIT_MS = 600_000

export async function uploadCosts(run: Run, backend: Backend): Promise<void> {
  const trial = new Trial(run, 'tabstep', backend, 'uploads', OFFLINE_WRITES)
  const link = await SlowLink.start(backend.server.url, UPLOAD_ROUND_TRIP_MS)
  try {
    for (const round of rounds(3)) await measureDrain(trial, link, 'batches', round)
    // This takes minutes, nearly all of them in round trips, so a second sample would add little.
    await measureDrain(trial, link, 'singly', 0)
  } finally {
    await trial.quit()
    link.stop()
  }
}

async function measureDrain(trial: Trial, link: SlowLink, way: UploadWay, round: number): Promise<void> {
  const { server } = trial.backend
  const table = `tasks_${way}_${round}`
  const take = async () => {
    await server.table(
      table,
      ['id'],
      TASK_COLUMNS,
      Array.from({ length: FIRST_TASKS }, (_, id) => newTask(id)),
    )
    await server.faultUploads('drop', { times: 0 })
    const browser = await trial.firstVisit()
    const { page } = await browser.visit(`${link.url}/uploads/?table=${table}&${way}`)
    await page.evaluate((count) => offlineWrites.fill(count), OFFLINE_WRITES)
    await browser.rest()
    await server.release()
    const { accepted, confirmed, requests, votes } = await page.evaluate(() => offlineWrites.drain())
    const expected = (OFFLINE_WRITES / 10) * VOTES_IN_TEN
    if (votes !== expected) throw new Error(`the task has ${votes} votes, not ${expected}`)
    return {
      [`upload.${way}.accepted`]: accepted,
      [`upload.${way}.confirmed`]: confirmed,
      [`upload.${way}.requests`]: requests,
    }
  }
  await trial.measure(
    [`upload.${way}.accepted`, `upload.${way}.confirmed`, `upload.${way}.requests`],
    take,
    LIMIT_MS,
  )
}
