import type { Lifetime } from './lifetime.js'
import { wipedError } from './wiped.js'

export interface Presence {
  /** The page is about to stop running, and may never run again. */
  sleep(): void
  wake(): void
  visible(on: boolean): void
  online(): void
}

/** Follows the page through freezing and the back/forward cache, for as long as `life` lasts. */
export function followPage(
  lastWipe: () => Promise<string | undefined>,
  life: Lifetime,
  presence: Presence,
): void {
  const known = lastWipe()
  let asleep = false
  let turn = 0
  const look = () => presence.visible(!document.hidden)
  const sleep = () => {
    asleep = true
    turn++
    presence.sleep()
  }
  // A page that took its roles first would make a wiped database anew, and fill it.
  const wake = async () => {
    if (!asleep) return
    const own = ++turn
    const [before, now] = await Promise.all([known, lastWipe()])
    if (now && now !== before) life.end(wipedError())
    if (own !== turn || life.reason) return
    asleep = false
    presence.wake()
    look()
  }
  const { signal } = life
  addEventListener('pagehide', sleep, { signal })
  addEventListener('pageshow', wake, { signal })
  addEventListener('online', () => presence.online(), { signal })
  document.addEventListener('freeze', sleep, { signal })
  document.addEventListener('resume', wake, { signal })
  document.addEventListener('visibilitychange', look, { signal })
  presence.wake()
  look()
}
