import { type Deferred, newDeferred } from '../base/deferred.js'
import { TabstepError, WriteRejected } from '../base/errors.js'
import type { Cell } from '../bridge/protocol.js'
import type { TemporaryKeys } from '../bridge/temporary-keys.js'
import { whenAborted } from '../tabs/signals.js'
import type { DatabaseContext } from './context.js'

type Cells = Record<string, Cell>

const FORGOTTEN =
  'the temporary key is no longer known: the database file was cleared, or too many inserts have followed it'

/** Resolves with the cells of a key once none of them is temporary. It rejects if one never gets a real value. */
export function awaitRealKey(
  { client, lifetime }: DatabaseContext,
  collection: string,
  key: Cells,
  signal: AbortSignal | undefined,
): Promise<Cells> {
  return client.whileOpen(async () => {
    signal?.throwIfAborted()
    const outcome = newDeferred<Cells>()
    const ended = new AbortController()
    const givenUp = AbortSignal.any([ended.signal, lifetime.signal, ...(signal ? [signal] : [])])
    void whenAborted(givenUp).then(() => outcome.reject(givenUp.reason))

    client.withSession(({ temporaryKeys: keys }) => {
      if (!keys) return outcome.resolve(key)
      const check = createCheck(keys, collection, key, outcome)
      void whenAborted(givenUp).then(keys.changes.add(check))
      if (keys.hasLoaded) check()
    })
    return outcome.promise.finally(() => ended.abort())
  })
}

/** Returns a function that settles `outcome` if the keys, as they then are, decide it. */
function createCheck(
  keys: TemporaryKeys,
  collection: string,
  key: Cells,
  outcome: Deferred<Cells>,
): () => void {
  let temporaryCount = 0
  return () => {
    const found = Object.entries(key).flatMap(([column, value]) => keys.find(collection, column, value) ?? [])
    const failed = found.find(({ state }) => state === 'failed')
    if (failed) outcome.reject(new WriteRejected(failed.outcome))
    else if (found.length < temporaryCount) outcome.reject(new TabstepError('store-lost', FORGOTTEN))
    else if (found.every(({ state }) => state === 'replaced'))
      outcome.resolve(keys.withRealKeys(collection, key))
    temporaryCount = found.length
  }
}
