import { createContext, use, useCallback } from 'react'
import { database } from './database.js'
import type { Tracker } from './schema.js'

export const ReportFailure = createContext((_message: string) => {})

/** Returns a function that does what the user asked for, shows why if that fails, and says whether it worked. */
export function useAttempt() {
  const report = use(ReportFailure)
  return useCallback(
    async (act: (db: Tracker) => unknown): Promise<boolean> => {
      try {
        await act(database)
        return true
      } catch (error) {
        report(error instanceof Error ? error.message : `${error}`)
        return false
      }
    },
    [report],
  )
}
