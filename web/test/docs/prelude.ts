// What the docs' fragments may use without declaring it. tabstep's own names have their real types.

import * as tabstep from 'tabstep'

const issueColumns = {
  id: 'uuid',
  title: 'text',
  description: 'text',
  status: 'text',
  assignee: 'text?',
  updated_at: 'timestamptz',
} as const

const schema = { issues: tabstep.collection({ key: 'id', columns: issueColumns }) }

type Note = { id: number; text: string }

declare global {
  const collection: typeof tabstep.collection
  const electric: typeof tabstep.electric
  const snakeCase: typeof tabstep.snakeCase

  const db: tabstep.Database<typeof schema>
  const issues: typeof db.collections.issues
  const newest: ReturnType<typeof issues.query>
  const columns: typeof issueColumns
  const source: tabstep.ElectricSource

  // The reader's own app.
  const input: HTMLInputElement
  const typed: string
  const user: string
  const id: string
  const upload: tabstep.Upload
  const pool: import('pg').Pool
  function showMessage(text: string): void
  function showSignInPage(): void
  function render(rows: readonly unknown[]): void
  function show(count: number): void
  function token(): Promise<string>
  function updatesAfter(
    cursor: unknown,
    signal: AbortSignal,
  ): AsyncIterable<{ snapshot: boolean; put: Note[]; remove: number[]; cursor: string }>
  function fetchRows(subset: object, signal: AbortSignal): Promise<Note[]>
  function followLog(ctx: object): Promise<void>
}
