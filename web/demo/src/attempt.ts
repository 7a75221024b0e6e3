// Doing what the user asked for, and remembering why it failed for as long as that is of use.

import { createContext, use, useCallback, useEffect, useState } from 'react'
import { database, useStatus } from './database.js'
import { ServerUnreachable } from './dev-server.js'
import type { Tracker } from './schema.js'

/** It takes undefined for no failure. */
export const ReportFailure = createContext((_error: unknown) => {})

/** Returns a function that does what the user asked for, shows why if that fails, and says whether it worked. */
export function useAttempt() {
  const report = use(ReportFailure)
  return useCallback(
    async (act: (db: Tracker) => unknown): Promise<boolean> => {
      // The user has moved on from the last failure.
      report(undefined)
      try {
        await act(database)
        return true
      } catch (error) {
        console.warn(error)
        report(error)
        return false
      }
    },
    [report],
  )
}

/** Holds the last failure. One to reach the server is forgotten when the connection is back. */
export function useFailure() {
  const [failure, setFailure] = useState<unknown>()
  const isLive = useStatus('issues').connection === 'live'
  useEffect(() => {
    if (isLive) setFailure((last: unknown) => (last instanceof ServerUnreachable ? undefined : last))
  }, [isLive])
  return [failure, setFailure] as const
}
