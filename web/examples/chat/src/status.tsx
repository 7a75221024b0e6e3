// Tells the user whether their work has reached the server, and what has gone wrong.

import { useChat, useQuery, useStatus } from './context.js'
import { setSession } from './session.js'

export function Connection() {
  const { offline, pendingWrites } = useStatus()
  const label = offline ? 'Offline' : 'Online'
  const { count: files } = useQuery((db) => db.collections.unsent_files.count())
  const unsent = pendingWrites + files
  return (
    <span role="status" className="connection" data-label={label}>
      {label}
      {unsent > 0 && ` · ${unsent} unsent`}
    </span>
  )
}

export function Problems() {
  const { db, failure, setFailure } = useChat()
  const { state, error } = useStatus()
  const syncError = useStatus('channels').error
  // A write may be rejected days after it was made, so this reads the outbox of all tabs.
  const { rows: writes } = useQuery((db) => db.writes)
  const rejected = writes.filter((write) => write.state === 'rejected')

  // After a logout in some tab, the sign-in page is about to show.
  if (error?.code === 'wiped') return null
  if (error && state !== 'open')
    return <Problem text={error.message} cure="Reload" onCure={() => location.reload()} />

  return (
    <>
      {error && <Problem text={error.message} cure="Try again" onCure={() => db.retry()} />}
      {syncError?.code === 'unauthorized' && (
        // This is no logout: the database stays, and its unsent writes go when the same user is back.
        <Problem text="Your session has ended." cure="Sign in again" onCure={() => setSession(null)} />
      )}
      {failure && <Problem text={failure.message} cure="Dismiss" onCure={() => setFailure(undefined)} />}
      {rejected.map(({ id, meta, error }) => (
        <Problem
          key={id}
          text={`${meta ?? 'A change'} was not saved. ${error?.reason}`}
          cure="Dismiss"
          onCure={() => db.writes.dismiss(id).catch(setFailure)}
        />
      ))}
    </>
  )
}

function Problem({ text, cure, onCure }: { text: string; cure: string; onCure(): void }) {
  return (
    <div role="alert" className="problem">
      <p>{text}</p>
      <button type="button" onClick={onCure}>
        {cure}
      </button>
    </div>
  )
}
