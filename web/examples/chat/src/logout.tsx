// Logging out deletes the user's data from this browser, in every tab. It asks first if any is unsent.

import { TabstepError, wipe } from 'tabstep'
import { useChat } from './context.js'
import { setSession } from './session.js'

const WARNING = 'Some of your changes or files may not have been sent yet. Log out and lose them?'

export function Logout() {
  const { db, session, setFailure } = useChat()

  async function logOut() {
    // `wipe` guards the outbox, but does not know that a local collection holds unsent work too.
    const counting = db.collections.unsent_files.count().once()
    // A database that could not open cannot count, and its user must still be able to log out.
    const unsentFiles = await counting.catch(() => 'unknown')
    const isWiped = unsentFiles === 0 && (await wipeUnlessUnsent(session.user))
    if (!isWiped) {
      if (!confirm(WARNING)) return
      await wipe({ user: session.user, all: true, discardWrites: true })
    }
    location.hash = ''
    setSession(null)
  }

  return (
    <>
      <span className="me">{session.name}</span>
      <button type="button" onClick={() => logOut().catch(setFailure)}>
        Log out
      </button>
    </>
  )
}

async function wipeUnlessUnsent(user: string): Promise<boolean> {
  try {
    await wipe({ user, all: true })
    return true
  } catch (error) {
    if (error instanceof TabstepError && error.code === 'unsent-writes') return false
    throw error
  }
}
