import type { Database, Schema } from '../../index.js'

/** The database that is inspected, and the way to its runtime. */
export type Subject = ReturnType<Database<Schema>['~inspect']> & { db: Database<Schema> }

/** Fills `view`, and keeps it current until `signal` aborts. */
export type Pane = (view: HTMLElement, subject: Subject, signal: AbortSignal) => void

const REFRESH_MS = 500

/** Calls `refresh` again and again, for what sends no word of its changes. */
export async function poll(signal: AbortSignal, refresh: () => unknown): Promise<void> {
  while (!signal.aborted) {
    try {
      await refresh()
    } catch (error) {
      if (!signal.aborted) reportError(error)
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS))
  }
}
