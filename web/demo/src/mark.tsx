import { isPending, type WriteEntry } from 'tabstep'

const STATES = { pending: 'Pending', accepted: 'Accepted', rejected: 'Rejected' }

/** Says how a write is doing. */
export function Mark({ state }: { state: WriteEntry['state'] }) {
  return <span className={`mark ${state}`}>{STATES[state]}</span>
}

export function Pending({ row }: { row: object }) {
  return isPending(row) ? <Mark state="pending" /> : null
}
