// Steps of the store that are cut short, with more messages queued behind them, or drawn out.

import { expect, item, many, test } from './fixture/index.js'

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

test('a store that is long at work on its file is not called stalled', async ({ open }) => {
  const tab = await open({ source: 'local' })
  const store = tab.page.workers().find((worker) => worker.url().includes('store.worker'))
  // The next commit takes longer than tabs wait for a silent leader.
  await store?.evaluate(`{
    const files = FileSystemSyncAccessHandle.prototype, { write } = files
    const sleeper = new Int32Array(new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }).buffer)
    let slow = 10
    files.write = function (...args) {
      if (slow-- > 0) Atomics.wait(sleeper, 0, 0, 750)
      return write.apply(this, args)
    }
  }; 0`)
  const errors = await tab.run(async (row) => {
    const errors: unknown[] = []
    db.onStatus(({ error }) => error && errors.push(error.code))
    await items.insert(row)
    return errors
  }, item(1))
  expect(errors).toEqual([])
})
