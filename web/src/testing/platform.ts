import type { Platform } from '../tabs/platform.js'
import { whenAborted } from '../tabs/signals.js'
import { createLocks } from './locks.js'
import type { Network } from './server/network.js'
import type { Site } from './site.js'

/**
 * Returns what all the tabs of one test run on. They are always visible and always answer, so nothing here
 * watches them, and no page has a timer that a test could fake or that would keep its process alive.
 */
export function testPlatform(site: Site, network: Network): Platform {
  // The site's store outlives its tabs, as a file does. So a leader has nothing to do but wait.
  const holdRole = (released: AbortSignal) => whenAborted(released).then(() => undefined)

  return {
    startRuntime: (lifetime, { onEvents }) => ({ post: site.startRuntime(lifetime, onEvents) }),
    storeHost: { runTerm: holdRole, standBy: holdRole, terminate() {} },
    requestLock: createLocks(),
    watchPageLifecycle(signal, listener) {
      const stopListening = network.onChange(() => {
        if (!network.isOffline) listener.onOnline()
      })
      void whenAborted(signal).then(stopListening)
      listener.onVisibility(true)
      listener.onResume()
    },
    joinPageChannel() {},
    watchForSilentLeader() {},
    suspendsWithoutWarning: () => false,
    readWipeMarker: async () => undefined,
  }
}
