// The progress bar of a first sync or a refetch. A shape does not tell its size, so the server is asked.

import { useEffect, useState } from 'react'
import { useStatus } from './database.js'
import { countIssues } from './dev-server.js'
import { count } from './format.js'

export function Progress() {
  const { state, connection, received, replacing } = useStatus('issues')
  const [total, setTotal] = useState<number>()

  useEffect(() => {
    if (connection !== 'connecting' && connection !== 'syncing') return
    // Without a total, the bar is indeterminate.
    countIssues().then(setTotal, () => setTotal(undefined))
  }, [connection])

  const first = state !== 'ready'
  if (connection === 'stopped' || !(first || replacing)) return null
  return (
    <div id="sync">
      <label htmlFor="sync-bar">
        {first ? 'First sync' : 'Refetching, while the old rows stay readable'}
      </label>
      <span id="sync-count">{describe(received, total)}</span>
      <progress id="sync-bar" value={total ? Math.min(received / total, 1) : undefined} />
    </div>
  )
}

function describe(received: number, total: number | undefined): string {
  if (!total) return `${count(received)} issues`
  return received < total ? `${count(received)} of ${count(total)} issues` : `Indexing ${count(total)} issues`
}
