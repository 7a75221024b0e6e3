import { checkOptions } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { type AssetOptions, toAssets } from '../bridge/assets.js'
import type { Upload } from '../bridge/uploader.js'
import { checkCollections, type DeclaredCollection, type Schema } from '../schema/declaration.js'
import { checkBrowser } from '../tabs/browser-support.js'
import { type DatabaseName, toScope } from '../tabs/scope.js'
import type { SessionSettings } from '../tabs/session.js'
import { Session } from '../tabs/session.js'
import { whenAborted } from '../tabs/signals.js'
import { warnIfStalled } from '../tabs/silent-holders.js'
import { betweenWipes } from '../tabs/wipe-marker.js'
import { Database } from './database.js'
import { ElectricSource } from './electric.js'

export interface OpenOptions<S extends Schema> extends DatabaseName, AssetOptions {
  collections: S
  /** Sends a write to the app's server. Without it, only local collections can be written. */
  upload?: Upload | undefined
  /** Raise it with each change of the declarations. A page with a lower one is then `outdated`. */
  version?: number | undefined
  /** Collections that the app no longer has. Their stored rows are deleted, local ones too. */
  drop?: readonly string[] | undefined
  /** Where the browser denies OPFS, keeps the database in the leading tab's memory, to be lost with that tab. */
  fallback?: 'memory' | undefined
  /** Makes `open` stop waiting, and reject with its reason. It does nothing to a database that has opened. */
  signal?: AbortSignal | undefined
}

/** A session, and how many calls of `open` in this page are using it. */
interface SharedSession {
  session: Session
  /** All that two calls of `open` must agree on to share the session. */
  fingerprint: unknown[]
  handleCount: number
}

const sharedSessions = new Set<SharedSession>()

/** Opens a database and starts its sources. It resolves once stored rows can be read, online or not. */
export async function open<const S extends Schema>(settings: OpenOptions<S>): Promise<Database<S>> {
  const checked = checkOpenOptions(settings)
  const { signal } = settings
  signal?.throwIfAborted()
  // A page that joined during a wipe would be closed by it, or would read the rows that are to go.
  const joining = betweenWipes(checked.scope, () => acquireSession(checked), signal)
  const shared = await warnIfStalled(
    joining,
    'wipe() has not finished in some tab; open() carries on once it does',
  )
  const { session } = shared
  const release = async (reason: TabstepError) => {
    shared.handleCount--
    if (shared.handleCount === 0) await session.close(reason)
  }
  await Promise.race(signal ? [session.opened, whenAborted(signal)] : [session.opened])
  if (signal?.aborted) {
    void release(new TabstepError('closed', 'open() was aborted'))
    throw signal.reason
  }
  session.lifetime.throwIfEnded()
  return new Database(session, release)
}

/** Closes a database in this page, however often it was opened. */
export function closeInThisPage(scope: string, reason: TabstepError): void {
  for (const { session } of sharedSessions) {
    if (session.scope === scope) session.lifetime.end(reason)
  }
}

function checkOpenOptions(settings: unknown): SessionSettings {
  const known = ['name', 'user', 'collections', 'upload', 'version', 'drop', 'fallback', 'assets', 'signal']
  const given = checkOptions(settings, known, 'invalid-declaration', 'open()')
  const { collections, upload, version = 0, drop = [], fallback, signal } = given
  const invalid = (message: string) => new TabstepError('invalid-declaration', message)
  const scope = toScope(given, 'open()')
  if (upload !== undefined && typeof upload !== 'function')
    throw invalid(`upload is a function, not ${showValue(upload)}`)
  if (typeof version !== 'number' || !Number.isSafeInteger(version) || version < 0) {
    throw invalid(`version is a whole number from 0 up, not ${showValue(version)}`)
  }
  if (fallback !== undefined && fallback !== 'memory')
    throw invalid(`fallback can be 'memory', not ${showValue(fallback)}`)
  const cannotBeDropped = (name: unknown) => typeof name !== 'string' || /^tabstep_/i.test(name)
  if (!Array.isArray(drop) || drop.some(cannotBeDropped)) {
    throw invalid(`drop is a list of the names of collections, not ${showValue(drop)}`)
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw invalid(`signal is an AbortSignal, not ${showValue(signal)}`)
  }
  checkBrowser('open()', { needsFiles: !fallback })
  const declared = checkCollections(collections)
  const conflict = declared.find(({ table }) => drop.includes(table.name))
  if (conflict)
    throw invalid(`${conflict.table.name} is both declared and dropped, which would empty it at every open()`)
  return {
    scope,
    assets: toAssets(given.assets, document.baseURI),
    declared,
    upload: upload as Upload | undefined,
    version,
    drop: [...drop],
    allowsMemory: !!fallback,
  }
}

/** Returns the session that an equal call of `open` started, or starts one. The caller must release it. */
function acquireSession(settings: SessionSettings): SharedSession {
  const fingerprint = fingerprintOf(settings)
  const matches = ({ fingerprint: other }: SharedSession) =>
    other.length === fingerprint.length && other.every((part, i) => part === fingerprint[i])
  const existing = [...sharedSessions].find(matches)
  if (existing) {
    existing.handleCount++
    return existing
  }
  const shared = { session: new Session(settings), fingerprint, handleCount: 1 }
  sharedSessions.add(shared)
  shared.session.lifetime.onEnd(() => sharedSessions.delete(shared))
  return shared
}

/** Lists the settings so that `===` can compare them: data as JSON, and the app's functions as they are. */
function fingerprintOf({ declared, upload, ...data }: SessionSettings): unknown[] {
  return [JSON.stringify(data), upload, ...declared.flatMap(collectionFingerprint)]
}

function collectionFingerprint({ spec, source, defaults }: DeclaredCollection): unknown[] {
  // The spec has all else that there is to a source.
  const notInSpec = source instanceof ElectricSource ? source.headers : source
  return [
    JSON.stringify(spec),
    typeof notInSpec === 'function' ? notInSpec : JSON.stringify(notInSpec),
    ...Object.entries(defaults).flat(),
  ]
}
