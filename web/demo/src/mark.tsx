import type { WriteEntry } from 'tabstep'

const STATES = { pending: 'Pending', accepted: 'Accepted', rejected: 'Rejected' }

/** Says how a write is doing. */
export function Mark({ state }: { state: WriteEntry['state'] }) {
  return <span className={`mark ${state}`}>{STATES[state]}</span>
}

/** It takes SQLite's booleans too. */
export function Pending({ when }: { when: boolean | number }) {
  return when ? <Mark state="pending" /> : null
}
