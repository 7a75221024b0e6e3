// The floor: SQLite in a worker, loaded once, with no live changes, no writes and no second tab.

import { record } from '../../pages/probe.js'

record.start(async () => {
  const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' })
  const next = () =>
    new Promise<MessageEvent>((resolve, reject) => {
      worker.onmessage = resolve
      worker.onerror = ({ message }) => reject(new Error(message))
    })
  record.show((await next()).data)
  record.whole()
  return {
    async count() {
      worker.postMessage('select count(*) n from issues')
      return (await next()).data[0].n
    },
  }
})
