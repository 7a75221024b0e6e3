import { type AssetOptions, toAssets } from '../bridge/assets.js'
import type { Upload } from '../bridge/uploader.js'
import { type Declared, declare, type Schema } from '../schema/declaration.js'
import { aborted } from '../tabs/role.js'
import { checkBrowser, type DatabaseName, toScope } from '../tabs/scope.js'
import { Session, type Settings } from '../tabs/session.js'
import { warnIfStalled } from '../tabs/silent-holders.js'
import { betweenWipes } from '../tabs/wipe-marker.js'
import { options } from './check.js'
import { Database } from './database.js'
import { ElectricSource } from './electric.js'
import { show, TabstepError } from './errors.js'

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

interface Shared {
  scope: string
  session: Session
  /** All that two calls must agree on to share. */
  traits: unknown[]
  users: number
}

const shared = new Set<Shared>()

/** Opens a database and starts its sources. It resolves once stored rows can be read, online or not. */
export async function open<const S extends Schema>(settings: OpenOptions<S>): Promise<Database<S>> {
  const checked = read(settings)
  const { signal } = settings
  signal?.throwIfAborted()
  // A page that joined during a wipe would be closed by it, or would read the rows that are to go.
  const joining = betweenWipes(checked.scope, () => share(checked), signal)
  const entry = await warnIfStalled(
    joining,
    'wipe() has not finished in some tab; open() carries on once it does',
  )
  const release = async (reason: TabstepError) => {
    if (--entry.users === 0) await entry.session.close(reason)
  }
  await Promise.race([entry.session.opened, ...(signal ? [aborted(signal)] : [])])
  if (signal?.aborted) {
    void release(new TabstepError('closed', 'open() was aborted'))
    throw signal.reason
  }
  entry.session.life.check()
  return new Database(entry.session, release)
}

/** Closes a database in this page, however often it was opened. */
export function closeHere(scope: string, reason: TabstepError): void {
  for (const entry of shared) if (entry.scope === scope) entry.session.life.end(reason)
}

function read(settings: unknown): Settings {
  const known = ['name', 'user', 'collections', 'upload', 'version', 'drop', 'fallback', 'assets', 'signal']
  const given = options(settings, known, 'invalid-declaration', 'open()')
  const { collections, upload, version = 0, drop = [], fallback, signal } = given
  const wrong = (message: string) => new TabstepError('invalid-declaration', message)
  const scope = toScope(given, 'open()')
  if (upload !== undefined && typeof upload !== 'function')
    throw wrong(`upload is a function, not ${show(upload)}`)
  if (typeof version !== 'number' || !Number.isSafeInteger(version) || version < 0) {
    throw wrong(`version is a whole number from 0 up, not ${show(version)}`)
  }
  if (fallback !== undefined && fallback !== 'memory')
    throw wrong(`fallback can be 'memory', not ${show(fallback)}`)
  if (!Array.isArray(drop) || drop.some((name) => typeof name !== 'string' || /^tabstep_/i.test(name))) {
    throw wrong(`drop is a list of the names of collections, not ${show(drop)}`)
  }
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw wrong(`signal is an AbortSignal, not ${show(signal)}`)
  }
  checkBrowser('open()', !fallback)
  const declared = declare(collections)
  const both = declared.find(({ table }) => drop.includes(table.name))
  if (both)
    throw wrong(`${both.table.name} is both declared and dropped, which would empty it at every open()`)
  return {
    scope,
    assets: toAssets(given.assets, document.baseURI),
    declared,
    upload: upload as Upload | undefined,
    version,
    drop: [...drop],
    memory: !!fallback,
  }
}

function traitsOf({ spec, source, defaults }: Declared): unknown[] {
  const own = source instanceof ElectricSource ? source.headers : source
  return [
    JSON.stringify(spec),
    typeof own === 'function' ? own : JSON.stringify(own),
    ...Object.entries(defaults).flat(),
  ]
}

function share(settings: Settings): Shared {
  const { declared, upload, ...plain } = settings
  const traits = [JSON.stringify(plain), upload, ...declared.flatMap(traitsOf)]
  const matches = (other: Shared) =>
    other.traits.length === traits.length && other.traits.every((t, i) => t === traits[i])
  const entry = [...shared].find(matches) ?? {
    scope: plain.scope,
    session: new Session(settings),
    traits,
    users: 0,
  }
  if (entry.users++ === 0) {
    shared.add(entry)
    entry.session.life.watch(() => shared.delete(entry))
  }
  return entry
}
