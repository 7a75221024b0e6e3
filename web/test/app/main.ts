// The page that the tests drive. It opens nothing by itself.

import * as tabstep from 'tabstep'
import { notes } from '../../examples/sse/notes.js'
import type { Run, Sent } from './globals.js'

const runs: Run[] = []

const manual = (ctx: Run['ctx']) =>
  new Promise<void>((resolve, reject) => {
    runs.push({ ctx, resolve, reject })
  })

function latest(): Run['ctx'] {
  const run = runs.at(-1)
  if (!run) throw new Error('this tab has not run the source')
  return run.ctx
}

const uploads: Sent[] = []

const uploaders: typeof globalThis.uploaders = {
  async server(write, { signal }) {
    const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(write), signal })
    if (response.status === 422) throw new tabstep.WriteRejected(await response.text())
    if (!response.ok) throw new Error(`status ${response.status}`)
    const { txid, keys } = await response.json()
    return { txid, keys }
  },
  manual: (body, { signal }) =>
    new Promise((resolve, reject) => {
      uploads.push({ body, signal, resolve, reject })
    }),
}

const batchToServer: tabstep.UploadBatch = async (writes, { signal }) => {
  const response = await fetch('/v1/writes', { method: 'POST', body: JSON.stringify(writes), signal })
  if (!response.ok) throw new Error(`status ${response.status}`)
  const outcomes: (tabstep.UploadResult | { rejected: string })[] = await response.json()
  return outcomes.map((outcome) =>
    'rejected' in outcome
      ? new tabstep.WriteRejected(outcome.rejected)
      : { txid: outcome.txid, keys: outcome.keys },
  )
}

async function failure(action: () => unknown): Promise<string> {
  try {
    await action()
    return 'no failure'
  } catch (error) {
    const proper = error instanceof tabstep.TabstepError && error.message.startsWith(`${error.code}: `)
    return proper ? error.message : `not a TabstepError: ${error}`
  }
}

const devtools = () => import('tabstep/devtools')

Object.assign(globalThis, {
  tabstep,
  devtools,
  notes,
  runs,
  manual,
  latest,
  uploads,
  uploaders,
  batchToServer,
  failure,
})
