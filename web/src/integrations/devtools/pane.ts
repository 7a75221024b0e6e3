import type { Database, Schema, Writes } from '../../index.js'
import type { Session } from '../../tabs/session.js'

/** The database that is inspected, and the way to its runtime. */
export interface Inspected {
  db: Database<Schema>
  session: Session
  writes: Writes
}

/** Fills `container`, and keeps it current until `signal` aborts. */
export type Pane = (container: HTMLElement, inspected: Inspected, signal: AbortSignal) => void

const REFRESH_MS = 500

/** Calls `refresh` again and again, for state that sends no event when it changes. */
export async function poll(signal: AbortSignal, refresh: () => unknown, pauseMs = REFRESH_MS): Promise<void> {
  while (!signal.aborted) {
    try {
      await refresh()
    } catch (error) {
      if (!signal.aborted) reportError(error)
    }
    await new Promise((resolve) => setTimeout(resolve, pauseMs))
  }
}
