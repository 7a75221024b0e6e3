// The progress bar of a first sync or a refetch. A shape does not tell its size, so the server is asked.

import { countIssues } from './dev-server.js'
import { find, setText } from './dom.js'
import { count } from './format.js'
import type { Issues } from './schema.js'

export function watchProgress(issues: Issues): void {
  const bar = find<HTMLProgressElement>('#sync-bar')
  let total: number | undefined
  let lastConnection: string | undefined

  const render = () => {
    const { state, connection, received, replacing } = issues.status
    const first = state !== 'ready'
    find('#sync').hidden = connection === 'stopped' || !(first || replacing)
    setText(find('#sync-label'), first ? 'First sync' : 'Refetching, while the old rows stay readable')
    if (total && received < total) {
      bar.value = received / total
      setText(find('#sync-count'), `${count(received)} of ${count(total)} issues`)
    } else if (total) {
      bar.value = 1
      setText(find('#sync-count'), `Indexing ${count(total)} issues`)
    } else {
      bar.removeAttribute('value')
      setText(find('#sync-count'), `${count(received)} issues`)
    }
  }

  const measure = async () => {
    // Without a total, the bar is indeterminate.
    total = await countIssues().catch(() => undefined)
    render()
  }

  const update = () => {
    const { connection } = issues.status
    if (connection !== lastConnection && ['connecting', 'syncing'].includes(connection)) void measure()
    lastConnection = connection
    render()
  }
  issues.onStatus(update)
  update()
}
