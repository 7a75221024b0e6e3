// A SAMPLE in the place of an identity provider's page.

import { useEffect, useState } from 'react'
import { type Session, setSession } from './session.js'

export function SampleSignIn() {
  const [sessions, setSessions] = useState<Session[]>([])
  const [failed, setFailed] = useState(false)

  useEffect(() => {
    fetch('/api/sample-sessions')
      .then((response) => response.json())
      .then(setSessions, () => setFailed(true))
  }, [])

  return (
    <main className="sign-in">
      <h1>Sample sign-in</h1>
      <p>Pick a made-up user. There are no passwords, so this example serves only your own computer.</p>
      {sessions.map((session) => (
        <button key={session.user} type="button" onClick={() => setSession(session)}>
          {session.name}
        </button>
      ))}
      {failed && <p role="alert">The server cannot be reached. Reload when you are online.</p>}
    </main>
  )
}
