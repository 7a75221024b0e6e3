// The header's things to try.

import { use, useEffect, useState } from 'react'
import type { Inspector } from 'tabstep/devtools'
import { ReportFailure, useAttempt } from './attempt.js'
import { useStatus } from './database.js'
import { changeAnIssue, disconnect, expireShapes, reconnect } from './dev-server.js'
import { Icon } from './icon.js'
import { useRejection } from './rejection.js'
import type { Tracker } from './schema.js'

const TRAFFIC_PAUSE_MS = 600

export function Traffic({ allowed }: { allowed: boolean }) {
  // These steps are not the user's attempts, which would each take a banner away.
  const report = use(ReportFailure)
  const [wanted, setWanted] = useState(false)
  const running = wanted && allowed

  useEffect(() => {
    if (!running) return
    let stopped = false
    async function step() {
      if (stopped) return
      try {
        await changeAnIssue()
        setTimeout(step, TRAFFIC_PAUSE_MS)
      } catch (error) {
        console.warn(error)
        report(error)
        if (!stopped) setWanted(false)
      }
    }
    void step()
    return () => {
      stopped = true
    }
  }, [running, report])

  return (
    <button
      id="traffic"
      type="button"
      aria-pressed={running}
      title="Keeps changing issues on the server"
      onClick={() => setWanted(!wanted)}
    >
      <Icon name="traffic" /> Simulate traffic
    </button>
  )
}

export function Deploy() {
  const attempt = useAttempt()
  return (
    <button
      type="button"
      title="Expires the server's log, so that every row is fetched again"
      onClick={() => attempt(expireShapes)}
    >
      <Icon name="deploy" /> Deploy
    </button>
  )
}

export function Reject() {
  const [wanted, want] = useRejection()
  return (
    <button
      id="reject"
      type="button"
      aria-pressed={wanted}
      title="Makes the server refuse the next change that it gets"
      onClick={() => want(!wanted)}
    >
      <Icon name="reject" /> Reject next write
    </button>
  )
}

/** The button keeps no state. It follows the connection, so it is right in every tab and after a reload. */
export function Network() {
  const attempt = useAttempt()
  const offline = useStatus('issues').connection === 'offline'
  return (
    <button
      id="network"
      type="button"
      className={offline ? 'offline' : undefined}
      title="Cuts or restores syncing and uploads, for every tab"
      onClick={() => attempt(offline ? goOnline : disconnect)}
    >
      <Icon name="power" /> {offline ? 'Go online' : 'Go offline'}
    </button>
  )
}

async function goOnline(db: Tracker): Promise<void> {
  await reconnect()
  // Otherwise the sources and the uploader would sit out their backoffs.
  db.retry()
}

export function Inspect() {
  const attempt = useAttempt()
  return (
    <button type="button" title="Shows roles, cursors, plans and the outbox" onClick={() => attempt(inspect)}>
      <Icon name="search" /> Inspect
    </button>
  )
}

let inspector: Inspector | undefined

async function inspect(db: Tracker): Promise<void> {
  const devtools = await import('tabstep/devtools')
  inspector ??= devtools.inspect(db)
  inspector.open()
}
