// A task can be unwound through Go and SQLite, by an exception or by the end of its worker, with
// more messages queued behind it.

import { expect, many, test } from './fixture/index.js'

test('a store that is cut short in a commit answers nothing more', async ({ open }) => {
  const [leader, follower] = [await open({ source: 'local' }), await open({ source: 'local' })]
  const store = leader.page.workers().find((worker) => worker.url().includes('store.worker'))
  await store?.evaluate(`{
    const files = FileSystemSyncAccessHandle.prototype, { write } = files
    files.write = () => {
      files.write = write
      // Describing this failure throws too, and so gets past the worker's own catch.
      throw { toString() { throw new Error('cut short') } }
    }
    // The page is told only once the queue has run.
    addEventListener('error', (event) => {
      event.preventDefault()
      setTimeout(close, 500)
    })
  }; 0`)
  const outcomes = await follower.run(
    (rows) => Promise.all(rows.map((row) => failure(() => items.insert(row)))),
    many(5),
  )
  expect(outcomes).toEqual(Array(5).fill('no failure'))
  expect(await follower.once()).toEqual(many(5))
})
