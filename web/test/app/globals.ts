// What code that a test runs in the page can use.

import type * as Tabstep from 'tabstep'
import type { notes as declareNotes } from '../../examples/sse/notes.js'
import type { COLUMNS } from '../fixture/items.js'

type Columns = typeof COLUMNS

/** One call of the `manual` source, which lasts until the test resolves or rejects it. */
export interface Run {
  ctx: Tabstep.SourceContext<Columns, 'id'>
  resolve(): void
  reject(error: unknown): void
}

/** One call of the `manual` upload, which lasts until the test resolves or rejects it. */
export interface Sent {
  body: Tabstep.UploadBody
  signal: AbortSignal
  resolve(result?: unknown): void
  reject(error: unknown): void
}

type Usual = { key: 'id'; columns: Columns }

declare global {
  var tabstep: typeof Tabstep
  var devtools: () => Promise<typeof import('tabstep/devtools')>
  /** What `Tab.open` opened, and its first collection. The types are those of the usual table. */
  var db: Tabstep.Database<{ items: Usual; tasks: Usual; drafts: Usual }>
  var items: Tabstep.Collection<Columns, 'id'>
  /** A source that does only what the test does with its context. */
  var manual: Tabstep.Source<Columns, 'id'>
  var runs: Run[]
  /** The context of the last of `runs`. */
  var latest: () => Run['ctx']
  var uploaders: Record<'server' | 'manual', Tabstep.Upload>
  /** An `uploadBatch` that posts to the development server. */
  var batchToServer: Tabstep.UploadBatch
  var uploads: Sent[]
  var notes: typeof declareNotes
  /** Resolves with the message of the TabstepError that `action` throws or rejects with. */
  var failure: (action: () => unknown) => Promise<string>
}
