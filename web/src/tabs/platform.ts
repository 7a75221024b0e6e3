// What a session needs of its surroundings. A page has the browser's. tabstep/testing brings its own, for Node.

import type { Lifetime } from '../base/lifetime.js'
import type { Assets } from '../bridge/assets.js'
import { RuntimeSupervisor, type SupervisorHooks } from '../bridge/runtime-supervisor.js'
import { StoreHost } from '../bridge/store-host.js'
import { requestLock } from './locks.js'
import { joinPageChannel, type Page } from './page-channel.js'
import { type PageListener, suspendsWithoutWarning, watchPageLifecycle } from './page-lifecycle.js'
import type { RequestLock } from './role.js'
import { watchForSilentLeader } from './silent-holders.js'
import { readWipeMarker } from './wipe-marker.js'

export interface Platform {
  /** Keeps a runtime running until `lifetime` ends. */
  startRuntime(
    lifetime: Lifetime,
    hooks: SupervisorHooks,
    previews: MessagePort,
  ): Pick<RuntimeSupervisor, 'post'>
  storeHost: Pick<StoreHost, 'runTerm' | 'standBy' | 'terminate'>
  requestLock: RequestLock
  joinPageChannel(page: Page): void
  watchForSilentLeader(signal: AbortSignal, needsLeader: () => boolean, onSilent: () => void): void
  watchPageLifecycle(signal: AbortSignal, listener: PageListener): void
  suspendsWithoutWarning(): boolean
  readWipeMarker(): Promise<string | undefined>
}

export function browserPlatform(scope: string, assets: Assets): Platform {
  return {
    startRuntime: (lifetime, hooks, previews) =>
      new RuntimeSupervisor(scope, assets, lifetime, hooks, previews),
    storeHost: new StoreHost(scope, assets, { rests: suspendsWithoutWarning() }),
    requestLock,
    joinPageChannel,
    watchForSilentLeader: (...watch) => watchForSilentLeader(scope, ...watch),
    watchPageLifecycle,
    suspendsWithoutWarning,
    readWipeMarker: () => readWipeMarker(scope),
  }
}
