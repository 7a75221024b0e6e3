// Databases that one page opens with equal options share one session, and so its workers.

import type { TabstepError } from '../base/errors.js'
import type { Assets } from '../bridge/assets.js'
import { Forgetter } from '../remembered/forgetter.js'
import type { DeclaredCollection } from '../schema/declaration.js'
import { browserPlatform } from '../tabs/platform.js'
import { Session, type SessionSettings } from '../tabs/session.js'
import { ElectricSource } from './electric.js'

type SettingsInPage = SessionSettings & { assets: Assets }

interface SharedSession {
  session: Session
  /** All that two databases must agree on to share the session. */
  fingerprint: unknown[]
  shareCount: number
}

/** One database's use of a session. */
export interface SessionShare {
  session: Session
  /** Gives the share up. Giving up the last one closes the session. Call it once. */
  release(reason: TabstepError): Promise<void>
}

const sharedSessions = new Set<SharedSession>()

/** Takes a share in the session that has these settings, which it starts if there is none. */
export function shareSession(settings: SettingsInPage): SessionShare {
  const fingerprint = fingerprintOf(settings)
  const matches = ({ fingerprint: other }: SharedSession) =>
    other.length === fingerprint.length && other.every((part, i) => part === fingerprint[i])
  const shared = [...sharedSessions].find(matches) ?? startSession(settings, fingerprint)
  shared.shareCount++
  return {
    session: shared.session,
    async release(reason) {
      shared.shareCount--
      if (shared.shareCount === 0) await shared.session.close(reason)
    },
  }
}

/** Closes a database in this page, however often it was opened. */
export function closeInThisPage(scope: string, reason: TabstepError): void {
  for (const { session } of sharedSessions) {
    if (session.scope === scope) session.lifetime.end(reason)
  }
}

function startSession(settings: SettingsInPage, fingerprint: unknown[]): SharedSession {
  const shared = {
    session: new Session(settings, browserPlatform(settings.scope, settings.assets)),
    fingerprint,
    shareCount: 0,
  }
  sharedSessions.add(shared)
  Forgetter.of(settings.scope).followSession(shared.session, settings)
  shared.session.lifetime.onEnd(() => sharedSessions.delete(shared))
  return shared
}

/** Lists the settings so that `===` can compare them: data as JSON, and the app's functions as they are. */
function fingerprintOf({ declared, upload, ...data }: SettingsInPage): unknown[] {
  return [
    JSON.stringify(data),
    upload?.upload,
    upload?.uploadBatch,
    ...declared.flatMap(collectionFingerprint),
  ]
}

function collectionFingerprint({ spec, source, defaults }: DeclaredCollection): unknown[] {
  // The spec has all else that there is to a source.
  const notInSpec = source instanceof ElectricSource ? source.headers : source
  return [
    JSON.stringify(spec),
    typeof notInSpec === 'function' ? notInSpec : JSON.stringify(notInSpec),
    source instanceof ElectricSource && source.partitionParams,
    ...Object.entries(defaults).flat(),
  ]
}
